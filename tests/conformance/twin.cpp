// What only the CPU backend promises.
#include <tbb/parallel_for.h>
#include <tbb/task_arena.h>
#include <tbb/task_group.h>

#include <atomic>
#include <stdexcept>

#include "conformance/suite.hpp"
#include "cpu/runtime/team.hpp"
#include "engine/access.hpp"
#include "step/pipeline.hpp"

namespace nbtwin::test {
namespace {

class Twin : public TargetTest {};
INSTANTIATE_TEST_SUITE_P(All, Twin, testing::ValuesIn(cpu_targets()), target_name);

Executor& executor_of(Engine& engine) {
  return dynamic_cast<Pipeline&>(EngineAccess::backend(engine)).executor();
}

TEST_P(Twin, WorksInsideTheTasksOfACallersArena) {
  Scene scene = make_fluid({.box = triclinic_box, .settings = settings_with(CoulombMethod::pme)});
  scene.settings.exact = true;
  const Result expected = run(scene);
  for (const int concurrency : {1, 2}) {
    tbb::task_arena(concurrency).execute([&] {
      tbb::parallel_for(0, 4, [&](int threads) {
        Scene own = scene;
        own.settings.threads = threads;
        EXPECT_TRUE(identical(run(own), expected)) << threads << " in an arena of " << concurrency;
      });
    });
  }
}

TEST_P(Twin, FastModeRepeatsItsBitsWithTheSameThreads) {
  Scene scene = make_fluid({.box = triclinic_box, .settings = settings_with(CoulombMethod::pme)});
  scene.settings.threads = 3;
  const Result first = run(scene);
  for (int repeat = 0; repeat < 5; ++repeat) EXPECT_TRUE(identical(run(scene), first));
}

// The search takes a short cut that rounds differently, except near the radius.
TEST_P(Twin, AtomsOnAListsRadiusAreListedByTheSharedRule) {
  constexpr double spacing = 0.22;
  Scene scene = empty_scene(Box::rectangular(12 * spacing, 12 * spacing, 12 * spacing),
                            settings_with(CoulombMethod::reaction_field));
  for (int k = 0; k < 12 * 12 * 12; ++k) {
    const std::array point{k % 12, k / 12 % 12, k / 144};
    scene.add_atom({spacing * point[0], spacing * point[1], spacing * point[2]}, k % 2 - 0.5,
                   k % 3 == 0 ? 0 : 1);
  }
  scene.settings.list.inner_buffer = 5 * spacing - 1;
  scene.settings.list.outer_buffer = 0.2;
  Engine engine = make_engine(scene);
  (void)compute(engine, scene);

  const Workspace& w = executor_of(engine).workspace();
  const auto radius = static_cast<float>(5 * spacing);
  std::array<int, 2> close_calls{};
  for (int cluster = 0; cluster < w.state->cluster_count; ++cluster) {
    const ListHeader outer = w.outer[cluster];
    std::vector<Entry> expected;
    for (int k = 0; k < outer.end; ++k) {
      const Entry entry = w.storage->outer[outer.entries_at() + k];
      const Float3 j = w.xq[w.state->images.slot_of(entry)].xyz() +
                       w.shifts[w.state->images.image_of(entry)].xyz();
      float nearest2 = FLT_MAX;
      for (int place = 0; place < cluster_size; ++place) {
        nearest2 = std::min(nearest2, norm2(w.xq[cluster * cluster_size + place].xyz() - j));
      }
      const bool within = nearest2 < radius * radius;
      if (k < outer.masked_end || within) expected.push_back(entry);
      if (std::abs(nearest2 - radius * radius) < 1e-6) ++close_calls[within ? 1 : 0];
    }
    const Entry* inner = w.storage->inner + w.inner[cluster].entries_at();
    ASSERT_EQ(std::vector(inner, inner + w.inner[cluster].end), expected) << "cluster " << cluster;
  }
  EXPECT_GT(std::min(close_calls[0], close_calls[1]), 100);
}

TEST(Team, RunsEveryShareOnceInEveryRound) {
  for (const int threads : {1, 2, 7}) {
    cpu::Team team(threads);
    std::vector<int> rounds(threads);
    for (int meeting = 0; meeting < 50; ++meeting) {
      team.together([&] {
        for (int round = 0; round < 20; ++round) {
          team.each([&](int share) { ++rounds[share]; });
          EXPECT_EQ(rounds, std::vector(threads, 20 * meeting + round + 1));
        }
      });
    }
  }
}

TEST(Team, PassesOnAFailureAndWorksAgain) {
  cpu::Team team(3);
  const auto fail = [](int share) {
    if (share == 1) throw std::runtime_error("share 1");
  };
  EXPECT_THROW(team.together([&] { team.each(fail); }), std::runtime_error);
  std::atomic<int> shares = 0;
  team.each([&](int /*share*/) { ++shares; });
  EXPECT_EQ(shares, 3);
}

TEST(Team, FinishesItsWorkInACancelledTask) {
  cpu::Team team(2);
  std::atomic<int> shares = 0;
  tbb::task_group group;
  group.run_and_wait([&] {
    group.cancel();
    team.each([&](int /*share*/) { ++shares; });
  });
  EXPECT_EQ(shares, 2);
}

}  // namespace
}  // namespace nbtwin::test
