"""Soft cores, ions and other forces on a few particles; lambdas, and derivatives by them."""

import copy

import numpy as np
import openmm
import pytest
from openmm import NonbondedForce
from openmm_scenes import (
    CUBE,
    LJ,
    REFERENCE,
    SKEWED,
    add_custom,
    assert_agree,
    chains,
    compared,
    follow,
    nonbonded,
    remove_lj,
    replaced,
    results,
    set_parameters,
    water,
)

from nbtwin.openmm import describe

MIXED = "; s = (sigma1 + sigma2)/2; e = sqrt(epsilon1*epsilon2)"
SIZES = dict(zip(("sigma", "epsilon"), zip(*LJ, strict=True), strict=True))
BEUTLER = "4*e*sterics*x*(x - 1); x = 1/(0.5*(1 - sterics) + (r/s)^6)"
# Below a distance that grows as the particle vanishes, LJ goes on as a parabola.
PARABOLA = (
    "sterics*4*e*select(step(r - k), y*(y - 1), z*(z - 1) + d*(1 - d/2)*6*z*(1 - 2*z)/k);"
    "d = r - k; y = (s/r)^6; z = (s/k)^6; k = 0.85*s*(26/7*(1 - sterics) + 1e-9)^(1/6)"
)
LIGAND = [*range(200, 240), *range(400, 404)]


def alchemical(expression, method=NonbondedForce.PME, box=CUBE):
    system, standard, positions = chains(method, box)
    remove_lj(standard, LIGAND)
    standard.addGlobalParameter("charges", 1)
    for atom in LIGAND:
        charge, sigma, _ = standard.getParticleParameters(atom)
        standard.setParticleParameters(atom, 0, sigma, 0)
        standard.addParticleParameterOffset("charges", atom, charge._value, 0, 0)
    force = add_custom(system, expression + MIXED, SIZES, sterics=0.8)
    force.setForceGroup(1)
    return system, force, positions


def with_groups(expression, **where):
    system, force, positions = alchemical(expression, **where)
    force.addInteractionGroup(LIGAND, set(range(500)) - set(LIGAND))
    force.addInteractionGroup(LIGAND, LIGAND)
    return system, force, positions


def derivatives(context):
    return dict(context.getState(parameterDerivatives=True).getEnergyParameterDerivatives())


@pytest.mark.parametrize("switched", [False, True])
@pytest.mark.parametrize("expression", [BEUTLER, PARABOLA])
def test_all_states_have_openmms_energies_and_derivatives(target, expression, switched):
    system, force, positions = with_groups(expression)
    force.setUseSwitchingFunction(switched)
    force.setSwitchingDistance(0.6)
    force.setUseLongRangeCorrection(True)
    force.addEnergyParameterDerivative("sterics")
    contexts = compared(target, system, positions)
    assert describe(contexts[0]).forces[1].detail.endswith("for the pairs of 44 particles")
    start = np.array([results(context)[0] for context in contexts])
    for charges, sterics in [(0.5, 0.9), (0, 0.9), (0, 0.4), (0, 0), (1, 0.8)]:
        set_parameters(contexts, charges=charges, sterics=sterics)
        found, expected = [results(context)[0] for context in contexts] - start
        assert found == pytest.approx(expected, abs=0.005)
        assert derivatives(contexts[0]) == pytest.approx(derivatives(contexts[1]), rel=1e-4)
        assert_agree(*contexts)
        if sterics > 0:
            assert_agree(*contexts, {1})
    statistics = describe(contexts[0]).statistics
    assert (statistics.steps, statistics.searches) == (17, 1)


@pytest.mark.parametrize("method", ["NoCutoff", "CutoffNonPeriodic", "CutoffPeriodic"])
@pytest.mark.parametrize("box", [CUBE, SKEWED], ids=["cube", "skewed"])
def test_methods_and_molecules_outside_the_box(target, method, box):
    system, force, positions = with_groups(BEUTLER, method=getattr(NonbondedForce, method), box=box)
    force.addInteractionGroup(range(200, 210), range(300))
    if method == "CutoffPeriodic":
        positions += np.random.default_rng(2).integers(-2, 3, (125, 3)).repeat(4, axis=0) @ box
    assert_agree(*compared(target, system, positions), {1})


def test_a_vanishing_particle_may_overlap_another(target):
    system, _, positions = with_groups(BEUTLER)
    positions[201] = positions[1] + 0.01
    contexts = [target.context(replaced(system), positions), REFERENCE.context(system, positions)]
    set_parameters(contexts, charges=0, sterics=0.3)
    assert_agree(*contexts, {1})
    assert_agree(*contexts)


@pytest.mark.parametrize("computed", [False, True])
def test_a_soft_core_without_groups_leaves_the_other_pairs_to_the_engine(target, computed):
    system, standard, positions = chains()
    remove_lj(standard)
    presence = "own1*own2" if computed else "select(soft1 + soft2, sterics, 1)"
    expression = f"4*e*p*x*(x - 1); x = 1/(0.5*(1 - p) + (r/s)^6); p = {presence}" + MIXED
    soft = [atom in LIGAND for atom in range(500)]
    force = add_custom(system, expression, SIZES | {"soft": soft}, sterics=1)
    if computed:
        force.addComputedValue("own", "1 + soft*(sterics - 1)")
    force.setUseLongRangeCorrection(True)
    contexts = compared(target, system, positions)
    assert describe(contexts[0]).forces[1].detail.startswith("as LJ and its own expression")
    set_parameters(contexts, sterics=0.4)
    assert_agree(*contexts)
    assert describe(contexts[0]).statistics.searches == 1


@pytest.mark.parametrize(("spacing", "form"), [(100, "pairs of 5 particles"), (5, "1 table")])
def test_ions_with_an_inverse_fourth_power(target, spacing, form):
    system, _, positions = chains()
    kinds = {"kind": [1] + [0] * (spacing - 1)}
    force = add_custom(system, "-c4(kind1, kind2)/r^4", kinds)
    force.addTabulatedFunction("c4", openmm.Discrete2DFunction(2, 2, [0, 0.1, 0.1, 0]))
    force.setForceGroup(1)
    force.setUseLongRangeCorrection(True)
    contexts = compared(target, system, positions)
    assert describe(contexts[0]).forces[1].detail.endswith(form)
    assert_agree(*contexts, {1})
    # The ions change places, and then become too many for the expression.
    for chosen in (range(3, 500, 100), range(0, 500, 3)):
        for context in contexts:
            own = context.getSystem().getForce(1)
            own.getTabulatedFunction(0).setFunctionParameters(2, 2, [0, 0.2, 0.2, len(chosen) / 99])
            for atom in range(500):
                own.setParticleParameters(atom, [atom in chosen])
            own.updateParametersInContext(context)
        assert_agree(*contexts, {1})
        assert_agree(*contexts)


def test_derivatives_of_several_forces_and_groups(target):
    system, force, positions = with_groups(f"scale*{BEUTLER}")
    force.addGlobalParameter("scale", 2)
    bond = openmm.CustomBondForce("other*r")
    bond.addGlobalParameter("other", 1)
    bond.addEnergyParameterDerivative("other")
    bond.addBond(0, 1, [])
    system.addForce(bond)
    for name in ("scale", "sterics"):
        force.addEnergyParameterDerivative(name)
    system.addForce(copy.deepcopy(force))
    system.getForce(3).setForceGroup(2)
    contexts = compared(target, system, positions)
    for groups in (-1, {0}, {2}):
        found, expected = (
            dict(
                c.getState(parameterDerivatives=True, groups=groups).getEnergyParameterDerivatives()
            )
            for c in contexts
        )
        assert found == pytest.approx(expected, rel=1e-4)


@pytest.mark.filterwarnings("ignore:nbtwin")
@pytest.mark.parametrize("taken", [True, False])
def test_interaction_groups_find_their_pairs_as_the_particles_move(target, taken):
    system, positions = water()
    count = system.getNumParticles()
    force = add_custom(system, "size*(0.8 - r)^2*(1 + tag1 + tag2)", {"tag": [0]}, size=0.05)
    if not taken:  # Too slight an asymmetry to show in the results.
        force.setParticleParameters(count - 1, [1])
        force.setEnergyFunction("size*(0.8 - r)^2*(1 + 1e-5*tag1)")
    force.addInteractionGroup(range(6), range(6, count))
    force.setForceGroup(1)
    context = target.context(
        replaced(system), positions, openmm.LangevinMiddleIntegrator(400, 5, 0.002)
    )
    assert describe(context).forces[-1].taken == taken
    context.getIntegrator().step(3000 if target.name == "CUDA" else 20)
    assert_agree(context, follow(context, system), {1})
    context.setPositions(np.roll(positions, 300, axis=0))
    assert_agree(context, follow(context, system), {1})


@pytest.mark.parametrize("method", ["NoCutoff", "PME"])
def test_offsets_of_a_few_particles_lj_cost_no_search(target, method):
    system, force, positions = chains(getattr(NonbondedForce, method))
    force.setUseSwitchingFunction(True)
    force.setSwitchingDistance(0.6)
    force.setForceGroup(4)
    for name in ("sigma", "depth"):
        force.addGlobalParameter(name, 0.5)
    for atom in LIGAND:
        force.addParticleParameterOffset("sigma", atom, 0.01, 0.05, 0.1)
        force.addParticleParameterOffset("depth", atom, 0, 0, 3)
    contexts = compared(target, system, positions)
    set_parameters(contexts, sigma=1, depth=0.1)
    assert_agree(*contexts, {4})
    assert describe(contexts[0]).statistics.searches == 1
    for context in contexts:
        own = nonbonded(context.getSystem())
        own.setParticleParameters(1, 0.1, 0.35, 4)
        own.setParticleParameterOffset(3, "depth", LIGAND[1], 0, 0.1, 20)
        own.updateParametersInContext(context)
    assert_agree(*contexts)


def test_an_update_leaves_the_interaction_groups_as_they_were(target):
    system, _, positions = with_groups(BEUTLER)
    contexts = compared(target, system, positions)
    for context in contexts:
        own = context.getSystem().getForce(1)
        own.setInteractionGroupParameters(0, range(8), range(8, 500))
        own.setParticleParameters(201, [0.35, 4])
        own.updateParametersInContext(context)
    assert_agree(*contexts, {1})


def test_a_lambda_that_an_integrator_moves_at_every_step(target):
    system, _, positions = with_groups(BEUTLER)
    nonbonded(system).addExceptionParameterOffset("charges", 302, 0.1, 0, 0)
    works = []
    for place, each in [(target, replaced(system)), (REFERENCE, system)]:
        integrator = openmm.CustomIntegrator(0.001)
        integrator.addGlobalVariable("work", 0)
        integrator.addComputeGlobal("work", "work - energy")
        integrator.addComputeGlobal("sterics", "sterics - 0.1")
        integrator.addComputeGlobal("charges", "charges*0.7")
        integrator.addComputeGlobal("work", "work + energy")
        integrator.addComputePerDof("x", "x + 1e-6*f")
        context = place.context(each, positions, integrator)
        integrator.step(5)
        works.append(integrator.getGlobalVariableByName("work"))
        del context
    assert works[0] == pytest.approx(works[1], abs=0.02)
