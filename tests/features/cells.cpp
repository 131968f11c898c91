// Cells of any orientation, periodicity and size.
#include "features/batch.hpp"
#include "features/mixtures.hpp"
#include "nbtwin/nearby.hpp"
#include "support/geometry.hpp"

namespace nbtwin::test {
namespace {

class Cells : public TargetTest {
 protected:
  static testing::AssertionResult is_as_on_the_reference(const Scene& scene) {
    Engine engine = make_engine(scene);
    return close(everything(engine, scene), from_reference(scene), against_reference);
  }
};
INSTANTIATE_TEST_SUITE_P(Features, Cells, testing::ValuesIn(fast_targets()), target_name);

/// In the mirror that has this normal.
Scene mirrored(Scene scene, const Vec3& normal) {
  const auto reflect = [&](Vec3& v) { v = v - 2 * dot(v, normal) * normal; };
  std::ranges::for_each(scene.positions, reflect);
  std::ranges::for_each(scene.box.vectors, reflect);
  return scene;
}

/// Forces that end smoothly, since in a lattice many pairs are at one distance.
Settings smooth_settings() {
  Settings settings;
  settings.coulomb.pme = {.tolerance = 1e-7, .order = 6, .spacing = 0.04};
  settings.lj = {1, LjModifier::force_switch, 0.8};
  return settings;
}

TEST_P(Cells, AnyOrientationAndHandedness) {
  Random random(3);
  for (auto [name, scene] : features()) {
    for (int n = random.integer(1, 2); n > 0; --n) scene = mirrored(scene, random.direction());
    EXPECT_TRUE(is_as_on_the_reference(scene)) << name;
  }
}

TEST_P(Cells, AnyDirectionsMayBePeriodic) {
  Random random(4);
  for (unsigned open = 1; open < 8; ++open) {
    for (const CoulombMethod method : {CoulombMethod::reaction_field, CoulombMethod::pme}) {
      if (method == CoulombMethod::pme && std::popcount(open) > 1) continue;
      Scene scene = make_fluid({.box = Box::rectangular(1.3, 2.1, 1.6), .atoms = 60});
      scene.settings = smooth_settings();
      scene.settings.coulomb.method = method;
      scene.settings = applicable(scene.settings);
      for (unsigned axis = 0; axis < 3; ++axis) {
        if ((open >> axis & 1U) != 0) scene.box.vectors[axis] = {};
      }
      EXPECT_TRUE(is_as_on_the_reference(mirrored(scene, random.direction()))) << "open " << open;
    }
  }
}

TEST_P(Cells, ACutoffMaySpanManyCellsWithEveryFeature) {
  for (const unsigned options :
       {0U, with_groups | with_changing_charges | with_lj_pme, +with_perturbation,
        with_sites | with_potentials, with_surface | in_exact_mode}) {
    Scene scene = make_fluid({.box = {{{{0.9, 0, 0}, {0.2, 0.7, 0}, {-0.3, 0.1, 1.4}}}},
                              .settings = smooth_settings(),
                              .atoms = 16,
                              .longest_chain = 3,
                              .net_charge = 1,
                              .seed = 1 + options});
    if ((options & with_lj_pme) != 0) scene.settings.lj = {};
    EXPECT_TRUE(is_as_on_the_reference(mixed(scene, options, 1))) << "options " << options;
  }
}

// Wigner's energy of a charge in its background, on a simple cubic lattice.
TEST_P(Cells, OneChargeInACubeOfAnySize) {
  Scene scene = empty_scene({}, smooth_settings());
  scene.add_atom({0.01, 7, -3}, 1, 1);
  Engine engine = make_engine(scene);
  for (const double edge : {3.0, 0.05, 0.31, 1.0, 0.05}) {
    scene.box = Box::rectangular(edge, edge, edge);
    const double expected = -2.837297479 / 2 * coulomb_constant / edge;
    // The pairs and the background each have this size, and cancel.
    const double cancelled = coulomb_constant / (9 * edge * edge * edge);
    EXPECT_NEAR(compute(engine, scene).energies.total(), expected,
                2e-5 * -expected + 3e-5 * cancelled)
        << edge;
  }
}

TEST_P(Cells, AShrinkingBoxPassesEveryReachOfTheLists) {
  const Scene first = make_fluid({.box = Box::rectangular(2.3, 2.4, 2.5),
                                  .settings = smooth_settings(),
                                  .atoms = 6,
                                  .types = 3,
                                  .longest_chain = 1});
  Scene charges = first;
  std::ranges::fill(charges.system.lj_table, LjPair{});
  Engine engine = make_engine(charges);
  for (const double scale : {1.0, 0.85, 0.84, 0.5, 0.47, 0.46, 0.3, 0.29, 1.0}) {
    const Scene scene = in_box(charges, Box::rectangular(2.3 * scale, 2.4 * scale, 2.5 * scale));
    EXPECT_TRUE(close(everything(engine, scene), from_reference(scene), against_reference))
        << scale;
  }
}

TEST(Nearby, APairThatCrossesTheCutoffAddsNoJump) {
  Scene scene = empty_scene(Box::rectangular(4, 4, 4), settings_with(CoulombMethod::cutoff));
  scene.add_atom({0, 0, 0}, 1, 1);
  scene.add_atom({1 - 1e-8, 0, 0}, 1, 1);
  const auto force_at = [&](double h) {
    std::vector<Vec3> positions = scene.positions;
    std::vector<Vec3> forces(2);
    positions[1][0] += h;
    compute_nearby(scene.system, scene.settings, scene.positions, scene.box, positions, scene.box,
                   {forces});
    return forces[1][0];
  };
  EXPECT_NEAR((force_at(1e-6) - force_at(-1e-6)) / 2e-6, -2 * coulomb_constant, 1e-3);
  scene.positions[1][0] = 1 + 1e-8;
  EXPECT_EQ(force_at(-1e-6), 0);
}

}  // namespace
}  // namespace nbtwin::test
