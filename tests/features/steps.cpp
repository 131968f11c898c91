// What may change from step to step.
#include <algorithm>

#include "features/features.hpp"
#include "features/mixtures.hpp"

namespace nbtwin::test {
namespace {

TEST_P(Features, ChargesChangeWithoutANewList) {
  Scene scene = feature("surface");
  std::ranges::fill(scene.system.charges, 0);
  Engine engine = make_engine(scene);
  Random random(3);
  for (int step = 0; step < 4; ++step) {
    for (double& q : scene.system.charges)
      q = random.integer(0, 3) == 0 ? 0 : random.integer(-8, 8) / 8.0;
    const std::vector<float> single(scene.system.charges.begin(), scene.system.charges.end());
    engine.set_charges(step % 2 == 0 ? Charges(scene.system.charges)
                                     : Charges(single.data(), single.size()));
    EXPECT_TRUE(close(everything(engine, scene), from_reference(scene), against_reference));
  }
  EXPECT_EQ(engine.statistics().searches, 1);
  EXPECT_EQ(engine.statistics().prunes, 1);

  for (Vec3& x : scene.positions) x = x + Vec3{0.5, 0, 0};
  EXPECT_TRUE(close(everything(engine, scene), from_reference(scene), against_reference));
  EXPECT_EQ(engine.statistics().searches, 2);
}

TEST_P(Features, ParametersChangeWithoutANewEngine) {
  for (const bool exact : {false, true}) {
    Scene scene = feature("plain");
    scene.settings.exact = exact;
    Engine engine = make_engine(scene);
    const auto expect_to_follow = [&](const char* change) {
      engine.set_parameters(scene.system);
      const Results expected = from_reference(scene);
      for (int step = 0; step < 3; ++step) {
        EXPECT_TRUE(close(everything(engine, scene), expected, against_reference)) << change;
      }
    };
    expect_to_follow("before the first step");
    for (LjPair& lj : scene.system.lj_table) lj = {0.5 * lj.c6, 0.25 * lj.c12};
    for (double& charge : scene.system.charges) charge *= 3;
    expect_to_follow("scaled");
    std::ranges::reverse(scene.system.types);
    scene = mixed_potentials(scene);
    expect_to_follow("other types, and tables");
    scene.system.perturbed_atoms = {{3, 0, 0.1}};
    expect_to_follow("perturbed");

    Scene bad = scene;
    bad.system.pair_tables[0].energies[5] = NAN;
    EXPECT_TRUE(refuses([&] { engine.set_parameters(bad.system); }, {"table of types"}));
    bad.add_atom({}, 0, 0);
    EXPECT_TRUE(refuses([&] { engine.set_parameters(bad.system); }, {"301 atoms"}));
    EXPECT_TRUE(close(everything(engine, scene), from_reference(scene), against_reference));
  }
}

TEST_P(Features, LambdasChange) {
  Scene scene = feature("perturbed LJ-PME");
  Engine engine = make_engine(scene);
  for (const Lambdas lambdas : {Lambdas{0, 0}, {1, 1}, {1, 0.25}}) {
    engine.set_lambdas(scene.settings.free_energy.lambdas = lambdas);
    const Results expected = from_reference(scene);
    EXPECT_TRUE(close(everything(engine, scene), expected, against_reference));
    EXPECT_TRUE(close({compute_forces(engine, scene)}, {expected.forces}, against_reference));
    EXPECT_EQ(engine.settings().free_energy.lambdas, lambdas);
  }
}

TEST_P(Features, APerturbedAtomFindsItsPairsWhereverItGoes) {
  Scene scene = make_fluid({.box = Box::rectangular(2.2, 2.2, 9),
                            .settings = settings_with(CoulombMethod::reaction_field)});
  scene.add_atom(scene.positions[0], 0.5, 0);
  scene.system.perturbed_atoms = {{scene.atoms() - 1, 2, 0}};
  scene.settings.free_energy = {
      .lambdas = {0.5, 0.5}, .soft_core_alpha = 0.5, .soft_core_coulomb = true};
  Engine engine = make_engine(scene);
  for (int step = 0; step < 40; ++step) {
    // Steps for the mesh alone renew the lists too.
    if (step % 3 == 0) std::ignore = everything(engine, scene, Terms::mesh);
    ASSERT_TRUE(close(everything(engine, scene), from_reference(scene), against_reference)) << step;
    scene.positions.back()[2] += step % 8 == 7 ? 1.5 : 0.03;
  }
}

TEST_P(Features, AnAbsentAtomMayOverlapAndTheStateWithItIsHuge) {
  Scene scene = empty_scene(Box::rectangular(3, 3, 3), settings_with(CoulombMethod::cutoff));
  scene.add_atom({1, 1, 1}, 0, 0);
  scene.add_atom({1, 1, 1 + 0x1p-7}, 0, 1);
  scene.system.perturbed_atoms = {{1, 0, 0}};
  scene.settings.free_energy.other_states = {{0, 1}};
  Engine engine = make_engine(scene);
  const Results r = everything(engine, scene);
  EXPECT_EQ(r.energies.total(), 0);
  EXPECT_EQ(r.forces[1], (Vec3{0, 0, 0}));
  const double repulsion = scene.system.lj_table[0].c12 * 0x1p84;
  EXPECT_NEAR(r.other_energies[0], repulsion, 1e-5 * repulsion);
}

template <class Real>
void expect_forces_to_be_added(Engine& engine, const Scene& scene) {
  const std::vector<Vec3> forces = compute_forces(engine, scene);
  std::vector<std::array<Real, 4>> rows(forces.size(), {100, -200, 300, 7});
  for (int call = 0; call < 3; ++call) {
    engine.compute(scene.positions, scene.box,
                   {.forces = {rows[0].data(), rows.size(), Memory::host, 4}, .add_forces = true});
  }
  Results added;
  for (const auto [x, y, z, w] : rows) {
    added.forces.push_back((1.0 / 3) * Vec3{x - 100, y + 200, z - 300});
    ASSERT_EQ(w, 7);
  }
  EXPECT_TRUE(close(added, {forces}, 1e-5));
}

TEST_P(Features, ForcesAreAddedToTheCallers) {
  for (const char* name : {"plain", "reaction field", "sites"}) {
    for (const bool exact : {false, true}) {
      Scene scene = feature(name);
      scene.settings.exact = exact;
      Engine engine = make_engine(scene);
      expect_forces_to_be_added<float>(engine, scene);
      expect_forces_to_be_added<double>(engine, scene);
    }
  }
}

TEST_P(Features, WithoutABoxAtomsMayFlyApartAndABoxMayComeLater) {
  Scene scene = empty_scene({}, settings_with(CoulombMethod::reaction_field));
  // Floats hold these positions exactly, even 80 nm from the corner of the atoms.
  for (int k = 0; k < 4; ++k) scene.add_atom({0.3125 * k, -0.25, 0}, k % 2 - 0.5, 0);
  scene.system.pairs = {{0, 3, 0.2, {}}};
  Engine engine = make_engine(scene);
  for (const double x : {0.75, 4.875, 5.125, 11.25, -64.5, 1.125}) {
    scene.positions[3][0] = x;
    EXPECT_TRUE(close(everything(engine, scene), from_reference(scene), against_reference)) << x;
  }
  scene.box = Box::rectangular(2, 2, 2);
  EXPECT_TRUE(close(everything(engine, scene), from_reference(scene), against_reference));
}

TEST_P(Features, WithoutABoxStrayAtomsDoNotSpoilTheOthers) {
  Scene scene = feature("no box");
  scene.add_atom({}, 1, 0);
  scene.add_atom({}, -1, 0);
  Engine engine = make_engine(scene);
  for (const double far : {20, 50, 500, 4900}) {
    scene.positions.end()[-1] = scene.positions[0] + Vec3{-far, far, -far};
    scene.positions.end()[-2] = scene.positions[0] + Vec3{far, -far / 2, -0.9 * far};
    EXPECT_TRUE(close(everything(engine, scene), from_reference(scene), against_reference)) << far;
  }
}

TEST_P(Features, ASystemWithoutAtomsGivesZeros) {
  for (const Box& box : {Box{}, Box::rectangular(3, 3, 3)}) {
    Scene scene =
        empty_scene(box, settings_with(box == Box{} ? CoulombMethod::cutoff : CoulombMethod::pme));
    scene.system.charge_limit = 1;
    scene.system.group_count = 1;
    if (box != Box{}) scene.settings.lj.method = LjMethod::pme;
    Engine engine = make_engine(scene);
    const Results r = everything(engine, scene);
    engine.set_charges(scene.system.charges);
    EXPECT_EQ(r.energies.total(), 0);
    EXPECT_EQ(r.groups[0].lj_short, 0);
  }
}

TEST_P(Features, ConstructedSitesAreWhereTheirForcesAct) {
  Scene scene = feature("sites");
  Engine engine = make_engine(scene);
  engine.construct_sites(scene.positions, scene.box);
  const Results spread = everything(engine, scene);
  for (const VirtualSite& site : scene.system.sites)
    EXPECT_EQ(spread.forces[site.site], (Vec3{0, 0, 0}));
  scene.system.sites.clear();
  EXPECT_TRUE(close({.fields = spread.fields}, {.fields = from_reference(scene).fields},
                    against_reference));
}

TEST_P(Features, AreTimedAsAStage) {
  const Scene scene = feature("perturbed");
  Engine engine = make_engine(scene);
  Results r;
  const std::vector<StageTime> times =
      engine.time_stages(scene.positions, scene.box, every_output(scene, r), 1);
  EXPECT_EQ(std::ranges::count(times, "perturbed", &StageTime::name), 1);
  EXPECT_TRUE(close(r, from_reference(scene), against_reference));
}

}  // namespace
}  // namespace nbtwin::test
