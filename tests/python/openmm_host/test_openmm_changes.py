"""What the caller holds while the force is replaced, and what it changes afterwards."""

import copy

import numpy as np
import openmm
import pytest
from openmm_scenes import (
    ONE_CORE,
    REFERENCE,
    assert_agree,
    chains,
    force_error,
    replaced,
    results,
)

from nbtwin.openmm import describe, replace_nonbonded

APART = [[0, 0, 0], [0.4, 0, 0]]


def tabulated_pair():
    """Two atoms with their LJ in tables: the System, the custom force and its table of c6."""
    system, plain = openmm.System(), openmm.NonbondedForce()
    lj = openmm.CustomNonbondedForce("acoef(type1,type2)/r^12-bcoef(type1,type2)/r^6")
    lj.addPerParticleParameter("type")
    table = openmm.Discrete2DFunction(2, 2, [1e-3, 3e-3, 3e-3, 0])
    lj.addTabulatedFunction("acoef", openmm.Discrete2DFunction(2, 2, [1e-6] * 4))
    lj.addTabulatedFunction("bcoef", table)
    for _ in range(2):
        system.addParticle(1)
        plain.addParticle(0, 1, 0)
        lj.addParticle([0])
    system.addForce(plain)
    system.addForce(lj)
    return system, lj, table


def lj_energy(c6):
    return pytest.approx(1e-6 / 0.4**12 - c6 / 0.4**6, rel=1e-5)


def test_tabulated_functions_stay_the_forces_own(target):
    system, lj, table = tabulated_pair()
    fetched = lj.getTabulatedFunction(1)
    for _ in range(2):
        replace_nonbonded(system)
    assert int(lj.getTabulatedFunction(1).this) == int(table.this)
    assert "NbtwinCustomNonbondedForce" in openmm.XmlSerializer.serialize(system)
    context = target.context(system, APART)
    for held, c6 in [(table, 2e-3), (fetched, 4e-3)]:
        held.setFunctionParameters(2, 2, [c6] * 4)
        lj.updateParametersInContext(context)
        assert results(context)[0] == lj_energy(c6)


def test_a_context_from_before_still_takes_new_tables_and_types(target):
    system, lj, table = tabulated_pair()
    before = target.context(system, APART)
    table.setFunctionParameters(2, 2, [2e-3, 3e-3, 3e-3, 0])
    lj.updateParametersInContext(before)
    lj.setParticleParameters(1, [1])
    replace_nonbonded(system)
    after = target.context(system, APART)
    table.setFunctionParameters(2, 2, [2e-3, 5e-3, 5e-3, 0])
    for context in (after, before):
        lj.updateParametersInContext(context)
        assert results(context)[0] == lj_energy(5e-3)


def test_a_context_from_before_still_takes_new_charges(target):
    system, force, positions = chains()
    force.setPMEParameters(3, 28, 28, 28)
    before = target.context(system, positions)
    replace_nonbonded(system)
    after = target.context(system, positions)
    energy = results(after)[0]
    force.setParticleParameters(7, 1.5, 0.2, 0.1)
    for context in (after, before):
        force.updateParametersInContext(context)
    assert abs(results(after)[0] - energy) > 1
    assert_agree(after, before)


def test_a_copy_keeps_what_was_added_to_the_custom_force_later():
    system, lj, _ = tabulated_pair()
    replace_nonbonded(system)
    lj.addComputedValue("twice", "2*type+3")
    lj.setEnergyFunction("twice1*twice2")
    lj.setName("mine")
    copied = copy.deepcopy(system)
    assert copied.getForce(1).getName() == "mine"
    assert results(REFERENCE.context(copied, APART))[0] == pytest.approx(9)


def test_charges_that_are_switched_on_later_are_tuned_for(target):
    system, force, positions = chains()
    force.addGlobalParameter("on", 0)
    for atom in range(force.getNumParticles()):
        charge = force.getParticleParameters(atom)[0]._value
        force.setParticleParameters(atom, charge if atom < 4 else 0, 0.1, 0)
        force.addParticleParameterOffset("on", atom, 0 if atom < 4 else charge, 0, 0)
    late = target.context(replaced(system, tune=True), positions)
    results(late)
    late.setParameter("on", 1)
    force.setGlobalParameterDefaultValue(0, 1)
    early = target.context(replaced(system, tune=True), positions)
    assert force_error(results(late)[1], results(early)[1]) < 1e-5
    assert describe(late).settings.coulomb == describe(early).settings.coulomb


def test_the_drift_tolerance_follows_a_shorter_step():
    system, _, positions = chains()
    integrator = openmm.VerletIntegrator(0.004)
    context = ONE_CORE.context(replaced(system, drift_tolerance=0.005), positions, integrator)
    forces = results(context)[1]
    integrator.setStepSize(0.0005)
    assert np.allclose(results(context)[1], forces, rtol=1e-3, atol=0.1)
    assert describe(context).settings.list.time_step == 0.0005
