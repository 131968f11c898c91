#include "engine/comparison.hpp"

#include "support/flight.hpp"
#include "support/targets.hpp"
#include "verify/checksum.hpp"

namespace nbtwin::test {
namespace {

using verify::Divergence;
using verify::EngineComparison;
using verify::Results;

Scene fluid(bool exact) {
  Settings settings = settings_with(CoulombMethod::pme, 0.9);
  settings.exact = exact;
  settings.list = {.inner_buffer = 0.03, .outer_buffer = 0.08};
  return make_fluid({.settings = settings, .atoms = 300});
}

class Compare : public TargetTest {
 protected:
  static EngineComparison against(const verify::Target& first, const Scene& scene) {
    return {scene.system,
            scene.settings,
            {first, {GetParam().backend, GetParam().simd}},
            scene.positions,
            scene.box};
  }
  static EngineComparison against_narrowest(const Scene& scene) {
    return against({BackendKind::cpu, available_simd().front()}, scene);
  }

  /// The step is -1 if there is none.
  static Divergence first_divergence(EngineComparison& comparison, Scene scene, int steps) {
    Flight flight(scene, 0.01);
    for (int step = 0; step < steps; ++step, flight.advance(scene)) {
      if (auto divergence = comparison.step(scene.positions, scene.box)) return *divergence;
    }
    return {-1, Stage::load, {}};
  }
};

INSTANTIATE_TEST_SUITE_P(Verify, Compare, testing::ValuesIn(fast_targets()), target_name);

TEST_P(Compare, HealthyBackendsAgreeAtEveryStage) {
  for (const bool exact : {false, true}) {
    const Scene scene = fluid(exact);
    EngineComparison comparison = against_narrowest(scene);
    const Divergence found = first_divergence(comparison, scene, 12);
    EXPECT_EQ(found.step, -1) << name(found.stage) << ' ' << found.difference.place.text;
    for (int stage = 0; stage < stage_count; ++stage) {
      const verify::StageRecord& record = comparison.records()[stage];
      const bool is_for_features = Stages{Stage::perturbed, Stage::moments}.has(Stage{stage}) ||
                                   Stage{stage} == Stage::corrections;
      EXPECT_EQ(record.runs >= 2, !is_for_features) << stage_names[stage];
      EXPECT_LE(record.error, exact ? 0 : 3e-5);
    }
  }
}

// tests/regression/planted_faults.cpp plants faults in every stage.

TEST_P(Compare, ADroppedEntryIsBlamedOnItsListInFastMode) {
  const Scene scene = fluid(false);
  for (const Stage planted : {Stage::list, Stage::prune}) {
    EngineComparison comparison = against_narrowest(scene);
    std::int32_t atom = no_atom;
    comparison.after_stage = [&](Stage stage, Pipeline& pipeline, Results& /*results*/) {
      if (stage != planted) return;
      Executor& e = pipeline.executor();
      std::int32_t* end =
          &(stage == Stage::list ? e.workspace().outer : e.workspace().inner)[2].end;
      e.write(end, e.read(end) - 1);
      atom = e.read(&e.workspace().anchor[std::size_t{2} * cluster_size].atom);
    };
    const Divergence found = first_divergence(comparison, scene, 1);
    EXPECT_EQ(name(found.stage), name(planted));
    EXPECT_EQ(found.difference.place.atom, atom);
    EXPECT_EQ(found.difference.first - 1, found.difference.second);
  }
}

TEST_P(Compare, TheReferenceJudgesTheResults) {
  const Scene scene = fluid(false);
  EngineComparison comparison = against({BackendKind::reference}, scene);
  comparison.after_stage = [&](Stage /*stage*/, Pipeline& /*pipeline*/, Results& results) {
    if (comparison.steps() == 3) results.forces[17][2] += 50;
  };
  const Divergence found = first_divergence(comparison, scene, 4);
  EXPECT_EQ(found.step, 2);
  EXPECT_EQ(found.difference.place.atom, 17);
}

TEST(Checksum, IsFnv1aOfTheBytesWithOneZero) {
  EXPECT_EQ(verify::Checksum().add(0.0).value(), 0xA8C7F832281A39C5U);
  EXPECT_EQ(verify::Checksum().add(-0.0).value(), 0xA8C7F832281A39C5U);
  EXPECT_NE(verify::Checksum().add(1.0).add(2.0).value(),
            verify::Checksum().add(2.0).add(1.0).value());
}

}  // namespace
}  // namespace nbtwin::test
