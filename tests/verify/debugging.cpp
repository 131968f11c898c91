// `DebugSettings`, and what an engine does when its GPU fails.
#include <gmock/gmock.h>

#include "engine/comparison.hpp"
#include "io/scratch.hpp"
#include "support/flight.hpp"
#include "support/targets.hpp"
#include "verify/faulty_processor.hpp"

namespace nbtwin::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;

Scene debugged_fluid(bool exact, const DebugSettings& debug = {}) {
  Settings settings = settings_with(CoulombMethod::pme, 0.9);
  settings.exact = exact;
  settings.debug = debug;
  settings.list = {.inner_buffer = 0.03, .outer_buffer = 0.08};
  return make_fluid({.settings = settings, .atoms = 200});
}

/// The last step's results. Every third step is of forces alone.
Result fly(Engine& engine, Scene scene, int steps) {
  Result result;
  Flight flight(scene, 0.006);
  for (int step = 0; step < steps; ++step, flight.advance(scene)) {
    if (step % 3 == 1) {
      result.forces = compute_forces(engine, scene);
    } else {
      result = compute(engine, scene);
    }
  }
  return result;
}

Error failure_of(Engine& engine, const Scene& scene, int steps) {
  try {
    fly(engine, scene, steps);
  } catch (const Error& error) {
    return error;
  }
  return {ErrorKind::input, "nothing failed"};
}

Mischief skipping(std::int64_t at, Stage skipped) {
  return [=](std::int64_t step, Stage stage, Executor& /*executor*/, const auto& work) {
    if (step != at || stage != skipped) work();
  };
}

Mischief crashing(std::int64_t at, Stage crashed) {
  return [=](std::int64_t step, Stage stage, Executor& /*executor*/, const auto& work) {
    if (step == at && stage == crashed)
      throw Error(ErrorKind::device, "unspecified launch failure", 719);
    work();
  };
}

class Debugging : public TargetTest {};
INSTANTIATE_TEST_SUITE_P(Verify, Debugging, testing::ValuesIn(fast_targets()), target_name);

TEST_P(Debugging, ChecksAndTheTwinPassAndChangeNoBit) {
  const Scratch folder;
  Engine plain = make_engine(debugged_fluid(true));
  const Result expected = fly(plain, debugged_fluid(true), 12);
  ASSERT_GE(plain.statistics().searches, 2);
  ASSERT_LT(plain.statistics().prunes, 12);
  for (const DebugSettings& debug : {DebugSettings{true},
                                     {false, 1, folder / "c"},
                                     {true, 5, folder / "c"},
                                     {false, 0, folder / "c"}}) {
    Engine watched = make_engine(debugged_fluid(true, debug));
    EXPECT_TRUE(identical(fly(watched, debugged_fluid(true), 12), expected));
    Engine fast = make_engine(debugged_fluid(false, debug));
    EXPECT_TRUE(agree(fly(fast, debugged_fluid(false), 12), expected, debugged_fluid(false), 3e-5));
  }
  EXPECT_TRUE(std::filesystem::is_empty(folder.path()));
}

TEST_P(Debugging, TheTwinTakesFloatBuffersAndBadInput) {
  const Scene scene = debugged_fluid(true, {true, 1});
  Engine engine = make_engine(scene);
  std::vector<float> xyzq;
  for (const auto& [x, y, z] : scene.positions)
    xyzq.insert(xyzq.end(), {float(x), float(y), float(z), 0});
  std::vector<float> forces(3 * scene.positions.size());
  const auto step = [&] {
    engine.compute({xyzq.data(), scene.positions.size(), Memory::host, 4}, scene.box,
                   {{forces.data(), scene.positions.size()}});
  };
  const float good = std::exchange(xyzq[8], NAN);
  EXPECT_TRUE(refuses(step, {"atom 2"}));
  xyzq[8] = good;
  step();
  EXPECT_NEAR(forces[0], run(debugged_fluid(true)).forces[0][0], 0.1);
}

TEST(Checks, PoisonShowsAStageThatWritesNothing) {
  for (const Stage stage : {Stage::load, Stage::sort, Stage::list, Stage::prune, Stage::fft,
                            Stage::ifft, Stage::reduce}) {
    const Scene scene = debugged_fluid(false, {true});
    const std::int64_t at = stage >= Stage::sort && stage <= Stage::prune ? 0 : 2;
    Engine engine = faulty_engine(scene, skipping(at, stage));
    const Error error = failure_of(engine, scene, 3);
    EXPECT_EQ(error.kind(), ErrorKind::mismatch) << error.what();
    EXPECT_THAT(error.what(),
                HasSubstr("step " + std::to_string(at) + ", stage " + std::string(name(stage)) +
                          " (some_kernel) on Simulated GPU"));
  }
}

TEST(Checks, AnIndexOutOfRangeIsFoundBeforeItIsFollowed) {
  const Scene scene = debugged_fluid(false, {true});
  Engine engine =
      faulty_engine(scene, [](std::int64_t /*step*/, Stage stage, Executor& e, const auto& work) {
        work();
        const Workspace& w = e.workspace();
        if (stage == Stage::prune)
          w.storage->inner[w.inner[3].entries_at() + 5] = Images().entry(1 << 26, 0);
      });
  EXPECT_THAT(
      failure_of(engine, scene, 1).what(),
      AllOf(HasSubstr("stage prune"), HasSubstr("entry 5 of cluster 3 names slot 67108864")));
}

TEST(Twin, BlamesTheStageCapturesTheStepAndLeavesTheEngineUsable) {
  for (const bool exact : {false, true}) {
    for (const Stage stage : {Stage::load, Stage::pairs, Stage::exclusions, Stage::spread,
                              Stage::solve, Stage::ifft, Stage::gather}) {
      const Scratch folder;
      const Scene scene = debugged_fluid(exact, {false, 4, folder / "step"});
      Engine engine = faulty_engine(scene, skipping(4, stage));
      const Error error = failure_of(engine, scene, 6);
      EXPECT_EQ(error.kind(), ErrorKind::mismatch) << error.what();
      const std::string blame = "stage " + std::string(name(stage)) + ":";
      EXPECT_THAT(error.what(),
                  AllOf(HasSubstr("step 4 "), HasSubstr(blame), HasSubstr(folder / "step")));
      EXPECT_THAT(verify::read_capture(folder / "step").finding, HasSubstr(blame));
      Engine healthy = narrowest_engine(debugged_fluid(exact));
      EXPECT_TRUE(agree(compute(engine, scene), compute(healthy, scene), scene, 3e-5)) << blame;
    }
  }
}

TEST(Twin, ReportsAFaultThatDoesNotRecur) {
  const Scratch folder;
  const Scene scene = debugged_fluid(true, {false, 1, folder / "step"});
  bool once = true;
  Engine engine =
      faulty_engine(scene, [&](std::int64_t step, Stage stage, Executor& e, const auto& work) {
        work();
        if (step == 2 && stage == Stage::gather && std::exchange(once, false))
          e.workspace().sums.word(force_plane, 0, 1) ^= 1;
      });
  EXPECT_THAT(failure_of(engine, scene, 4).what(),
              AllOf(HasSubstr("step 2 "), HasSubstr("did not recur")));
}

TEST(DeviceFault, NamesItsPlaceAndWhatToTryAndIsCaptured) {
  const Scratch folder;
  Scene scene = debugged_fluid(true, {true, 0, folder / "step"});
  Engine engine = faulty_engine(scene, crashing(5, Stage::spread), BackendKind::cuda);
  const Error error = failure_of(engine, scene, 7);
  EXPECT_EQ(error.kind(), ErrorKind::device);
  EXPECT_EQ(error.cuda_code(), 719);
  EXPECT_THAT(error.what(), AllOf(HasSubstr("step 5, stage spread (some_kernel) on Simulated GPU"),
                                  HasSubstr("compute-sanitizer"), HasSubstr("valgrind"),
                                  HasSubstr("nbtwin replay")));

  const verify::Capture capture = verify::read_capture(folder / "step");
  ASSERT_EQ(capture.inputs.size(), 3);
  EXPECT_LT(norm(capture.inputs[0].positions[7] - scene.positions[7]), 1e-6);
  Flight flight(scene, 0.006);
  for (int step = 0; step < 5; ++step) flight.advance(scene);
  EXPECT_EQ(capture.inputs.back().positions, scene.positions);
}

TEST(DeviceFault, WithoutTheChecksItSaysHowToGetTheStage) {
  Engine engine =
      faulty_engine(debugged_fluid(false), crashing(1, Stage::pairs), BackendKind::cuda);
  EXPECT_THAT(failure_of(engine, debugged_fluid(false), 3).what(),
              AllOf(HasSubstr("call 2 "), HasSubstr("NBTWIN_DEBUG=1")));
}

TEST(DeviceFault, AutoRedoesTheStepOnTheCpuAndSaysSo) {
  const Scene scene = debugged_fluid(false);
  Engine healthy = narrowest_engine(scene);
  const Result expected = fly(healthy, scene, 4);
  for (const std::int64_t step : {0, 3}) {
    Engine engine = faulty_engine(scene, crashing(step, Stage::solve));
    EXPECT_TRUE(agree(fly(engine, scene, 4), expected, scene, 3e-5));
    EXPECT_EQ(engine.info().backend, BackendKind::cpu);
    EXPECT_THAT(engine.info().note, HasSubstr("unspecified launch failure"));
  }
}

TEST(Capture, ReplaysTheBitsOfItsStep) {
  Scene scene = debugged_fluid(true);
  const std::array targets{verify::Target{}, verify::Target{}};
  verify::EngineComparison run(scene.system, scene.settings, targets, scene.positions, scene.box);
  Flight flight(scene, 0.006);
  std::size_t longest = 0;
  for (int step = 0; step < 12; ++step, flight.advance(scene)) {
    ASSERT_FALSE(run.step(scene.positions, scene.box));
    const Scratch folder;
    verify::write_capture(
        {"a finding", scene.system, run.engine(0).settings(), run.history().inputs()},
        folder / "c");
    const verify::Capture read = verify::read_capture(folder / "c");
    EXPECT_EQ(read.settings.coulomb, run.engine(0).settings().coulomb);
    EXPECT_EQ(read.settings.list, run.engine(0).settings().list);
    verify::EngineComparison again(read.system, read.settings, targets, read.inputs[0].positions,
                                   scene.box);
    for (const auto& [positions, box, renewal] : read.inputs) {
      ASSERT_FALSE(again.step(positions, box, {.renewal = renewal}));
    }
    EXPECT_EQ(again.results().forces, run.results().forces) << step;
    longest = std::max(longest, read.inputs.size());
  }
  EXPECT_EQ(longest, 3);
}

TEST(Capture, KeepsWhatOnlySomeSystemsHave) {
  const Scratch folder;
  verify::Capture whole{"x", {}, {}, {{{{1, 2, 3}}, {}}}, true, Terms::mesh};
  whole.system = {.pairs = {{0, 1, 0, {}, 0.5, true}},
                  .charge_limit = 2,
                  .perturbed_atoms = {{1, 2, 0.3}},
                  .perturbed_pairs = {{0, 0.1, {2, 3}}},
                  .sites = {{4, SiteKind::three_out, {1, 2, 3}, {5, 6, 7}}},
                  .groups = {0, 2},
                  .group_count = 3,
                  .buckingham_table = {{1, 2, 3}},
                  .pair_tables = {{{0, 1}, {1, 2}, {3, 4}, {5, 6}, 1e-3}}};
  whole.settings.coulomb.pme = {.slab = true, .epsilon_surface = 4};
  whole.settings.lj = {.method = LjMethod::pme, .pme_tolerance = 0.01};
  whole.settings.free_energy = {{0.1, 0.2}, {{0.3, 0.4}},     0.5, 2,  0.6, 0.7,
                                true,       SoftCore::gapsys, 0.8, 0.9};
  const verify::Capture read = verify::read_capture(verify::write_capture(whole, folder / "c"));
  const System& s = read.system;
  EXPECT_EQ(read.settings, whole.settings);
  EXPECT_TRUE(read.atom_values && read.terms == Terms::mesh && s.pairs.at(0).counts_as_short_range);
  EXPECT_EQ((std::array{s.pairs.at(0).charge_scale, s.charge_limit, s.perturbed_atoms.at(0).charge,
                        s.perturbed_pairs.at(0).lj.c12, s.sites.at(0).parameters[2]}),
            (std::array{0.5, 2.0, 0.3, 3.0, 7.0}));
  EXPECT_EQ(s.groups, whole.system.groups);
  EXPECT_EQ(s.group_count, 3);
  EXPECT_EQ(s.buckingham_table, whole.system.buckingham_table);
  EXPECT_EQ(s.pair_tables, whole.system.pair_tables);
}

TEST(Capture, EveryDamagedByteAndEveryCutIsRefused) {
  Scene scene = empty_scene(Box::rectangular(3, 3, 3), {});
  scene.add_atom({1, 1, 1}, 1, 0);
  const Scratch folder;
  verify::write_capture({"x", scene.system, scene.settings, {{scene.positions, scene.box}}},
                        folder / "c");
  const std::string whole = folder.read("c");
  const auto read = [&] { std::ignore = verify::read_capture(folder / "c"); };
  for (std::size_t at = 0; at < whole.size(); ++at) {
    std::string damaged = whole;
    damaged[at] = static_cast<char>(damaged[at] ^ 0x40);
    for (const std::string& bytes : {damaged, whole.substr(0, at)}) {
      folder.write("c", bytes);
      ASSERT_TRUE(refuses(read, {folder / "c", "capture"})) << at;
    }
  }
  folder.write("c", replaced(whole, "capture\r\n\3", "capture\r\n\4"));
  EXPECT_TRUE(refuses(read, {"has format 4"}));
}

}  // namespace
}  // namespace nbtwin::test
