// Tuned PME settings keep their accuracy, measured against the reference backend's Ewald sum.
#include <utility>

#include "conformance/accuracy.hpp"
#include "plan/step_cost.hpp"

namespace nbtwin::test {
namespace {

class Tuning : public TargetTest {};

INSTANTIATE_TEST_SUITE_P(Conformance, Tuning, testing::ValuesIn(fast_targets()), target_name);

TEST_P(Tuning, MeetsTheTargetAndLeavesLjAlone) {
  Settings twin_range = settings_with(CoulombMethod::pme, 1);
  twin_range.lj = {.cutoff = 0.8, .modifier = LjModifier::force_switch, .switch_from = 0.6};
  for (const Fluid& fluid :
       {Fluid{}, Fluid{.box = triclinic_box, .settings = twin_range, .net_charge = 3}}) {
    const Scene scene = make_fluid(fluid);
    const std::vector<Vec3> converged = converged_forces(scene);
    for (const double target : {2e-3, 3e-4, 5e-5}) {
      SCOPED_TRACE(target);
      Engine engine = make_engine(tuned(scene, target));
      const double error = force_error(engine, scene, converged);
      EXPECT_LE(error, target);
      if (target > 1e-3) {
        EXPECT_GT(error, target / 10) << "accuracy was not traded for speed";
      }
      EXPECT_EQ(engine.settings().lj, scene.settings.lj);
      EXPECT_EQ(engine.settings().coulomb.pme.splitting, Splitting::prolate);
    }
  }
}

TEST_P(Tuning, IsAsAccurateAsTheGivenSettings) {
  Scene scene =
      make_fluid({.box = triclinic_box, .settings = settings_with(CoulombMethod::pme, 0.9)});
  const std::vector<Vec3> converged = converged_forces(scene);
  // The second has a mesh far finer than its tolerance needs.
  for (const PmeSettings& pme : {PmeSettings{}, {.tolerance = 1e-3, .order = 6, .spacing = 0.04}}) {
    scene.settings.coulomb.pme = pme;
    Engine given = make_engine(scene);
    Engine engine = make_engine(tuned(scene));
    EXPECT_LE(force_error(engine, scene, converged),
              force_error(given, scene, converged) + tolerance(scene));
    if (pme != PmeSettings{}) {
      EXPECT_LT(engine.settings().coulomb.pme.grid[0], given.settings().coulomb.pme.grid[0]);
    }
  }
}

TEST_P(Tuning, KeepsTheEnergyAndThePressureAsClose) {
  Scene scene =
      tiled(make_fluid({.settings = {.coulomb = {.pme = {.grid = {21, 21, 24}}}}}), {2, 2, 1});
  const Result given = run(scene);
  const Result chosen = run(tuned(scene));
  scene.settings.coulomb.pme = {.tolerance = 1e-8, .order = 6, .spacing = 0.04};
  const Result converged = run(scene);
  const auto trace = [](const Result& r) {
    return r.virial[0][0] + r.virial[1][1] + r.virial[2][2];
  };
  // Each may also be off by what the force error would do over so many nm, on each atom.
  double error2 = 0;
  for (int k = 0; k < scene.atoms(); ++k)
    error2 += std::pow(norm(given.forces[k] - converged.forces[k]), 2);
  const double work = std::sqrt(error2 * scene.atoms());
  EXPECT_LE(std::abs(chosen.energies.total() - converged.energies.total()),
            std::max(std::abs(given.energies.total() - converged.energies.total()), 1e-3 * work));
  EXPECT_LE(std::abs(trace(chosen) - trace(converged)),
            std::max(std::abs(trace(given) - trace(converged)), 4e-3 * work));
}

TEST(StepCost, FollowsThePotentialsAndTheCard) {
  const auto cost_of = [](const Scene& scene, const Rates& rates, double cutoff) {
    const Topology topology(scene.system, scene.settings);
    const CoulombSettings coulomb{.cutoff = cutoff,
                                  .pme = {.tolerance = 2e-4, .splitting = Splitting::prolate}};
    return StepCost(rates, topology, scene.settings, scene.atoms() / 100.0, 1).of_pairs(coulomb);
  };
  Scene water = make_fluid({.atoms = 300});
  for (int atom = 0; atom < water.atoms(); ++atom) water.system.types[atom] = atom % 3 == 0 ? 0 : 2;
  Scene charmm = water;
  charmm.system.types.assign(charmm.atoms(), 0);
  charmm.settings.lj = {.modifier = LjModifier::force_switch, .switch_from = 0.8};
  const Rates h100 = exact_mode_rates();
  // With LJ on every atom, a shorter Coulomb cut-off saves less.
  EXPECT_GT(cost_of(charmm, h100, 1), 1.3 * cost_of(water, h100, 1));
  EXPECT_GT(cost_of(charmm, h100, 0.7) / cost_of(charmm, h100, 1),
            1.15 * cost_of(water, h100, 0.7) / cost_of(water, h100, 1));
  EXPECT_GT(cost_of(water, rates_of_card(108 * 64, 1410, false), 1), 3 * cost_of(water, h100, 1));
}

TEST_P(Tuning, TheEnginesSettingsRepeatItsChoice) {
  Scene scene = tuned(make_fluid({.settings = {.exact = true}}), 2e-3);
  Engine engine = make_engine(scene);
  const Result first = compute(engine, scene);
  const Settings chosen = engine.settings();
  EXPECT_FALSE(chosen.tune);
  EXPECT_NE(chosen.coulomb.pme.tolerance, scene.settings.coulomb.pme.tolerance);

  Engine again(scene.system, chosen);
  EXPECT_TRUE(identical(compute(again, scene), first));
  EXPECT_EQ(again.settings(), chosen);
}

// Its forces vanish by symmetry on any mesh, so the first step says nothing about the later ones.
TEST_P(Tuning, APerfectLatticeKeepsItsAccuracyOnceItMoves) {
  constexpr int edge = 8;
  constexpr double spacing = 0.282;
  Scene lattice = empty_scene(Box::rectangular(edge * spacing, edge * spacing, edge * spacing),
                              settings_with(CoulombMethod::pme, 0.9));
  for (int n = 0; n < edge * edge * edge; ++n) {
    const std::array site{n % edge, n / edge % edge, n / edge / edge};
    lattice.add_atom({spacing * site[0], spacing * site[1], spacing * site[2]},
                     (site[0] + site[1] + site[2]) % 2 == 0 ? 1 : -1, 1);
  }
  Scene warm = lattice;
  Random random(2);
  for (Vec3& x : warm.positions) x = x + random.vector(-0.04, 0.04);
  const std::vector<Vec3> converged = converged_forces(warm);

  for (const int points : {20, 24}) {  // Ions between grid points, and on them.
    lattice.settings.coulomb.pme.grid = {points, points, points};
    Engine given = make_engine(lattice);
    Engine engine = make_engine(tuned(lattice));
    (void)compute_forces(engine, lattice);
    EXPECT_LE(force_error(engine, warm, converged),
              force_error(given, warm, converged) + tolerance(warm))
        << points << " points";
  }
}

TEST_P(Tuning, OutlivesClashesInTheFirstFrame) {
  const Scene scene = tuned(make_fluid({.types = 2, .longest_chain = 1}), 1e-4);
  const std::vector<Vec3> converged = converged_forces(scene);
  for (const int clashes : {1, 200}) {
    Scene first = scene;
    for (std::size_t n = 0; std::cmp_less(n, clashes); ++n) {
      first.positions[2 * n + 1] = first.positions[2 * n] + Vec3{0.08, 0, 0};
    }
    Engine engine = make_engine(first);
    (void)compute_forces(engine, first);
    EXPECT_LE(force_error(engine, scene, converged), 1e-4) << clashes;
  }
}

TEST_P(Tuning, OutlivesChargesThatAreSwitchedOn) {
  Scene scene = tuned(make_fluid({}), 1e-4);
  scene.system.charge_limit = 1;
  const std::vector<Vec3> converged = converged_forces(scene);
  for (const double share : {0.0, 1e-3, 0.2}) {
    Scene first = scene;
    for (double& charge : first.system.charges) charge *= share;
    Engine engine = make_engine(first);
    for (int step = 0; step < 5; ++step) (void)compute_forces(engine, first);
    engine.set_charges(scene.system.charges);
    EXPECT_LE(force_error(engine, scene, converged), 1e-4) << share;
  }
}

TEST_P(Tuning, OutlivesChargesThatLambdaSwitchesOn) {
  Scene scene = tuned(make_fluid({.atoms = 200, .longest_chain = 1}), 1e-4);
  for (int atom = 0; atom < scene.atoms(); ++atom) {
    double& charge = scene.system.charges[atom];
    scene.system.perturbed_atoms.push_back({atom, scene.system.types[atom], charge});
    charge *= 1e-2;
  }
  Engine engine = make_engine(scene);
  for (int step = 0; step < 5; ++step) (void)compute_forces(engine, scene);
  scene.settings.free_energy.lambdas = {1, 1};
  engine.set_lambdas({1, 1});
  EXPECT_LE(force_error(engine, scene, converged_forces(scene)), 1e-4);
}

TEST_P(Tuning, KeepsItsTargetAsTheBoxGrowsAndTheForcesFall) {
  const Scene scene = tuned(make_fluid({.atoms = 200, .longest_chain = 1}), 2e-4);
  Engine engine = make_engine(scene);
  for (const double factor : {1.0, 1.05, 1.6, 1.0}) {
    const Scene now = grown(scene, factor);
    const double error = force_error(engine, now, converged_forces(now));
    // The estimate of a review is within a fifth of the truth, and the tuner leaves a tenth spare.
    EXPECT_LE(error, 2.2e-4) << factor;
    EXPECT_LE(engine.info().force_error, 2e-4) << factor;
    EXPECT_NEAR(std::log(engine.info().force_error / error), 0, std::log(2)) << factor;
  }
}

TEST_P(Tuning, GivesUpALongerCutOffWhenTheBoxShrinks) {
  Scene scene = make_fluid({.box = Box::rectangular(6, 6, 6), .atoms = 30, .longest_chain = 1});
  scene = tuned(scene, 1e-3);
  Engine engine = make_engine(scene);
  (void)compute_forces(engine, scene);
  ASSERT_GT(engine.settings().coulomb.cutoff, 1.05) << "a gas is quicker with a coarse grid";
  const Scene small = grown(scene, 0.35);
  EXPECT_LE(force_error(engine, small, converged_forces(small)), 1e-3);
}

TEST_P(Tuning, AnUnreachableTargetIsAnError) {
  const Scene scene = make_fluid({.atoms = 100});
  for (const double target : {1e-8, 1e-30}) {
    EXPECT_TRUE(refuses([&] { (void)run(tuned(scene, target)); }, {"force error"})) << target;
  }
}

TEST_P(Tuning, LeavesAloneWhatHasNoMesh) {
  Scene uncharged = make_fluid({.atoms = 100});
  uncharged.system.charges.assign(100, 0);
  for (const Scene& scene :
       {make_fluid({.settings = settings_with(CoulombMethod::reaction_field), .atoms = 100}),
        uncharged}) {
    EXPECT_TRUE(gives(tuned(scene, 1e-3), oracle(scene)));
  }
}

}  // namespace
}  // namespace nbtwin::test
