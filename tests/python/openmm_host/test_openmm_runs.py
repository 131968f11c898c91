"""Dynamics, the minimiser, the barostat, and saving."""

import copy
import pickle
import subprocess
import sys

import numpy as np
import openmm
import pytest
from openmm import NonbondedForce
from openmm_scenes import (
    REFERENCE,
    add_custom,
    assert_agree,
    chains,
    compared,
    follow,
    nonbonded,
    positions_in,
    replaced,
    results,
    water,
)

import nbtwin
from nbtwin.openmm import convert, describe, replace_nonbonded


@pytest.fixture(scope="module")
def liquid():
    return water()


def total_energy(context):
    state = context.getState(energy=True)
    return (state.getPotentialEnergy() + state.getKineticEnergy())._value


@pytest.mark.parametrize("options", [{}, {"drift_tolerance": 0.005}], ids=["strict", "tolerant"])
def test_energy_is_conserved(target, liquid, options):
    system, positions = liquid
    context = target.context(replaced(system, **options), positions)
    context.setVelocitiesToTemperature(400, 1)
    context.getIntegrator().step(10)
    before = total_energy(context)
    context.getIntegrator().step(300)
    kinetic = context.getState(energy=True).getKineticEnergy()._value
    assert abs(total_energy(context) - before) < 0.005 * kinetic
    assert describe(context).settings.list.drift_tolerance == options.get("drift_tolerance", 0)
    if not options:
        assert_agree(context, follow(context, system))


@pytest.mark.parametrize("sorted_for_another_force", [False, True])
def test_molecules_that_differ_only_here_are_not_swapped(target, liquid, sorted_for_another_force):
    system, positions = copy.deepcopy(liquid[0]), liquid[1]
    force, own_system = nonbonded(system), replaced(system)
    if sorted_for_another_force:
        add_custom(system, "0.1*(0.8-r)^2")
        add_custom(own_system, "0.1*(0.8-r)^2")
    context = target.context(own_system, positions)
    context.setStepCount(9990)  # OpenMM is about to sort and wrap.
    context.setVelocitiesToTemperature(300, 1)
    own = nonbonded(context.getSystem())
    for each in (force, own):
        for atom in range(0, len(positions), 15):
            each.setParticleParameters(atom, -0.7, 0.32, 0.5)
    own.updateParametersInContext(context)
    context.getIntegrator().step(260 if target.name == "CUDA" else 2)
    assert_agree(context, follow(context, system))


@pytest.mark.parametrize("target", ["CUDA-single"], indirect=True)
def test_wandering_molecules_are_wrapped_now_and_then(target, liquid):
    system, positions = copy.deepcopy(liquid[0]), liquid[1]
    probe = openmm.CustomExternalForce("x")  # It sees the positions on the device.
    probe.addParticle(0, [])
    probe.setForceGroup(1)
    system.addForce(probe)
    context = target.context(replaced(system), positions)
    context.setPositions(positions + np.array([20, 0, 0]))
    context.getIntegrator().step(300)
    assert results(context, {1})[0] > 15
    context.setStepCount(9998)
    context.getIntegrator().step(3)
    assert results(context, {1})[0] < 3
    assert positions_in(context)[0, 0] > 15


@pytest.mark.parametrize("gap", [0.05, 0.02])
def test_the_minimiser_parts_overlapping_atoms(target, liquid, gap):
    system, positions = liquid[0], liquid[1].copy()
    positions[3:6] += positions[0] - positions[3] + [gap, 0, 0]
    context = target.context(replaced(system), positions)
    assert results(context)[0] > 1e9
    openmm.LocalEnergyMinimizer.minimize(context, 300, 300)
    assert results(context)[0] < 0
    assert np.linalg.norm(np.subtract(*positions_in(context)[[0, 3]])) > 0.24
    assert_agree(context, follow(context, system))


def test_atoms_at_one_place(target):
    system, _, positions = chains()
    context, reference = compared(target, system, positions)
    context.setPositions(np.vstack([positions[:5], positions[1], positions[6:]]))
    assert results(context)[0] == np.inf
    with pytest.raises(openmm.OpenMMException, match="interacting atoms overlap"):
        context.getIntegrator().step(1)
        context.getState(positions=True)
        context.setPositions(positions)
        results(context)
    context.setPositions(positions)
    assert_agree(context, reference)


def test_the_barostat_compresses_a_thin_liquid(target, liquid):
    system, positions = copy.deepcopy(liquid[0]), liquid[1]
    barostat = openmm.MonteCarloBarostat(3000, 300, 2)
    barostat.setRandomNumberSeed(1)
    system.addForce(barostat)
    integrator = openmm.LangevinMiddleIntegrator(300, 10, 0.002)
    integrator.setRandomNumberSeed(1)
    context = target.context(replaced(system), positions, integrator)
    integrator.step(250)
    assert 0.7 < context.getState().getPeriodicBoxVolume()._value / 8 < 0.97
    assert_agree(context, follow(context, system))


@pytest.mark.parametrize("target", ["CUDA-mixed"], indirect=True)
@pytest.mark.parametrize(
    "make",
    [
        lambda: openmm.MonteCarloBarostat(1e5, 300, 1),
        lambda: openmm.MonteCarloAnisotropicBarostat([1e5] * 3, 300, True, True, True, 1),
        lambda: openmm.MonteCarloMembraneBarostat(1e5, 0, 300, 0, 0, 1),
        lambda: openmm.MonteCarloFlexibleBarostat(1e5, 300, 1),
    ],
)
def test_barostats_move_molecules_of_any_size_as_openmm_does(target, make):
    system, _, positions = chains()
    bonds = openmm.HarmonicBondForce()
    starts = [0, 200, 216, 236, 300, *range(304, 500, 4)]
    for atom in set(range(500)) - set(starts):
        bonds.addBond(atom - 1, atom, 0.1, 0)
    system.addForce(bonds)
    barostat = make()
    barostat.setRandomNumberSeed(1)
    system.addForce(barostat)
    moved = []
    for each in (system, replaced(system)):
        context = target.context(each, positions + 0.3, openmm.VerletIntegrator(1e-9))
        context.getIntegrator().step(12)
        assert context.getState().getPeriodicBoxVolume()._value < 26.9
        moved.append(positions_in(context))
    assert np.allclose(*moved, atol=1e-5)


def test_the_barostats_moves_cost_no_search(target, liquid):
    system, positions = copy.deepcopy(liquid[0]), liquid[1]
    system.addForce(openmm.MonteCarloBarostat(1, 300, 1))
    context = target.context(replaced(system), positions, openmm.VerletIntegrator(1e-9))
    context.getIntegrator().step(8)
    statistics = describe(context).statistics
    assert (statistics.steps, statistics.searches) == (24, 1)


def test_multiple_time_steps(target, liquid):
    system, positions = copy.deepcopy(liquid[0]), liquid[1]
    force = nonbonded(system)
    force.setReciprocalSpaceForceGroup(1)
    moved = []
    for place, each in [(target, replaced(system)), (REFERENCE, system)]:
        context = place.context(each, positions, openmm.MTSIntegrator(0.002, [(1, 1), (0, 2)]))
        context.getIntegrator().setConstraintTolerance(1e-8)
        context.getIntegrator().step(5)
        moved.append(positions_in(context) - positions)
    assert np.linalg.norm(moved[0] - moved[1]) < 1e-3 * np.linalg.norm(moved[1])


def test_inside_a_collective_variable(target):
    system, _, positions = chains()
    outer = copy.deepcopy(system)
    outer.removeForce(0)
    variable = openmm.CustomCVForce("energy")
    own = replaced(system)
    variable.addCollectiveVariable("energy", copy.deepcopy(own.getForce(0)))
    outer.addForce(variable)
    assert_agree(target.context(outer, positions), REFERENCE.context(system, positions))


def test_checkpoints_and_reinitialize(target, liquid):
    system, positions = liquid
    context = target.context(replaced(system), positions)
    context.getIntegrator().step(5)
    checkpoint, reference = context.createCheckpoint(), follow(context, system)
    context.getIntegrator().step(5)
    context.loadCheckpoint(checkpoint)
    assert_agree(context, reference)
    context.reinitialize(preserveState=True)
    assert describe(context).statistics.steps == 0
    assert_agree(context, reference)


def test_deterministic_forces_repeat(target):
    target.properties["DeterministicForces"] = "true"
    system, _, positions = chains()
    (first, _), (second, _) = (compared(target, system, positions) for _ in range(2))
    assert np.array_equal(results(first)[1], results(second)[1])
    assert describe(first).settings.exact == (target.name == "CUDA")


def test_the_force_is_replaced_where_it_lies():
    system, force, positions = chains()
    system.addForce(openmm.CMMotionRemover())
    force.setName("mine")
    before = REFERENCE.context(system, positions)
    energy = results(before)[0]
    replace_nonbonded(system, tune=True)
    replace_nonbonded(system, drift_tolerance=0.01)
    assert results(before)[0] == energy
    with pytest.raises(nbtwin.InputError, match="not made from a System"):
        describe(before)
    force.setCutoffDistance(0.9)
    for each in (system, copy.deepcopy(system), pickle.loads(pickle.dumps(system))):
        assert [force.getName() for force in each.getForces()] == ["mine", "CMMotionRemover"]
        settings = describe(REFERENCE.context(each, positions)).settings
        assert (settings.lj.cutoff, settings.list.drift_tolerance) == (0.9, 0.01)
    xml = openmm.XmlSerializer.serialize(system)
    later = xml.replace('NbtwinNonbondedForce" version="1"', 'NbtwinNonbondedForce" version="2"')
    with pytest.raises(openmm.OpenMMException, match="later release"):
        openmm.XmlSerializer.deserialize(later)


def switched_lj_pme(force):
    force.setNonbondedMethod(force.LJPME)
    force.setUseSwitchingFunction(True)


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        (lambda force: force.setNonbondedMethod(force.Ewald), {}, "Ewald is not supported"),
        (switched_lj_pme, {}, "LJPME cannot have a switching function"),
        (lambda force: force.setUseSwitchingFunction(True), {}, "switching distance"),
        (lambda force: force.setPMEParameters(0.5, 20, 20, 20), {}, "alpha"),
        (lambda force: force.setPMEParameters(3, 20, 0, 20), {}, "0 points"),
        (lambda force: force.addParticle(0, 1, 0), {}, "501 particles"),
        (lambda force: force.setParticleParameters(7, np.nan, 1, 0), {}, "particle 7"),
        (lambda force: force.addException(3, 500, 0, 1, 0), {}, "particles 3 and 500"),
        (lambda force: force.setIncludeDirectSpace(False), {"tune": True}, "tune changes alpha"),
        (lambda force: None, {"drift_tolerance": -1}, "drift_tolerance"),
        (lambda force: None, {"drift_tolerance": "1"}, "drift_tolerance"),
    ],
)
def test_refusals_leave_the_system_alone(change, options, message):
    system, force, _ = chains()
    change(force)
    before = openmm.XmlSerializer.serialize(system)
    with pytest.raises(nbtwin.InputError, match=message):
        replace_nonbonded(system, **options)
    assert openmm.XmlSerializer.serialize(system) == before


@pytest.mark.parametrize("function", [replace_nonbonded, convert])
def test_only_a_system_with_a_nonbonded_force_is_taken(function):
    with pytest.raises(nbtwin.InputError, match="NonbondedForce"):
        function(openmm.System())
    with pytest.raises(nbtwin.InputError, match=r"must be an openmm\.System"):
        function(NonbondedForce())


def test_another_release_of_openmm_is_named():
    script = "import openmm.version as v; v.short_version = '8.5.2'; import nbtwin.openmm"
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert "ImportError: nbtwin.openmm works with OpenMM 8.6 alone" in done.stderr
    assert "this is 8.5.2" in done.stderr
