// Exact mode gives the same bits on every fast backend, and they are the right ones.
#include "conformance/suite.hpp"
#include "support/flight.hpp"

namespace nbtwin::test {
namespace {

Scene exact_fluid(Fluid fluid) {
  fluid.settings.exact = true;
  return make_fluid(fluid);
}

class Exact : public TargetTest {
 protected:
  /// At each frame, the target with several thread counts gives the bits of SSE2 on one thread.
  /// Every other step is for forces alone. Returns the statistics that they all share.
  static EngineStatistics expect_same_bits(const std::vector<Scene>& frames) {
    Engine narrowest = narrowest_engine(frames.front());
    std::vector<Engine> engines;
    for (const int threads : {1, 2, 5}) {
      Scene scene = frames.front();
      scene.settings.threads = threads;
      engines.push_back(make_engine(scene));
    }
    bool same = true;
    for (std::size_t k = 0; k < frames.size() && same; ++k) {
      const auto step = [&](Engine& engine) {
        return k % 2 == 0 ? compute(engine, frames[k]) : Result{compute_forces(engine, frames[k])};
      };
      const Result expected = step(narrowest);
      for (Engine& engine : engines) {
        const testing::AssertionResult verdict = identical(step(engine), expected);
        EXPECT_TRUE(verdict) << "step " << k << " on " << engine.info().device;
        same = same && verdict;
      }
    }
    const EngineStatistics statistics = narrowest.statistics();
    for (const Engine& engine : engines) {
      EXPECT_EQ(engine.settings().coulomb, narrowest.settings().coulomb);
      EXPECT_EQ(engine.statistics().searches, statistics.searches);
      EXPECT_EQ(engine.statistics().prunes, statistics.prunes);
      EXPECT_EQ(engine.statistics().listed_pairs, statistics.listed_pairs);
    }
    return statistics;
  }

  /// In a box that shrinks and shears, with buffers so thin that both lists are renewed and reused.
  static void expect_same_and_right_in_flight(const Fluid& fluid) {
    constexpr int steps = 16;
    Scene scene = exact_fluid(fluid);
    scene.settings.list.inner_buffer = 0.03;
    scene.settings.list.outer_buffer = 0.08;
    Flight flight(scene, 0.006);
    std::vector<Scene> frames{scene};
    while (frames.size() < steps) {
      Box box = scene.box;
      box.vectors[2][2] *= 0.9995;
      if (box.vectors[1][0] != 0) box.vectors[1][0] += 0.001;
      scene = in_box(scene, box);
      flight.advance(scene);
      frames.push_back(scene);
    }
    const EngineStatistics statistics = expect_same_bits(frames);
    EXPECT_GT(statistics.searches, 1);
    EXPECT_GT(statistics.prunes, statistics.searches);
    EXPECT_LT(statistics.prunes, steps);
    EXPECT_TRUE(gives(scene, oracle(scene)));
  }
};

INSTANTIATE_TEST_SUITE_P(Conformance, Exact, testing::ValuesIn(fast_targets()), target_name);

TEST_P(Exact, EveryMethodWithEveryModifier) {
  for (const CoulombMethod method : all_methods) {
    for (const LjModifier modifier : all_modifiers) {
      SCOPED_TRACE(testing::Message() << "method " << static_cast<int>(method) << ", modifier "
                                      << static_cast<int>(modifier));
      Settings settings = settings_with(method, 0.9);
      settings.coulomb.pme.grid = {20, 20, 24};
      settings.lj.modifier = modifier;
      settings.lj.switch_from = 0.7;
      expect_same_and_right_in_flight({.settings = applicable(settings), .atoms = 150});
    }
  }
}

TEST_P(Exact, EveryOrderOnOddGridsInATriclinicBox) {
  for (const int order : {4, 5, 6}) {
    for (const std::array<int, 3>& grid : {std::array{21, 25, 27}, {22, 26, 15}, {32, 18, 28}}) {
      SCOPED_TRACE(testing::Message() << "order " << order << ", " << testing::PrintToString(grid));
      Settings settings = settings_with(CoulombMethod::pme, 0.9);
      settings.coulomb.pme = {.order = order, .grid = grid};
      settings.lj = {.cutoff = 0.8,
                     .dispersion_correction = DispersionCorrection::energy_and_pressure};
      expect_same_and_right_in_flight(
          {.box = triclinic_box, .settings = settings, .atoms = 150, .net_charge = 2});
    }
  }
}

TEST_P(Exact, ReactionFieldUnderADriftTolerance) {
  Settings settings = settings_with(CoulombMethod::reaction_field, 0.9);
  settings.coulomb.epsilon_rf = 62;
  settings.list = {.drift_tolerance = 0.005, .time_step = 0.002};
  expect_same_and_right_in_flight({.box = triclinic_box, .settings = settings});
}

// Enough atoms for every thread, and for many blocks of every kernel.
TEST_P(Exact, ALargeSystem) {
  Settings settings = settings_with(CoulombMethod::pme, 0.9);
  settings.coulomb.pme.grid = {20, 21, 18};
  settings.list = {.inner_buffer = 0.02, .outer_buffer = 0.06};
  std::vector frames{tiled(exact_fluid({.box = triclinic_box, .settings = settings}), {3, 3, 3})};
  Random random(3);
  while (frames.size() < 9) {
    frames.push_back(frames.back());
    for (Vec3& x : frames.back().positions) x = x + 0.006 * random.direction();
  }
  EXPECT_GT(expect_same_bits(frames).searches, 1);
}

TEST_P(Exact, AGasThatCondenses) {
  std::vector frames{expanded_drop(8), expanded_drop(3), expanded_drop(1), expanded_drop(8)};
  frames.front().settings.exact = true;
  EXPECT_EQ(expect_same_bits(frames).searches, 4);
}

TEST_P(Exact, TuningMakesOneChoice) {
  const Scene scene = exact_fluid({.settings = {.tune = true, .force_error = 2e-4}});
  expect_same_bits({scene, scene});
}

TEST_P(Exact, AForcePastTheRangeNamesTheAtoms) {
  Scene scene = empty_scene(Box::rectangular(4, 4, 4), settings_with(CoulombMethod::cutoff));
  scene.settings.exact = true;
  scene.add_atom({3, 3, 3}, 0, 1);
  scene.add_atom({1, 1, 1}, 0, 0);
  scene.add_atom({1, 1.125, 1}, 0, 0);
  Engine engine = make_engine(scene);
  for (const double distance : {0.09, 0.03, 1e-3, 0.0}) {
    SCOPED_TRACE(distance);
    Scene overlap = scene;
    overlap.positions[2][1] = 1 + distance;
    EXPECT_TRUE(refuses([&] { (void)compute(engine, overlap); }, {"atom 1", "atom 2", "overlap"}));
    EXPECT_TRUE(refuses([&] { (void)compute_forces(engine, overlap); }, {"atom 1", "atom 2"}));
    EXPECT_TRUE(gives(engine, scene, oracle(scene)));
  }
}

TEST_P(Exact, AGridWithALargePrimeFactorIsRefused) {
  Scene scene = exact_fluid({.atoms = 50});
  scene.settings.coulomb.pme.grid = {20, 34, 20};
  EXPECT_TRUE(refuses([&] { (void)run(scene); }, {"exact mode", "20 x 34 x 20"}));
  scene.settings.exact = false;
  EXPECT_TRUE(gives(scene, oracle(scene)));
}

}  // namespace
}  // namespace nbtwin::test
