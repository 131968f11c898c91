// Every feature against the reference backend, and between the backends.
#include <algorithm>
#include <numeric>

#include "engine/comparison.hpp"
#include "features/features.hpp"

namespace nbtwin::test {
namespace {

TEST_P(Features, GiveWhatTheReferenceGives) {
  for (auto [name, scene] : features()) {
    const Results expected = from_reference(scene);
    for (const bool exact : {false, true}) {
      SCOPED_TRACE(name + (exact ? ", exact" : ""));
      scene.settings.exact = exact;
      Engine engine = make_engine(scene);
      EXPECT_TRUE(close({compute_forces(engine, scene)}, {expected.forces}, against_reference));
      EXPECT_TRUE(close(everything(engine, scene), expected, against_reference));
      // No sum is left over from the step before.
      EXPECT_TRUE(close(everything(engine, scene), expected, against_reference));
    }
  }
}

TEST_P(Features, ShortRangeAndMeshComeApart) {
  for (const char* name :
       {"plain", "changing charges", "LJ-PME", "slab", "perturbed LJ-PME", "sites"}) {
    SCOPED_TRACE(name);
    const Scene scene = feature(name);
    Engine engine = make_engine(scene);
    for (const Terms terms : {Terms::mesh, Terms::short_range}) {
      const Results expected = from_reference(scene, terms);
      EXPECT_TRUE(close(everything(engine, scene, terms), expected, against_reference));
      Results alone{expected.forces};
      for (int call = 0; call < 3; ++call) {  // The third is a graph's replay.
        engine.compute(scene.positions, scene.box, {.forces = alone.forces, .terms = terms});
      }
      EXPECT_TRUE(close(alone, {expected.forces}, against_reference));
    }
  }
}

TEST_P(Features, WithoutAMeshItsTermsAreZero) {
  const Scene scene = feature("reaction field");
  Engine engine = make_engine(scene);
  EXPECT_TRUE(close(everything(engine, scene, Terms::mesh), from_reference(scene, Terms::mesh), 0));
}

TEST_P(Features, HaveTheSameBitsAtEveryStageInExactMode) {
  for (auto [name, scene] : features()) {
    SCOPED_TRACE(name);
    scene.settings.exact = true;
    scene.settings.threads = 3;
    verify::EngineComparison comparison(
        scene.system, scene.settings, {{{BackendKind::cpu}, {GetParam().backend, GetParam().simd}}},
        scene.positions, scene.box);
    Random random(1);
    for (const bool whole : {false, false, true}) {
      const auto found =
          comparison.step(scene.positions, scene.box,
                          {.whole = whole, .atom_values = scene.system.perturbed_atoms.empty()});
      ASSERT_FALSE(found) << verify::describe(found->stage, found->difference);
      if (whole) break;
      for (Vec3& x : scene.positions) x = x + random.vector(-0.004, 0.004);
    }
    Engine engine = make_engine(scene);
    scene.settings.threads = 1;
    Engine alone = make_engine(scene);
    EXPECT_TRUE(close(everything(engine, scene), everything(alone, scene), 0));
  }
}

TEST_P(Features, PassTheChecksOfARunningEngine) {
  for (auto [name, scene] : features()) {
    SCOPED_TRACE(name);
    scene.settings.debug = {
        .checks = name.size() % 2 == 0, .check_every = 1, .capture = "/dev/null"};
    Engine engine = make_engine(scene);
    std::ignore = everything(engine, scene);
    if (scene.system.charge_limit > 0) {
      std::ranges::reverse(scene.system.charges);
      engine.set_charges(scene.system.charges);
    }
    engine.set_lambdas({0.9, 0.1});
    EXPECT_NO_THROW(std::ignore = everything(engine, scene, Terms::short_range));
    std::vector<Vec3> forces(scene.positions.size(), {100, 0, 0});
    EXPECT_NO_THROW(
        engine.compute(scene.positions, scene.box, {.forces = forces, .add_forces = true}));
  }
}

TEST_P(Features, AtomsAndGroupsAddUpToTheTotals) {
  const Scene scene = feature("LJ-PME");
  Engine engine = make_engine(scene);
  const Results r = everything(engine, scene);
  // The self terms, which the others cancel, are some ten thousand kJ/mol.
  constexpr double rounding = 1e4 * 1e-6;
  EXPECT_NEAR(std::accumulate(r.atom_energies.begin(), r.atom_energies.end(), 0.0),
              r.energies.total(), rounding);
  for (int k = 0; k < 9; ++k) {
    double element = 0;
    for (const Virial& own : r.atom_virials) element += own[k / 3][k % 3];
    EXPECT_NEAR(element, r.virial[k / 3][k % 3], rounding);
  }
  double sum =
      r.energies.coulomb_reciprocal + r.energies.lj_reciprocal + r.energies.dispersion_correction;
  for (int g = 0; g < 4; ++g) {
    for (int h = g; h < 4; ++h) {
      const GroupEnergies& e = r.groups[4 * g + h];
      sum += e.lj_short + e.lj_14 + e.coulomb_short + e.coulomb_14;
    }
  }
  EXPECT_NEAR(sum, r.energies.total(), rounding);
}

}  // namespace
}  // namespace nbtwin::test
