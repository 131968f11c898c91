// The cases are what they claim to be, and between them they run every kernel variant.
#include <algorithm>
#include <set>

#include "nbtwin/fields.hpp"

#include "cpu/processor.hpp"
#include "cuda/runtime/limits.hpp"
#include "physics/spline.hpp"
#include "plan/box.hpp"
#include "plan/mesh_plan.hpp"
#include "plan/site_table.hpp"
#include "regression/fixture.hpp"
#include "step/operation_list.hpp"
#include "support/geometry.hpp"
#include "tool/check/staged_run.hpp"

namespace nbtwin::test {
namespace {

using regression::all_cases;
using regression::Case;
using regression::step_count;
using regression::Trajectory;

/// A case, and what the engine makes of it.
struct Planned {
  const Case& which;
  Trajectory trajectory;
  std::shared_ptr<const Plan> plan;

  [[nodiscard]] const MeshView& mesh() const { return plan->mesh.view; }
  [[nodiscard]] int atoms() const { return plan->topology->atom_count(); }
  [[nodiscard]] double points_per_atom() const { return 1.0 * mesh().points() / atoms(); }
  /// What the GPU's row kernel needs for a whole plane, less its tables.
  [[nodiscard]] int plane_kilobytes() const { return 8 * mesh().size.y * mesh().size.z / 1024; }

  template <class Pairs>
  [[nodiscard]] bool any_at(const Pairs& pairs, double low, double high) const {
    const auto& [x, box, charges] = trajectory.steps[0];
    if (box == Box{}) return false;
    const Images images(box);
    for (const auto& pair : pairs) {
      const double r = norm(images.nearest(x[pair.i] - x[pair.j]));
      if (low <= r && r <= high) return true;
    }
    return false;
  }
};

bool some_case(const std::function<bool(const Planned&)>& has) {
  static const std::vector<Planned> cases = [] {
    std::vector<Planned> planned;
    for (const Case& which : all_cases()) {
      Trajectory trajectory(which.recipe);
      auto plan = make_plan(std::make_shared<Topology>(trajectory.system, which.settings),
                            which.settings, trajectory.steps[0].box);
      planned.push_back({which, std::move(trajectory), std::move(plan)});
    }
    return planned;
  }();
  return std::ranges::any_of(cases, has);
}

TEST(Variants, EveryPairPotentialHasADenseCase) {
  const auto variant_of = [](const PairParameters& p) {
    return pick_pair_variant<BuiltFor::speed>(
        p.vdw, p.screening.degree, []<class Variant>() { return PairVariants::index_of<Variant>; });
  };
  for (int index = 0; index < PairVariants::size; ++index) {
    EXPECT_TRUE(some_case([&](const Planned& c) {
      return variant_of(c.plan->pairs.pair) == index &&
             c.which.recipe.filling == regression::Filling::liquid;
    })) << "variant "
        << index;
  }
}

TEST(Variants, EveryCaseRunsInBothModesWithAndWithoutTotalsAtEveryStep) {
  std::set<std::tuple<int, bool, bool, bool>> calls;
  const auto note = [&](int step, regression::Call call, verify::Results& /*results*/) {
    calls.emplace(step, call.exact, call.totals, call.in_batch);
  };
  const regression::Outcome outcome = run_case(all_cases()[0], {.backend = BackendKind::cpu},
                                               pins_of(all_cases()[0].name), {{}, note});
  EXPECT_EQ(outcome.failure, "");
  EXPECT_EQ(calls.size(), 8 * step_count);
}

TEST(Variants, EveryMethodAndModifierHasACase) {
  for (int k = 0; k <= static_cast<int>(CoulombMethod::pme); ++k) {
    EXPECT_TRUE(some_case([&](const Planned& c) {
      return c.which.settings.coulomb.method == CoulombMethod{k};
    })) << k;
  }
  for (int k = 0; k < std::ssize(choice_names<LjModifier>); ++k) {
    EXPECT_TRUE(some_case([&](const Planned& c) {
      return c.which.settings.lj.modifier == LjModifier{k};
    })) << k;
  }
}

TEST(Variants, EverySoftCoreHasACase) {
  for (int k = 0; k < std::ssize(choice_names<SoftCore>); ++k) {
    EXPECT_TRUE(some_case([&](const Planned& c) {
      return c.which.recipe.perturbed && c.which.settings.free_energy.soft_core == SoftCore{k};
    })) << k;
  }
}

TEST(Variants, LjCoefficientsAreStagedInSomeCasesAndNotInOthers) {
  for (const bool staged : {false, true}) {
    EXPECT_TRUE(some_case([&](const Planned& c) {
      return (c.plan->topology->vdw.type_count <= cuda::most_staged_types) == staged;
    })) << staged;
  }
}

// On the GPU a patch has up to 128 atoms. Fast steps of small systems take the direct kernels.
TEST(Variants, EverySplineOrderHasPatchesThatFitATileAndPatchesThatDoNot) {
  for (int order = min_spline_order; order <= max_spline_order; ++order) {
    EXPECT_TRUE(some_case([&](const Planned& c) {
      return c.mesh().order == order && 128 * c.points_per_atom() < cuda::most_tile_points / 4.0 &&
             c.atoms() <= most_direct_atoms;
    })) << order;
    EXPECT_TRUE(some_case([&](const Planned& c) {
      return c.mesh().order == order && 64 * c.points_per_atom() > cuda::most_tile_points;
    })) << order;
  }
}

TEST(Variants, EveryFftRadixRunsAlongEveryAxis) {
  for (int axis = 0; axis < 3; ++axis) {
    for (const int radix : fft_radices) {
      EXPECT_TRUE(some_case([&](const Planned& c) {
        const FftLine& line = c.mesh().line[axis];
        return std::ranges::count(line.passes, line.passes + line.pass_count, radix,
                                  &FftPass::radix) > 0;
      })) << "radix "
          << radix << ", axis " << axis;
    }
  }
}

TEST(Variants, EveryPathOfTheFftHasACase) {
  // The GPU gives a block 48 kB of shared memory unasked.
  constexpr int most = cuda::most_plane_bytes / 1024;
  for (const auto& range : {std::pair{1, 40}, {50, most - 10}, {most + 1, 1 << 20}}) {
    EXPECT_TRUE(some_case([&](const Planned& c) {
      return range.first <= c.plane_kilobytes() && c.plane_kilobytes() <= range.second;
    })) << range.first;
  }
  EXPECT_TRUE(some_case([](const Planned& c) {
    return c.plane_kilobytes() > most && cuda::lines_per_block(c.mesh().size.y) == 8;
  }));
  EXPECT_TRUE(some_case([](const Planned& c) { return c.mesh().size.x == max_fft_size; }));
  for (int axis = 0; axis < 3; ++axis) {
    EXPECT_TRUE(some_case([&](const Planned& c) { return c.mesh().size[axis] % 2 == 1; })) << axis;
  }
  EXPECT_TRUE(some_case([](const Planned& c) {
    return c.which.fast_grid[0] != 0 && fft_factors(c.which.fast_grid[0]).empty();
  }));
}

TEST(Variants, SpecialPairsAreAtZeroDistanceNearAndFar) {
  for (const auto& range : {std::pair{0.0, 0.0}, {0.05, 0.6}, {1.2, 100.0}}) {
    EXPECT_TRUE(some_case([&](const Planned& c) {
      return c.plan->has_mesh() && c.any_at(c.plan->topology->excluded, range.first, range.second);
    })) << range.first;
  }
  for (const auto& range : {std::pair{0.05, 0.6}, {1.2, 100.0}}) {
    EXPECT_TRUE(some_case([&](const Planned& c) {
      return c.any_at(c.plan->topology->scaled, range.first, range.second);
    })) << range.first;
  }
  const Case& which = regression::find_case("zero-distance");
  EXPECT_FALSE(pairs_within(scene_at(which, Trajectory(which.recipe), 0), 1e-9).empty());
}

TEST(Variants, TheSystemsHaveEverySize) {
  EXPECT_TRUE(
      some_case([](const Planned& c) { return c.atoms() > 100'000 && c.plan->has_mesh(); }));
  EXPECT_TRUE(some_case([](const Planned& c) { return c.plan->topology->vdw.type_count > 32; }));
  EXPECT_TRUE(
      some_case([](const Planned& c) { return c.plan->topology->in_state[0].net_charge > 1; }));
  EXPECT_TRUE(some_case([](const Planned& c) {
    return c.which.settings.lj.cutoff > c.which.settings.coulomb.cutoff;
  }));
  EXPECT_TRUE(some_case([](const Planned& c) {
    return c.which.settings.lj.cutoff < c.which.settings.coulomb.cutoff;
  }));
}

TEST(Variants, TheDropletOutgrowsItsListStorageInMidRun) {
  const Case& which = regression::find_case("droplet");
  const Trajectory trajectory(which.recipe);
  regression::StagedRun run(trajectory,
                            regression::placed(which.settings, {.backend = BackendKind::cpu}));
  Executor& executor = run.pipeline().executor();
  for (int step = 0; step < step_count; ++step) {
    const std::uint64_t room = executor.read(executor.workspace().storage).capacity;
    for (int stage = 0; stage < stage_count; ++stage) run.run(step, static_cast<Stage>(stage));
    EXPECT_EQ(executor.read(executor.workspace().state).list_chunks > room, step == 3) << step;
  }
}

TEST(Variants, AnAtomEscapesFromListsThatAreKept) {
  const Case& which = regression::find_case("fast-atom");
  const Trajectory trajectory(which.recipe);
  regression::StagedRun run(trajectory,
                            regression::placed(which.settings, {.backend = BackendKind::cpu}));
  Executor& executor = run.pipeline().executor();
  for (int step = 0; step < 3; ++step) {
    run.run(step, Stage::load);
    EXPECT_EQ(executor.read(executor.workspace().state).motion.since_search.escaped,
              step > 0 ? 1 : 0);
    for (int stage = 1; stage < stage_count; ++stage) run.run(step, static_cast<Stage>(stage));
  }
}

TEST(Variants, TheSortSqueezesABoxAndMovesItsOrigin) {
  const Case& which = regression::find_case("no-box");
  const Trajectory trajectory(which.recipe);
  regression::StagedRun run(trajectory,
                            regression::placed(which.settings, {.backend = BackendKind::cpu}));
  for (const Stage stage : {Stage::load, Stage::sort}) run.run(0, stage);
  Executor& executor = run.pipeline().executor();
  const State state = executor.read(executor.workspace().state);
  EXPECT_TRUE(state.grid.is_squeezed);
  EXPECT_NE(state.origin, Double3{});
}

TEST(Variants, EveryTaskAndEveryKindOfSiteHasACase) {
  // Only a caller's captured graph takes this one.
  std::set<std::size_t> tasks{AnyTask{CheckExtent{}}.index()};
  std::set<SiteKind> kinds;
  const auto note = [&](const OperationList& list) {
    for (const Operation& op : list.operations) {
      if (const auto* run = op.as<RunTask>()) tasks.insert(run->task.index());
    }
  };
  some_case([&](const Planned& c) {
    const auto& [positions, box, charges] = c.trajectory.steps[0];
    const auto executor = cpu::open_processor({.threads = 1})->load(c.plan);
    verify::Results results;
    Request request = request_of({positions, box, results.outputs(*c.plan), {}}, *c.plan);
    request.other_images = box != Box{} && !has_room_for(box, c.which.settings.coulomb.cutoff);
    note(step_operations(*c.plan, executor->workspace(), request, false));
    if (box == Box{}) note(side_operations(*c.plan, Purpose::extent));
    if (!charges.empty()) note(side_operations(*c.plan, Purpose::charges));
    for (const VirtualSite& site : c.trajectory.system.sites) kinds.insert(site.kind);
    return false;
  });
  EXPECT_EQ(tasks.size(), std::variant_size_v<AnyTask>);
  EXPECT_EQ(kinds.size(), static_cast<int>(SiteKind::weighted) + 1);
}

TEST(Cases, LeaveTheEngineNoChoice) {
  EXPECT_FALSE(some_case([](const Planned& c) {
    return c.plan->settings != c.which.settings || c.which.settings.tune;
  }));
}

TEST(Cases, SearchPruneAndKeepTheirLists) {
  for (const Case& which : all_cases()) {
    std::string steps;
    for (const regression::StepPins& step : pins_of(which.name)) {
      const auto ran = [&](Stage stage) { return step.stages[static_cast<std::size_t>(stage)]; };
      steps += ran(Stage::list) ? "search " : (ran(Stage::prune) ? "prune " : "keep ");
    }
    EXPECT_EQ(steps, "search keep prune search keep ") << which.name;
  }
}

TEST(Cases, HaveCoordinatesThatAreFloats) {
  const auto rounds = [](const Vec3& v) {
    return std::ranges::any_of(v, [](double x) { return static_cast<float>(x) != x; });
  };
  EXPECT_FALSE(some_case([&](const Planned& c) {
    return std::ranges::any_of(c.trajectory.steps, [&](const regression::Configuration& step) {
      return std::ranges::any_of(step.positions, rounds) ||
             std::ranges::any_of(step.box.vectors, rounds);
    });
  }));
}

// Separations are exact. Their squares take up to five roundings, and the cut-off's square one.
TEST(Cases, HaveNoPairThatRoundingCouldPutAcrossACutoff) {
  constexpr double margin = 3 * float_roundoff;
  for (const Case& tiled : all_cases()) {
    const Case which = one_copy(tiled);
    const Trajectory trajectory(which.recipe);
    const std::array cutoffs{which.settings.coulomb.cutoff, which.settings.lj.cutoff};
    int on_cutoff = 0;
    const SiteTable sites(trajectory.system);
    for (auto [x, box, charges] : trajectory.steps) {
      sites.construct(x, box);
      if (box == Box{}) box = Box::rectangular(99, 99, 99);
      const auto& [a, b, c] = box.vectors;
      const int reach = 2 * longest_cutoff(which.settings) < std::min({a[0], b[1], c[2]}) ? 0 : 4;
      const int side = 2 * reach + 1;
      for (std::size_t i = 0; i < x.size(); ++i) {
        for (std::size_t j = 0; j <= i; ++j) {
          // This finds any image that is nearer than half the box's least diagonal element.
          Vec3 d = x[i] - x[j];
          d = d - std::rint(d[2] / c[2]) * c;
          d = d - std::rint(d[1] / b[1]) * b;
          d = d - std::rint(d[0] / a[0]) * a;
          for (int n = 0; n < side * side * side; ++n) {
            const std::array cells{n % side - reach, n / side % side - reach,
                                   n / side / side - reach};
            const double length = norm(d + cells[0] * a + cells[1] * b + cells[2] * c);
            for (const double r : cutoffs) on_cutoff += std::abs(length - r) < margin * r ? 1 : 0;
          }
        }
      }
    }
    EXPECT_EQ(on_cutoff, 0) << which.name << " needs another seed";
  }
}

}  // namespace
}  // namespace nbtwin::test
