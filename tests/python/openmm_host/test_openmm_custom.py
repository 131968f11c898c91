"""A CustomNonbondedForce keeps its meaning, in whatever form nbtwin computes it."""

import numpy as np
import openmm
import pytest
from openmm import CustomNonbondedForce, NonbondedForce
from openmm_scenes import (
    CUBE,
    ONE_CORE,
    REFERENCE,
    SKEWED,
    add_custom,
    assert_agree,
    chains,
    compared,
    remove_lj,
    replaced,
    results,
    set_parameters,
)

from nbtwin.openmm import describe

MIXED = "; a = 4*e*s^12; b = 4*e*s^6; s = (sigma1 + sigma2)/2; e = sqrt(epsilon1*epsilon2)"
SIZES = {"sigma": (0.2, 0.3, 0.28, 0.1), "epsilon": (0.4, 2, 1.5, 0)}
PLAIN = "a/r^12 - b/r^6"
MORSE = "e*(exp(-24*(r - 1.2*s)) - 2*exp(-12*(r - 1.2*s)))"


def gromacs_switch(p, start=0.7):
    first = -p * (p + 4 - (p + 1) * start) / (1 - start) ** 2
    second = p * (p + 3 - (p + 1) * start) / (1 - start) ** 3
    shift = 1 - first / 3 * (1 - start) ** 3 - second / 4 * (1 - start) ** 4
    past = f"max(0, r - {start})"
    return f"(r^-{p} - ({first / 3})*{past}^3 - ({second / 4})*{past}^4 - ({shift}))"


FORMS = [
    (PLAIN, "LJ"),
    ("4*e*exp(6*log(s/r))*(exp(6*log(s/r)) - 1)", "LJ"),
    ("a/r^12", "LJ"),
    (f"step(1 - r)*({PLAIN} - a + b)", "LJ with potential_shift"),
    (f"a*{gromacs_switch(12)} - b*{gromacs_switch(6)}", "LJ with force_switch"),
    (
        f"({PLAIN})*(1 - t^3*(10 - 15*t + 6*t^2)); t = step(r - 0.43)*(r - 0.43)/0.57",
        "LJ with potential_switch",
    ),
    (
        f"({PLAIN})*select(step(r - 0.8), (1 - r^2)^2*(2*r^2 - 0.92)/0.36^3, 1)",
        "LJ with charmm_switch",
    ),
    (
        "select(step(r - 0.75), a*(r^-6 - 1)^2/(1 - 0.75^6) - b*(r^-3 - 1)^2/(1 - 0.75^3),"
        "a*(r^-12 - 0.75^-6) - b*(r^-6 - 0.75^-3))",
        "LJ with charmm_force_switch",
    ),
    ("4e5*e*exp(-13*r/s) - b/r^6", "Buckingham"),
    (MORSE, "6 tables"),
    (f"{PLAIN} - 0.01*e/r^4", "6 tables"),
    (f"{PLAIN} + 20*e*exp(-((r - 0.613)/0.01)^2)", "6 tables"),
    ("step(2.5*s - r)*e*(2.5*s - r)^2", "6 tables"),
    (f"{PLAIN} + delta(sigma1 - 0.3)*delta(sigma2 - 0.3)*exp(-3*r)", "LJ and 1 table"),
    (f"step(0.83 - r)*({PLAIN})", "LJ"),
]


def with_custom_lj(expression, method=NonbondedForce.PME, box=CUBE, **global_parameters):
    """The custom force is alone in group 1, so that the charges cannot drown its error."""
    system, standard, positions = chains(method, box)
    remove_lj(standard)
    force = add_custom(system, expression + MIXED, SIZES, **global_parameters)
    force.setForceGroup(1)
    return system, force, positions


def compared_alone(target, system, positions):
    contexts = compared(target, system, positions)
    assert_agree(*contexts, {1})
    assert all(force.taken for force in describe(contexts[0]).forces)
    return contexts


def detail(context):
    return describe(context).forces[-1].detail


@pytest.mark.parametrize(("expression", "form"), FORMS, ids=range(len(FORMS)))
def test_forms_are_found_from_their_values(target, expression, form):
    system, _, positions = with_custom_lj(expression)
    context, _ = compared_alone(target, system, positions)
    assert detail(context) == f"as {form}"
    assert len(describe(context).engines) == 1


@pytest.mark.parametrize("switched", [False, True])
@pytest.mark.parametrize("expression", [PLAIN, MORSE, f"{PLAIN} - 0.01*e/r^4"])
def test_switch_and_long_range_correction(target, expression, switched):
    system, force, positions = with_custom_lj(expression)
    force.setUseLongRangeCorrection(True)
    force.setUseSwitchingFunction(switched)
    force.setSwitchingDistance(0.45)
    compared_alone(target, system, positions)


@pytest.mark.parametrize("expression", [PLAIN, MORSE])
@pytest.mark.parametrize("method", ["NoCutoff", "CutoffNonPeriodic", "CutoffPeriodic"])
def test_methods(target, method, expression):
    system, _, positions = with_custom_lj(expression, getattr(NonbondedForce, method))
    compared_alone(target, system, positions)


def test_a_skewed_box(target):
    system, _, positions = with_custom_lj(MORSE, box=SKEWED)
    compared_alone(target, system, positions)


@pytest.mark.parametrize("first", [0, 0.1])
def test_a_tabulated_function_of_the_distance(target, first):
    system, force, positions = with_custom_lj("e*profile(r)")
    r = np.linspace(first, 1, 200)
    table = openmm.Continuous1DFunction(3e4 * np.exp(-20 * r) - 2 * np.cos(9 * r), first, 1)
    force.addTabulatedFunction("profile", table)
    contexts = compared_alone(target, system, positions)
    for context in contexts:
        own = context.getSystem().getForce(1)
        own.getTabulatedFunction(0).setFunctionParameters(9e4 * np.exp(-25 * r), first, 1)
        own.updateParametersInContext(context)
    assert_agree(*contexts, {1})


def test_computed_values(target):
    system, force, positions = with_custom_lj(f"weight1*weight2*({PLAIN})", scale=0.5)
    force.addComputedValue("weight", "1 + scale*sigma")
    contexts = compared_alone(target, system, positions)
    set_parameters(contexts, scale=3)
    assert_agree(*contexts, {1})


def test_tables_follow_global_parameters_that_last(target):
    system, force, positions = with_custom_lj(f"{MORSE} + scale*exp(-r^2)", scale=1)
    force.setUseLongRangeCorrection(True)
    contexts = compared(target, system, positions)
    for scale in (0.3, 2, 1):
        set_parameters(contexts, scale=scale)
        assert_agree(*contexts)
    on_gpu = target.name == "CUDA"  # There, the engine serves only the tables' own value.
    statistics = describe(contexts[0]).statistics
    assert (statistics.steps, statistics.searches) == ((2, 1) if on_gpu else (4, 4))
    set_parameters(contexts, scale=3)
    for _ in range(12):
        assert_agree(*contexts)
    assert describe(contexts[0]).statistics.steps == (4 if on_gpu else 16)
    assert_agree(*contexts, {1})


def test_global_parameters_and_new_particles_keep_the_engine(target):
    system, force, positions = with_custom_lj(f"scale*({PLAIN})", scale=1)
    force.setUseLongRangeCorrection(True)
    contexts = compared(target, system, positions)
    for scale in (0.3, 0, 2):
        set_parameters(contexts, scale=scale)
        assert_agree(*contexts)
    steps = describe(contexts[0]).statistics.steps
    for context in contexts:
        own = context.getSystem().getForce(1)
        for atom in range(0, 500, 7):
            own.setParticleParameters(atom, [0.25, 3])
        own.updateParametersInContext(context)
    assert_agree(*contexts)
    assert describe(contexts[0]).statistics.steps == steps + 1 > 3
    assert_agree(*contexts, {1})


def test_charmms_force_switch_with_its_distances_as_global_parameters(target):
    inner = "a/r^12 - b/r^6 - a/(on*off)^6 + b/(on*off)^3"
    outer = "a*off^6/(off^6 - on^6)*(r^-6 - off^-6)^2 - b*off^3/(off^3 - on^3)*(r^-3 - off^-3)^2"
    expression = f"step(on - r)*({inner}) + (1 - step(on - r))*step(off - r)*({outer})"
    system, _, positions = with_custom_lj(expression, on=0.8, off=1)
    context, _ = compared_alone(target, system, positions)
    assert detail(context) == "as LJ with charmm_force_switch"


@pytest.mark.parametrize("seed", range(12))
def test_random_sums_of_forces(target, seed):
    random = np.random.default_rng(seed)
    system, standard, positions = chains()
    if seed % 2:
        remove_lj(standard)
    for _ in range(3):
        expression = FORMS[random.integers(len(FORMS) - 1)][0]
        force = add_custom(
            system, f"scale*{random.uniform(1, 3)}*U; U = {expression}{MIXED}", SIZES, scale=1
        )
        force.setForceGroup(int(random.integers(1, 3)))
        force.setUseSwitchingFunction(random.random() < 0.3)
        force.setSwitchingDistance(0.65)
        if random.random() < 0.3:
            force.addInteractionGroup(random.choice(500, 30).tolist(), range(100, 500))
    contexts = compared(target, system, positions)
    assert_agree(*contexts, {1, 2})
    set_parameters(contexts, scale=4)
    assert_agree(*contexts)


def test_a_custom_force_that_was_saved_without_options_opens():
    system, _, positions = with_custom_lj(PLAIN)
    xml = openmm.XmlSerializer.serialize(replaced(system))
    older = xml.replace('driftTolerance="0" tune="0" type="NbtwinCustom', 'type="NbtwinCustom')
    assert older != xml
    context = ONE_CORE.context(openmm.XmlSerializer.deserialize(older), positions)
    assert_agree(context, REFERENCE.context(system, positions))


def test_a_global_parameter_may_move_the_switch(target):
    switched = f"({PLAIN})*(1 - t^3*(10 - 15*t + 6*t^2)); t = max(0, (r - on)/(1 - on))"
    system, _, positions = with_custom_lj(switched, on=0.8)
    contexts = compared_alone(target, system, positions)
    set_parameters(contexts, on=0.35)
    assert_agree(*contexts)
    assert describe(contexts[0]).settings.lj.switch_from == 0.35


def test_a_change_that_no_table_can_follow_stays_right(target):
    system, _, positions = with_custom_lj(f"{PLAIN} + jump*step(3*s - r)", jump=0)
    contexts = compared_alone(target, system, positions)
    set_parameters(contexts, jump=2)
    with pytest.warns(UserWarning, match="has become slow"):
        assert_agree(*contexts, {1})
    assert_agree(*contexts)
    set_parameters(contexts, jump=0)
    assert_agree(*contexts)


def exclude_more(force):
    for atom in range(1, 490, 4):
        force.addExclusion(atom, atom + 4)


@pytest.mark.parametrize(
    ("change", "engines"),
    [
        (lambda force: None, 1),
        (lambda force: force.addExclusion(3, 7), 1),  # It does not act between these.
        (exclude_more, 2),
        (lambda force: force.setCutoffDistance(1.3), 2),
        (lambda force: force.setCutoffDistance(0.6), 2),
        (lambda force: force.setUseSwitchingFunction(True), 2),
        (lambda force: force.setNonbondedMethod(force.CutoffNonPeriodic), 2),
    ],
)
@pytest.mark.parametrize("expression", [PLAIN, MORSE])
def test_beside_the_lj_of_the_nonbonded_force(target, expression, change, engines):
    system, _, positions = chains()
    force = add_custom(system, expression + MIXED, SIZES)
    force.setForceGroup(1)
    force.setSwitchingDistance(0.5)
    change(force)
    context, reference = compared_alone(target, system, positions)
    assert_agree(context, reference, {0})
    assert len(describe(context).engines) == engines
    assert ("pair list of its own" in detail(context)) == (engines == 2)


@pytest.mark.parametrize("tune", [False, True])
def test_force_groups_add_up(target, tune):
    system, force, positions = with_custom_lj(PLAIN)
    force.setCutoffDistance(1.2)
    add_custom(system, "0.1*q1*q2*exp(-r)/r", {"q": (1, -1)}).setForceGroup(2)
    system.getForce(0).setReciprocalSpaceForceGroup(3)
    context = target.context(replaced(system, tune=tune), positions)
    energy, forces = results(context)
    for split in ([{0}, {1}, {2}, {3}], [{0, 2}, {1, 3}], [{0, 1, 2}, {3}]):
        energies, shares = zip(*(results(context, groups) for groups in split), strict=True)
        assert sum(energies) == pytest.approx(energy, rel=1e-5)
        assert np.allclose(sum(shares), forces, atol=0.05)
    assert_agree(context, REFERENCE.context(system, positions), {1, 2})


def test_a_coarse_grained_model_has_one_engine_and_no_nonbonded_force(target):
    system, _, positions = with_custom_lj(f"{PLAIN} - a + b")
    add_custom(system, "9*q1*q2*(1/r + r^2/2 - 1.5)", {"q": (1, 0, 0, -1)})
    system.removeForce(0)
    context, _ = compared(target, system, positions)
    assert len(describe(context).engines) == 1


def test_large_interaction_groups_count_each_pair_as_often_as_they_have_it(target):
    system, force, positions = with_custom_lj(MORSE)
    force.addInteractionGroup(range(400), range(100, 500))
    force.addInteractionGroup(range(300), range(300))
    force.setUseLongRangeCorrection(True)
    context, _ = compared_alone(target, system, positions)
    assert "tables" in detail(context)


def test_a_table_gives_a_minimiser_its_way_out(target):
    system, _, positions = with_custom_lj(f"{PLAIN} - 0.01*e/r^4")
    positions[9] = positions[1] + 0.02
    context = target.context(replaced(system), positions)
    assert results(context)[0] > 1e9
    context.getSystem().getForce(0).setForceGroup(2)
    openmm.LocalEnergyMinimizer.minimize(context, 100, 30)
    assert results(context, {1})[0] < 1e5


def test_a_wrong_update_leaves_the_old_parameters():
    system, _, positions = with_custom_lj(PLAIN)
    context, reference = compared(ONE_CORE, system, positions)
    own = context.getSystem().getForce(1)
    assert isinstance(own, CustomNonbondedForce)
    own.setParticleParameters(8, [np.nan, 1])
    with pytest.raises(openmm.OpenMMException, match="particle 8"):
        own.updateParametersInContext(context)
    assert_agree(context, reference)
