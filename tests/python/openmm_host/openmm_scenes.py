"""Systems, and their comparison with OpenMM's own force on its Reference platform."""

import copy
import itertools
from dataclasses import dataclass

import numpy as np
import openmm
import pytest
from openmm import NonbondedForce, app, unit

from nbtwin.openmm import describe, replace_nonbonded

TOLERANCE = 3e-5
EDGE = 3.0
CUBE = np.diag([EDGE] * 3)
SKEWED = np.array([[EDGE, 0, 0], [1.2, EDGE, 0], [-1.2, 1.2, EDGE]])
CHAINS = 125
CHARGES = (0.5, -0.7, -0.1, 0.3)
LJ = ((0.2, 0.1), (0.3, 0.6), (0.28, 0.4), (0.1, 0))


@dataclass
class Target:
    name: str
    properties: dict

    def context(self, system, positions, integrator=None):
        integrator = integrator or openmm.VerletIntegrator(0.001)
        platform = openmm.Platform.getPlatform(self.name)
        context = openmm.Context(system, integrator, platform, self.properties)
        context.setPositions(positions)
        return context


REFERENCE = Target("Reference", {})
ONE_CORE = Target("CPU", {"Threads": "1"})


def chain_positions(box=CUBE):
    """Zigzags of four atoms, each turned at random about a point of a lattice."""
    random = np.random.default_rng(7)
    shape = np.array([[-0.16, -0.04, 0], [-0.06, 0.04, 0], [0.06, -0.04, 0], [0.16, 0.04, 0.03]])
    centres = np.array(list(itertools.product(range(5), repeat=3))) @ box / 5
    turns = np.linalg.qr(random.normal(size=(CHAINS, 3, 3)))[0]
    return (shape @ turns + centres[:, None]).reshape(-1, 3)


def chains(method=NonbondedForce.PME, box=CUBE):
    system, force = openmm.System(), NonbondedForce()
    system.setDefaultPeriodicBoxVectors(*box)
    for atom in range(4 * CHAINS):
        system.addParticle(12)
        force.addParticle(CHARGES[atom % 4], *LJ[atom % 4])
    bonds = [(atom, atom + 1) for atom in range(4 * CHAINS) if atom % 4 < 3]
    force.createExceptionsFromBonds(bonds, 0.8, 0.5)
    for n in range(force.getNumExceptions()):
        i, j, charge_product, _, _ = force.getExceptionParameters(n)
        if abs(i - j) == 3:
            force.setExceptionParameters(n, i, j, charge_product, 0.3, 0.2)
    force.setNonbondedMethod(method)
    force.setCutoffDistance(1.0)
    system.addForce(force)
    return system, force, chain_positions(box)


def water(model="tip3p", edge=2.0):
    field = app.ForceField(f"{model}.xml")
    modeller = app.Modeller(app.Topology(), [])
    modeller.addSolvent(field, model, boxSize=openmm.Vec3(edge, edge, edge))
    system = field.createSystem(modeller.topology, app.PME, 0.8 * unit.nanometer)
    nonbonded(system).setPMEParameters(3.6, 24, 24, 24)
    context = ONE_CORE.context(replaced(system), modeller.positions)
    openmm.LocalEnergyMinimizer.minimize(context, 100, 20)
    return system, positions_in(context)


def nonbonded(system):
    return next(force for force in system.getForces() if isinstance(force, NonbondedForce))


def positions_in(context):
    return context.getState(positions=True).getPositions(asNumpy=True)._value


def replaced(system, **options):
    own = copy.deepcopy(system)
    replace_nonbonded(own, **options)
    return own


def results(context, groups=-1):
    state = context.getState(energy=True, forces=True, groups=groups)
    return state.getPotentialEnergy()._value, state.getForces(asNumpy=True)._value


def force_error(forces, expected):
    return np.linalg.norm(forces - expected) / np.linalg.norm(expected)


def assert_agree(context, reference, groups=-1):
    energy, forces = results(context, groups)
    expected_energy, expected = results(reference, groups)
    assert energy == pytest.approx(expected_energy, rel=TOLERANCE)
    assert force_error(forces, expected) < TOLERANCE


def compared(target, system, positions):
    """A Context with nbtwin and one without, which have been found to agree."""
    context = target.context(replaced(system), positions)
    # In a strongly skewed box the Reference platform's list misses pairs.
    is_skewed = system.getDefaultPeriodicBoxVectors()[1][0]._value != 0
    reference = (ONE_CORE if is_skewed else REFERENCE).context(system, positions)
    assert_agree(context, reference)
    engine = describe(context)
    assert engine.statistics.steps > 0
    assert engine.info.backend == ("cuda" if target.name == "CUDA" else "cpu")
    return context, reference


def follow(context, system):
    """A Reference Context of `system`, in the state that `context` has reached."""
    state = context.getState(positions=True, parameters=True)
    reference = REFERENCE.context(system, state.getPositions())
    reference.setState(state)
    return reference


def add_custom(system, expression, parameters=None, **global_parameters):
    """A CustomNonbondedForce with the reach and the exclusions of the NonbondedForce.

    Each of `parameters` has a value for each particle, or some that repeat.
    """
    standard, force = nonbonded(system), openmm.CustomNonbondedForce(expression)
    force.setNonbondedMethod(min(standard.getNonbondedMethod(), force.CutoffPeriodic))
    force.setCutoffDistance(standard.getCutoffDistance())
    for n in range(standard.getNumExceptions()):
        force.addExclusion(*standard.getExceptionParameters(n)[:2])
    for name in parameters or {}:
        force.addPerParticleParameter(name)
    for atom in range(system.getNumParticles()):
        force.addParticle([values[atom % len(values)] for values in (parameters or {}).values()])
    for name, value in global_parameters.items():
        force.addGlobalParameter(name, value)
    system.addForce(force)
    return force


def remove_lj(force, atoms=None):
    for atom in range(force.getNumParticles()) if atoms is None else atoms:
        charge, sigma, _ = force.getParticleParameters(atom)
        force.setParticleParameters(atom, charge, sigma, 0)


def set_parameters(contexts, **values):
    for context in contexts:
        for name, value in values.items():
            context.setParameter(name, value)
