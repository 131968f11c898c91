// Any basis of a lattice is the same box.
#include "conformance/accuracy.hpp"

namespace nbtwin::test {
namespace {

/// Adds `multiple` times one vector to another.
Box sheared(Box box, int row, int multiple, int other) {
  box.vectors[row] = box.vectors[row] + multiple * box.vectors[other];
  return box;
}

/// With excluded and 1-4 pairs between atoms anywhere in the box.
Scene with_far_pairs(Scene scene) {
  for (int i = 0; i + 1 < scene.atoms(); i += 2) {
    scene.system.exclusions.push_back({i, i + 1});
    scene.system.pairs.push_back({i, i + 1, 0.3});
  }
  return scene;
}

TEST_P(EveryBackend, AnyBasisOfALatticeGivesTheSameResults) {
  Scene scene = with_far_pairs(make_fluid({.box = triclinic_box, .atoms = 60, .longest_chain = 1}));
  // Another basis may have another grid, so that must be fine enough not to matter.
  scene.settings.coulomb.pme.order = 6;
  scene.settings.coulomb.pme.spacing = 0.07;
  const Result expected = run(scene);
  Engine engine = make_engine(scene);
  Random random(5);
  for (int trial = 0; trial < 12; ++trial) {
    Scene other = scene;
    for (int n = 0; n < 4; ++n) {
      // The first trials keep the matrix triangular.
      const int row = trial < 6 ? random.integer(1, 2) : random.integer(0, 2);
      const int along = trial < 6 ? random.integer(0, row - 1) : (row + random.integer(1, 2)) % 3;
      other.box = sheared(other.box, row, random.integer(-3, 3), along);
    }
    if (trial % 3 == 2) other.box.vectors[1] = -1 * other.box.vectors[1];
    EXPECT_TRUE(gives(engine, other, expected)) << trial;
    EXPECT_NEAR(other.box.volume(), scene.box.volume(), 1e-8);
  }
}

// Its shortest vectors are b and a - 3b, which no triangular basis has.
TEST_P(FastBackend, FarPairsTakeTheNearestImageInALongFlatBox) {
  const Box box{{{{19, 0, 0}, {6.1, 1.1, 0}, {-7.3, 0.4, 1.2}}}};
  const Scene scene =
      with_far_pairs(make_fluid({.box = box,
                                 .settings = settings_with(CoulombMethod::reaction_field, 0.4),
                                 .atoms = 200,
                                 .longest_chain = 1}));
  EXPECT_TRUE(gives(scene, oracle(scene)));
}

TEST_P(EveryBackend, ABasisThatCannotBeTakenIsRefusedWithTheCause) {
  Scene scene = make_fluid({.atoms = 10});
  const auto refuses_box = [&](const Box& box, const std::string& word) {
    scene.box = box;
    return refuses([&] { (void)run(scene); }, {word});
  };
  EXPECT_TRUE(refuses_box({{{{3, 0, 3}, {0, 3, 0}, {3, 3, 3}}}}, "singular"));
  scene.settings.coulomb.pme.grid = {72, 240, 24};
  EXPECT_TRUE(refuses_box({{{{0, 0, 9}, {30, 3, 0}, {3, 0, 0}}}}, "coulomb.pme.grid"));
}

TEST_P(EveryBackend, ASiteWithoutADirectionIsRefused) {
  Scene scene =
      empty_scene(Box::rectangular(3, 3, 3), settings_with(CoulombMethod::reaction_field));
  scene.add_atom({0, 0, 0}, 1, 1);
  for (const double along : {0.0, 0.1, 0.2, 0.3}) {
    scene.add_atom(Vec3{1, 1, 1} + along * Vec3{0.6, 0.7, 0.3}, 0, 1);
  }
  scene.add_atom({1.5, 1, 1.3}, -1, 1);
  Scene bent = scene;
  bent.positions[2][0] += 0.03;
  bent.positions[3][1] += 0.05;
  for (const VirtualSite& site : {VirtualSite{0, SiteKind::three_fad, {1, 2, 3}, {0.1, 0.1}},
                                  {0, SiteKind::three_fd, {2, 1, 3}, {0.5, 0.1}},
                                  {0, SiteKind::four_fd, {2, 1, 3, 4}, {0.2, 0.2, 0.1}},
                                  {0, SiteKind::four_fdn, {1, 2, 3, 4}, {1, 1, 0.1}}}) {
    SCOPED_TRACE(static_cast<int>(site.kind));
    scene.system.sites = bent.system.sites = {site};
    Engine engine = make_engine(scene);
    EXPECT_TRUE(refuses([&] { (void)compute(engine, scene); }, {"atom 0", "no direction"}));
    EXPECT_TRUE(refuses([&] { engine.construct_sites(scene.positions, scene.box); },
                        {"atom 0", "no direction"}));
    EXPECT_TRUE(gives(engine, bent, run(bent)));
  }
}

}  // namespace
}  // namespace nbtwin::test
