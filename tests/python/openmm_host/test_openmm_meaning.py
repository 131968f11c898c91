"""Each setting of a NonbondedForce keeps its meaning."""

import numpy as np
import openmm
import pytest
from openmm import NonbondedForce
from openmm_scenes import (
    CUBE,
    EDGE,
    REFERENCE,
    SKEWED,
    TOLERANCE,
    assert_agree,
    chains,
    compared,
    force_error,
    replaced,
    results,
    water,
)

from nbtwin.openmm import describe


def set_method(force, method):
    force.setNonbondedMethod(getattr(force, method))
    if method == "LJPME":
        force.setPMEParameters(3.0, 30, 30, 30)
        force.setLJPMEParameters(2.6, 30, 30, 30)


def test_pme_in_every_precision(every_target):
    system, force, positions = chains()
    context, reference = compared(every_target, system, positions)
    own = context.getSystem().getForce(0)
    assert own.getPMEParametersInContext(context) == pytest.approx(
        force.getPMEParametersInContext(reference)
    )
    assert context.getState(energy=True).getPotentialEnergy()._value == pytest.approx(
        results(reference)[0], rel=TOLERANCE
    )
    forces = context.getState(forces=True).getForces(asNumpy=True)._value
    assert force_error(forces, results(reference)[1]) < TOLERANCE


@pytest.mark.parametrize("switched", [False, True])
@pytest.mark.parametrize("method", ["NoCutoff", "CutoffNonPeriodic", "CutoffPeriodic", "PME"])
def test_methods(target, method, switched):
    system, force, positions = chains(box=SKEWED)
    set_method(force, method)
    force.setUseSwitchingFunction(switched)
    force.setSwitchingDistance(0.5)
    force.setUseDispersionCorrection(switched)
    force.setReactionFieldDielectric(5)
    compared(target, system, positions)


def test_lj_pme(target):
    system, force, positions = chains(box=SKEWED)
    set_method(force, "LJPME")
    context, _ = compared(target, system, positions)
    own = context.getSystem().getForce(0)
    assert own.getLJPMEParametersInContext(context) == pytest.approx([2.6, 30, 30, 30])


@pytest.mark.parametrize("grid", [(0, 0, 0), (12, 14, 15), (36, 40, 32)])
def test_lj_pme_has_its_own_grid(target, grid):
    system, force, positions = chains(NonbondedForce.LJPME)
    force.setLJPMEParameters(2.6 if any(grid) else 0, *grid)
    force.setReciprocalSpaceForceGroup(1)
    for atom in range(500):  # The charges must not drown the error.
        charge, sigma, epsilon = force.getParticleParameters(atom)
        force.setParticleParameters(atom, 0.01 * charge, sigma, epsilon)
    context, reference = compared(target, system, positions)
    assert_agree(context, reference, {1})
    assert context.getSystem().getForce(0).getLJPMEParametersInContext(context) == pytest.approx(
        force.getLJPMEParametersInContext(reference)
    )
    tuned = target.context(replaced(system, tune=True), positions)
    assert force_error(results(tuned)[1], results(reference)[1]) < TOLERANCE


def test_a_given_grid_is_kept_and_a_chosen_one_is_quick(target):
    system, force, positions = chains()
    force.setEwaldErrorTolerance(2.6e-4)
    assert force.getPMEParametersInContext(REFERENCE.context(system, positions))[1] == 29
    assert describe(target.context(replaced(system), positions)).settings.coulomb.pme.grid[0] == 30
    force.setPMEParameters(3.0, 29, 23, 36)
    compared(target, system, positions)


@pytest.mark.parametrize("periodic", [False, True])
@pytest.mark.parametrize("box", [CUBE, SKEWED], ids=["cube", "skewed"])
@pytest.mark.parametrize("method", ["CutoffPeriodic", "PME", "LJPME"])
def test_exceptions_across_the_box(target, method, box, periodic):
    system, force, positions = chains(box=box)
    set_method(force, method)
    force.setExceptionsUsePeriodicBoundaryConditions(periodic)
    for atom in range(0, 248, 4):
        force.addException(atom, 499 - atom - atom % 3, 0.3, 0.3, 0.5)
    compared(target, system, positions + np.random.default_rng(1).integers(-1, 2, (500, 3)) @ box)


def test_an_excluded_particle_may_lie_on_its_partner(target):
    system, force, positions = chains()
    positions[3] = positions[2]
    force.setParticleParameters(3, -1.5, 0.1, 0)
    compared(target, system, positions)


@pytest.mark.parametrize("method", ["CutoffPeriodic", "PME", "LJPME"])
def test_force_groups_with_a_net_charge(target, method):
    system, force, positions = chains()
    set_method(force, method)
    force.setParticleParameters(0, 6, 0.2, 0.1)
    force.setForceGroup(31)
    force.setReciprocalSpaceForceGroup(2)
    context, reference = compared(target, system, positions)
    for group in [31] if method == "CutoffPeriodic" else [31, 2]:
        assert_agree(context, reference, {group})
    energy, forces = results(context, {2 if method == "CutoffPeriodic" else 0})
    assert energy == 0
    assert not forces.any()


def test_without_direct_space(target):
    system, force, positions = chains()
    force.setIncludeDirectSpace(False)
    compared(target, system, positions)


def test_two_forces(target):
    system, _, positions = chains()
    other, second, _ = chains()
    for atom in range(0, 500, 7):
        second.setParticleParameters(atom, 0.2, 0.25, 0.3)
    system.addForce(openmm.XmlSerializer.clone(other.getForce(0)))
    compared(target, system, positions)


def test_parameter_offsets(target):
    system, force, positions = chains()
    force.addGlobalParameter("charge", 0.5)
    force.addGlobalParameter("size", 0.25)
    for atom in range(0, 80, 3):
        force.addParticleParameterOffset("charge", atom, 0.4 * (-1) ** atom, 0, 0)
        force.addParticleParameterOffset("size", atom, 0, 0.03, 0.4)
        force.addExceptionParameterOffset("size", atom, 0.05, -0.8, 0)
    contexts = compared(target, system, positions)
    for name, value in [*(("charge", value) for value in (1, -0.3, 0.7, 9)), ("size", 1)]:
        for context in contexts:
            context.setParameter(name, value)
        assert_agree(*contexts)
    assert describe(contexts[0]).statistics.steps == 6  # All by one engine.


def test_new_parameters_in_a_context(target):
    system, _, positions = chains()
    contexts = compared(target, system, positions)
    for context in contexts:
        force = context.getSystem().getForce(0)
        for atom in range(0, 500, 9):
            force.setParticleParameters(atom, 0.1, 0.27, 0.9)
        force.addException(0, 3, -2.0, 0.31, 0.3, replace=True)
        force.updateParametersInContext(context)
    assert_agree(*contexts)
    force = contexts[0].getSystem().getForce(0)
    force.addException(0, 100, 0, 1, 0)
    with pytest.raises(openmm.OpenMMException, match="reinitialize"):
        force.updateParametersInContext(contexts[0])
    assert_agree(*contexts)


def test_a_new_box(target):
    system, _, positions = chains()
    contexts = compared(target, system, positions)
    for context in contexts:
        context.setPeriodicBoxVectors(*1.05 * CUBE)
        context.setPositions(1.05 * positions)
    assert_agree(*contexts)
    contexts[0].setPeriodicBoxVectors(*np.diag([1.9, EDGE, EDGE]))
    with pytest.raises(openmm.OpenMMException, match="more than half of the box"):
        results(contexts[0])


def test_virtual_sites(target):
    compared(target, *water("tip4pew"))


@pytest.mark.filterwarnings("ignore:nbtwin")
def test_implicit_solvent(target):
    system, force, positions = chains(NonbondedForce.NoCutoff)
    solvent = openmm.GBSAOBCForce()
    for atom in range(500):
        solvent.addParticle(force.getParticleParameters(atom)[0], 0.15, 0.8)
    solvent.setForceGroup(1)
    system.addForce(solvent)
    own, native = (target.context(each, positions) for each in (replaced(system), system))
    assert_agree(own, native, {1})
    assert_agree(own, REFERENCE.context(system, positions), {0})


def test_tuning_keeps_the_accuracy_though_atoms_overlap(target):
    system, force, positions = chains()
    force.addException(0, 499, 0, 1, 0)
    crowded = positions.copy()
    crowded[9] = crowded[1] + 0.02
    context = target.context(replaced(system, tune=True), crowded)
    results(context)
    context.setPositions(positions)
    given = REFERENCE.context(system, positions)
    assert describe(context).settings.coulomb.pme.splitting == "prolate"
    assert context.getSystem().getForce(0).getPMEParametersInContext(context) == pytest.approx(
        force.getPMEParametersInContext(given)
    )
    force.setPMEParameters(3.6, 72, 72, 72)
    converged = results(REFERENCE.context(system, positions))[1]
    limit = force_error(results(given)[1], converged)
    assert force_error(results(context)[1], converged) < 1.05 * limit
