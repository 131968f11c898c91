// A few fast atoms renew no strict list, and still lose no pair.
#include <algorithm>

#include "features/features.hpp"
#include "features/mixtures.hpp"
#include "support/geometry.hpp"

namespace nbtwin::test {
namespace {

/// On this grid every image of a position is a float, so two engines agree on each pair's distance.
Vec3 on_grid(Vec3 x) {
  for (double& part : x) part = std::ldexp(std::round(std::ldexp(part, 16)), -16);
  return x;
}

/// A plain cut-off, so that each pair matters however near to that it is.
Scene fluid_in(const Box& box, double coulomb_cutoff, double lj_cutoff) {
  Settings settings = settings_with(CoulombMethod::cutoff, coulomb_cutoff);
  settings.lj.cutoff = lj_cutoff;
  settings.list = {.inner_buffer = 0.05, .outer_buffer = 0.15};
  const Scene tile =
      make_fluid({.box = box, .settings = settings, .atoms = 390, .uncharged_share = 0});
  Scene scene = tiled(tile, {2, 2, 2});
  for (Vec3& x : scene.positions) x = on_grid(x);
  return scene;
}

/// Moves an atom by so much, to where it touches no other.
void hop(Scene& scene, int atom, double length, Random& random) {
  const Images images(scene.box);
  Vec3& x = scene.positions[atom];
  for (int attempt = 0; attempt < 50; ++attempt) {
    const Vec3 next = on_grid(x + length * random.direction());
    if (std::ranges::none_of(scene.positions, [&](const Vec3& y) {
          return &y != &x && images.within(next - y, 0.9 * contact_distance);
        })) {
      x = next;
      return;
    }
  }
}

constexpr Box upright{{{{2.375, 0, 0}, {0, 2.5, 0}, {0, 0, 2.625}}}};
constexpr Box leaning{{{{2.5, 0, 0}, {0.75, 2.5, 0}, {-0.875, 0.75, 2.5}}}};

class Escapes : public TargetTest {
 protected:
  /// Against an engine that has just searched.
  static testing::AssertionResult is_right(Engine& engine, const Scene& scene) {
    Engine fresh = make_engine(scene);
    return close(everything(engine, scene), everything(fresh, scene), 2e-5);
  }

  /// Five atoms hop about while the others tremble. Two of those are bonded, and two more are near.
  static EngineStatistics run_with_hops(Scene scene, int steps, double strain = 0) {
    Engine engine = make_engine(scene);
    Random random(3);
    const auto [first, second] = scene.system.exclusions.front();
    std::vector<int> fast{first, second};
    for (int atom = 8; fast.size() < 5; ++atom) {
      if (fast.size() == 4 || norm(scene.positions[atom] - scene.positions[first]) < 1.1)
        fast.push_back(atom);
    }
    for (int step = 0; step < steps; ++step) {
      EXPECT_TRUE(is_right(engine, scene)) << "step " << step;
      Box box = scene.box;
      for (Vec3& vector : box.vectors) vector = on_grid((1 + strain) * vector);
      scene = in_box(scene, box);
      for (Vec3& x : scene.positions) x = on_grid(x + random.vector(-0.005, 0.005));
      for (const int atom : fast) hop(scene, atom, random.uniform(0.02, 0.2), random);
    }
    return engine.statistics();
  }
};

INSTANTIATE_TEST_SUITE_P(Features, Escapes, testing::ValuesIn(fast_targets()), target_name);

TEST_P(Escapes, OneFastAtomRenewsNoList) {
  Scene scene = fluid_in(upright, 0.9, 0.9);
  Engine engine = make_engine(scene);
  const Vec3 start = scene.positions[77];
  Random random(1);
  for (int step = 0; step < 12; ++step) {
    ASSERT_TRUE(is_right(engine, scene)) << "step " << step;
    scene.positions[77] = start;
    hop(scene, 77, 0.07 * (step + 1), random);
  }
  EXPECT_EQ(engine.statistics().searches, 1);
  EXPECT_EQ(engine.statistics().prunes, 1);

  hop(scene, 77, 2, random);
  EXPECT_TRUE(is_right(engine, scene));
  EXPECT_EQ(engine.statistics().searches, 2) << "that is too far from its cell";
}

TEST_P(Escapes, LoseNoPairWhileTheInnerListIsRenewed) {
  for (const auto& [coulomb, lj] : {std::pair{0.9, 0.8}, {0.7, 0.9}}) {
    const EngineStatistics counts = run_with_hops(fluid_in(leaning, coulomb, lj), 14);
    EXPECT_LE(counts.searches, 2);
    EXPECT_GT(counts.prunes, counts.searches);
  }
}

TEST_P(Escapes, LoseNoPairInAChangingBox) {
  for (const double strain : {-0.003, 0.006})
    EXPECT_LE(run_with_hops(fluid_in(leaning, 0.75, 0.9), 8, strain).searches, 3) << strain;
}

TEST_P(Escapes, LoseNoPairOfAnyFeature) {
  const Scene plain = fluid_in(upright, 0.8, 0.9);
  for (const unsigned options : {with_perturbation | with_groups, with_potentials | in_exact_mode})
    EXPECT_EQ(run_with_hops(mixed(plain, options, 1), 4).searches, 1) << options;
}

TEST_P(Escapes, LoseNoPairInASlabOfVacuum) {
  Scene scene = fluid_in(upright, 0.9, 0.9);
  scene.box.vectors[2][2] = 32;
  EXPECT_EQ(run_with_hops(scene, 6).searches, 1);
}

TEST_P(Escapes, ManyFastAtomsRenewTheLists) {
  Scene scene = fluid_in(upright, 0.9, 0.9);
  Engine engine = make_engine(scene);
  ASSERT_TRUE(is_right(engine, scene));
  Random random(2);
  for (int atom = 0; atom < 40; ++atom) hop(scene, 50 * atom, 0.2, random);
  EXPECT_TRUE(is_right(engine, scene));
  EXPECT_EQ(engine.statistics().searches, 2);
}

TEST_P(Escapes, HaveTheSameBitsEverywhereInExactMode) {
  Scene scene = fluid_in(leaning, 0.75, 0.9);
  scene.settings.exact = true;
  Engine engine = make_engine(scene);
  Engine narrowest = narrowest_engine(scene);
  Random random(4);
  for (int step = 0; step < 4; ++step) {
    ASSERT_TRUE(identical(compute(engine, scene), compute(narrowest, scene))) << "step " << step;
    for (const int atom : {5, 6, 900, 2000}) hop(scene, atom, 0.2, random);
  }
  EXPECT_EQ(engine.statistics().searches, 1);
}

}  // namespace
}  // namespace nbtwin::test
