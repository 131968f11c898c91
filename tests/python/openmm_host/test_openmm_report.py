"""What nbtwin says that it has taken or left, and forces inside other forces."""

import copy
import warnings

import numpy as np
import openmm
import pytest
from openmm_scenes import (
    REFERENCE,
    add_custom,
    assert_agree,
    chains,
    compared,
    remove_lj,
    replaced,
    results,
)

import nbtwin
from nbtwin.openmm import describe, replace_nonbonded

RANDOM = np.random.default_rng(3).uniform(0.5, 1, 500)


def test_the_report_names_each_nonbonded_force():
    system, _, positions = chains()
    system.addForce(openmm.HarmonicBondForce())
    add_custom(system, "1e-7/r^12").setName('wall "1"')
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        report = replace_nonbonded(system)
    assert str(report).splitlines() == [
        "force 0, NonbondedForce, is taken as PME and LJ",
        'force 2, wall "1", is taken as LJ',
    ]
    assert [(force.place, force.taken) for force in report] == [((0,), True), ((2,), True)]
    assert describe(REFERENCE.context(system, positions)).forces == report


@pytest.mark.parametrize(
    ("expression", "values", "reason"),
    [
        ("step(0.5*(p1 + p2) - r)", (0.4, 0.7), "not smooth"),
        ("p1*p2*exp(-r^2)", RANDOM, "124750 tables"),
        ("1 + 1e-5*p1", (0, 1), "change places"),
        ("scale*exp(-r)", (0,), "derivatives"),
    ],
)
def test_what_cannot_be_kept_stays_with_openmm(target, expression, values, reason):
    system, _, positions = chains()
    force = add_custom(system, expression, {"p": values}, scale=2)
    force.addEnergyParameterDerivative("scale")
    own = copy.deepcopy(system)
    with pytest.warns(UserWarning, match=f"force 1.*{reason}.*cost all of the gain"):
        report = replace_nonbonded(own)
    assert [force.taken for force in report] == [True, False]
    assert "NbtwinCustom" not in openmm.XmlSerializer.serialize(own)
    assert_agree(target.context(own, positions), REFERENCE.context(system, positions))


def test_a_long_range_correction_that_diverges_is_named():
    system, _, _ = chains()
    add_custom(system, "1/r^3").setUseLongRangeCorrection(True)
    with pytest.warns(UserWarning, match="does not converge"):
        replace_nonbonded(system)


@pytest.mark.filterwarnings("ignore:nbtwin")
@pytest.mark.parametrize(
    ("change", "reason"),
    [
        (lambda force: force.setEnergyFunction("a/r"), "unknown variable a"),
        (lambda force: force.setEnergyFunction("1/(r"), "cannot read"),
        (lambda force: force.addParticle([]), "as many particles"),
        (lambda force: force.setParticleParameters(4, [1]), "particle 4"),
        (lambda force: force.addExclusion(0, 500), "exclusion 750"),
        (lambda force: force.addExclusion(1, 0), "twice"),
        (lambda force: force.addInteractionGroup([0], [500]), "particle 500"),
        (lambda force: force.setCutoffDistance(1.6), "half of the box"),
        (lambda force: force.setUseSwitchingFunction(True), "switching distance"),
    ],
)
def test_a_faulty_custom_force_gets_openmms_own_error(change, reason):
    system, _, positions = chains()
    change(add_custom(system, "1e-7/r^12"))
    assert reason in replace_nonbonded(system)[1].detail
    with pytest.raises(openmm.OpenMMException, match=r"^(?!nbtwin)"):
        results(REFERENCE.context(system, positions))


def test_a_force_that_has_changed_since_is_judged_again(target):
    system, _, positions = chains()
    add_custom(system, "1e-7/r^12", {"p": (0.4, 0.7)})
    context, reference = compared(target, system, positions)
    for each in (context, reference):
        each.getSystem().getForce(1).setEnergyFunction("step(0.5*(p1 + p2) - r)")
    reference.reinitialize(preserveState=True)
    with pytest.warns(UserWarning, match="stays with OpenMM in this Context"):
        context.reinitialize(preserveState=True)
    assert not describe(context).forces[1].taken
    assert_agree(context, reference)


def test_implicit_solvent_is_named():
    system, _, _ = chains(openmm.NonbondedForce.NoCutoff)
    system.addForce(openmm.GBSAOBCForce())
    with pytest.warns(UserWarning, match="no counterpart of a GBSAOBCForce"):
        assert not replace_nonbonded(system)[1].taken


@pytest.mark.parametrize("target", ["CUDA-double"], indirect=True)
def test_double_precision_stays_with_openmm(target):
    system, force, positions = chains()
    force.setPMEParameters(3, 28, 28, 28)
    add_custom(system, "exp(-r)")
    with pytest.warns(UserWarning, match="Precision=double"):
        context = target.context(replaced(system), positions)
    assert results(context)[0] == pytest.approx(
        results(target.context(system, positions))[0], rel=1e-12
    )
    assert not any(force.taken for force in describe(context).forces)
    with pytest.raises(nbtwin.InputError, match="Precision=double"):
        _ = describe(context).info


def inside(holder, add):
    """The System with its nonbonded forces in the holder."""
    system, standard, positions = chains()
    standard.setPMEParameters(3, 28, 28, 28)
    remove_lj(standard)
    add_custom(system, "scale*(1e-7/r^12 - 1e-3/r^6)", scale=1)
    add_custom(system, "scale*exp(-r)", scale=1).addInteractionGroup(range(4), range(4, 500))
    for _ in range(3):
        add(copy.deepcopy(system.getForce(0)))
        system.removeForce(0)
    system.addForce(holder)
    return system, positions


def collective_variables():
    holder = openmm.CustomCVForce("v0 + 2*v1 + 0.1*v2^2")
    return inside(
        holder,
        lambda force: holder.addCollectiveVariable(f"v{holder.getNumCollectiveVariables()}", force),
    )


def alchemical_transfer():
    holder = openmm.ATMForce("0.6*u0 + 0.4*u1")
    for atom in range(500):
        holder.addParticle(openmm.Vec3(0.3, 0.3, 0.3) * (atom < 4))
    return inside(holder, holder.addForce)


@pytest.mark.parametrize("make", [collective_variables, alchemical_transfer])
def test_forces_inside_another(target, make):
    system, positions = make()
    contexts = target.context(replaced(system), positions), REFERENCE.context(system, positions)
    assert_agree(*contexts)
    found = describe(contexts[0])
    assert [(force.place, force.taken) for force in found.forces] == [
        ((0, n), True) for n in range(3)
    ]
    for context in contexts:
        context.setParameter("scale", 0.5)
        context.setPositions(positions[::-1])
    assert_agree(*contexts)
