// Boxes that are mostly empty: the digits of the forces, and the work of the search.
#include <algorithm>

#include "conformance/accuracy.hpp"
#include "engine/access.hpp"
#include "plan/box.hpp"
#include "step/pipeline.hpp"

namespace nbtwin::test {
namespace {

Box cube(double edge) { return Box::rectangular(edge, edge, edge); }

/// Adds `edge`^3 ions with LJ, about 0.3 nm apart.
void add_body(Scene& scene, const Vec3& corner, int edge, Random& random) {
  for (int n = 0; n < edge * edge * edge; ++n) {
    const std::array site{n % edge, n / edge % edge, n / edge / edge};
    scene.add_atom(
        corner + 0.3 * Vec3{1.0 * site[0], 1.0 * site[1], 1.0 * site[2]} + random.vector(0, 0.05),
        (site[0] + site[1] + site[2]) % 2 - 0.5, 0);
  }
}

class WideBoxes : public TargetTest {
 protected:
  static Scene body_at(const Vec3& corner, const Box& box, int edge = 7) {
    Scene scene = empty_scene(box, settings_with(CoulombMethod::reaction_field));
    Random random(3);
    add_body(scene, corner, edge, random);
    return scene;
  }

  /// The clusters that the search looks at, for each cluster.
  static double candidates(const Scene& scene, const Box& sorted_box) {
    Engine engine = make_engine(scene);
    (void)compute_forces(engine, scene);
    auto& pipeline = dynamic_cast<Pipeline&>(EngineAccess::backend(engine));
    Executor& executor = pipeline.executor();
    Workspace w = executor.workspace();
    const State state = executor.read(w.state);
    auto anchors = executor.read(w.anchor, w.slot_capacity);
    auto slice_start = executor.read(w.slice_start.data, w.slice_start.size());
    const auto columns = executor.read(w.column_start, state.grid.columns() + 1);
    const auto cells = executor.read(w.cell_start, state.grid.cells());
    w.anchor = anchors.data();
    w.slice_start.data = slice_start.data();
    const Geometry geometry = make_geometry(pipeline.constants(), checked_upright(sorted_box));
    double sum = 0;
    for (int cluster = 0; cluster < state.cluster_count; ++cluster) {
      const Neighbourhood around =
          neighbourhood_of(w, state.grid, geometry, geometry.images, cluster);
      for (int k = 0; k < around.size(); ++k) {
        const ClusterRange range = around.range(k, columns.data(), cells.data());
        sum += 1 + range.end - range.first;
      }
    }
    return sum / (scene.atoms() / 8.0);
  }
};

INSTANTIATE_TEST_SUITE_P(Conformance, WideBoxes, testing::ValuesIn(fast_targets()), target_name);

TEST_P(WideBoxes, ABodyKeepsItsDigitsAnywhereInTheBox) {
  const std::vector<Vec3> wanted = oracle(body_at({0, 0, 0}, cube(6))).forces;
  const Box leaning{{{{2000, 0, 0}, {700, 1500, 0}, {-300, 500, 1000}}}};
  for (const Box& box : {cube(300), cube(1000), cube(1e4), leaning}) {
    Engine engine = make_engine(body_at({0, 0, 0}, box));
    for (const Vec3& at : {Vec3{0, 0, 0}, {0.5, 0.5, 0.5}, {0.999, 0.3, -7.2}}) {
      const Scene scene = body_at(point_in(box, at) - Vec3{1, 1, 1}, box);
      for (int step = 0; step < 2; ++step) {
        EXPECT_LT(force_error(engine, scene, wanted), 5e-5) << box.vectors[0][0] << ", " << at[0];
      }
    }
    EXPECT_EQ(engine.statistics().searches, 3);
  }
}

TEST_P(WideBoxes, AFewAtomsKeepTheirDigitsBesideAStrayUnderAnyCutOff) {
  Random random(2);
  for (const double cutoff : {1, 1000}) {
    for (int trial = 0; trial < 10; ++trial) {
      Scene scene = empty_scene({}, settings_with(CoulombMethod::cutoff, cutoff));
      const Vec3 x = random.vector(-100, 100);
      scene.add_atom(x, 1, 0);
      scene.add_atom(x + 0.3 * random.direction(), -1, 0);
      scene.add_atom(3000 * random.direction(), 1, 0);
      EXPECT_LT(relative_error(run(scene).forces, oracle(scene).forces), 5e-5) << cutoff;
    }
  }
}

TEST_P(WideBoxes, ABodyKeepsItsDigitsOnAMesh) {
  Scene scene = body_at({700, 0, 0}, Box::rectangular(1000, 2.4, 2.4), 5);
  scene.settings = settings_with(CoulombMethod::pme);
  scene.settings.coulomb.pme.grid = {1000, 8, 8};
  // The same place on the grid, next to the origin.
  Scene near = scene;
  for (Vec3& x : near.positions) x[0] -= 697;
  EXPECT_LT(relative_error(run(scene).forces, run(near).forces), 5e-5);
  Engine engine = make_engine(scene);
  for (int step = 0; step < 2; ++step) {
    EXPECT_LT(force_error(engine, scene, run(near).forces), 5e-5);
  }
}

TEST_P(WideBoxes, BodiesTooFarApartForFloatsAreRefused) {
  for (const Box& box : {cube(3000), Box{}}) {
    Scene scene = body_at({0, 0, 0}, box, 4);
    Scene together = scene;
    Random random(4);
    add_body(scene, {1500, 1400, 1300}, 4, random);
    add_body(together, {3, 0, 0}, 4, random);
    Engine engine = make_engine(scene);
    for (int step = 0; step < 2; ++step) {
      EXPECT_TRUE(refuses([&] { (void)compute_forces(engine, scene); }, {"single precision"}));
    }
    EXPECT_LT(force_error(engine, together, oracle(together).forces), 5e-5);
  }
}

TEST_P(WideBoxes, EvaporatedMoleculesCostTheBodyNothing) {
  Scene scene = body_at({0, 0, 0}, {});
  const std::vector<Vec3> alone = oracle(scene).forces;
  Random random(6);
  for (int molecule = 0; molecule < 20; ++molecule) {
    const Vec3 x = random.vector(-4000, 4000);
    scene.add_atom(x, 0.4, 0);
    scene.add_atom(x + Vec3{0.1, 0, 0}, -0.4, 1);
    scene.system.exclusions.push_back({scene.atoms() - 2, scene.atoms() - 1});
  }
  EXPECT_LT(relative_error(run(scene).forces, alone), 5e-5);
}

TEST_P(WideBoxes, UnevenSystemsLoseNoPair) {
  Random random(8);
  for (int trial = 0; trial < 6; ++trial) {
    const Box box = trial % 2 == 0 ? cube(40) : Box{{{{70, 0, 0}, {20, 30, 0}, {-10, 9, 25}}}};
    Scene scene = empty_scene(box, settings_with(CoulombMethod::cutoff));
    add_body(scene, {-1, -0.5, -0.7}, 8, random);
    for (int body = 0; body < trial; ++body) {
      add_body(scene, point_in(box, random.vector(0.2, 0.8)), 2 + body, random);
    }
    for (int atom = 0; atom < 60 * trial; ++atom) {
      scene.add_atom(point_in(box, random.vector(0, 1)), 1, 1);
    }
    Engine engine = make_engine(scene);
    for (int step = 0; step < 2; ++step) (void)compute_forces(engine, scene);
    std::vector<ListedPair> listed = EngineAccess::backend(engine).listed_pairs();
    std::sort(listed.begin(), listed.end());
    EXPECT_TRUE(std::adjacent_find(listed.begin(), listed.end()) == listed.end()) << trial;
    const std::vector<ListedPair> wanted = pairs_within(scene, 1.05);
    EXPECT_TRUE(std::includes(listed.begin(), listed.end(), wanted.begin(), wanted.end())) << trial;
  }
}

TEST_P(WideBoxes, FarAtomsAddLittleToTheSearch) {
  constexpr int edge = 28;
  const double even = candidates(body_at({0, 0, 0}, cube(0.3 * edge), edge), cube(0.3 * edge));
  Random random(9);
  for (const auto& [length, far] : {std::pair{15'000.0, 3}, {300.0, 300}, {60.0, 3000}}) {
    Scene scene = body_at({20, 20, 20}, cube(length), edge);
    for (int atom = 0; atom < far; ++atom) scene.add_atom(random.vector(0, length), 1, 1);
    EXPECT_LT(candidates(scene, scene.box), 1.5 * even) << length;
  }
  Scene two = body_at({0, 0, 0}, cube(150), edge);
  add_body(two, {40, 50, 60}, edge / 2, random);
  EXPECT_LT(candidates(two, two.box), 1.5 * even);
}

}  // namespace
}  // namespace nbtwin::test
