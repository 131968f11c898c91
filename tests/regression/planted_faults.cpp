// A fault in any stage is caught by `compare` and by `check`, and blamed on that stage.
#include <span>

#include "engine/comparison.hpp"
#include "physics/special_pairs.hpp"
#include "regression/fixture.hpp"

namespace nbtwin::test {
namespace {

using verify::Results;

/// The second search: every stage runs, and has run before.
constexpr int faulty_step = 3;

enum class Fault { flipped_bit, dropped_term, stale_buffer };

/// Spoils the output of one stage at `faulty_step`.
class Saboteur {
 public:
  Saboteur(Fault fault, Stage stage) : fault_(fault), stage_(stage) {}

  void operator()(int step, Stage stage, Pipeline& pipeline, Results& results) {
    e_ = &pipeline.executor();
    w_ = e_->workspace();
    if (static_cast<int>(stage) + 1 == static_cast<int>(stage_)) remember(stage_, results, before_);
    if (stage != stage_) return;
    if (step < faulty_step) return remember(stage, results, earlier_);
    if (fault_ == Fault::dropped_term) return drop_term(pipeline.plan(), results);
    const std::span<std::byte> output = buffer(stage, results);
    if (fault_ == Fault::stale_buffer) {
      e_->copy(output.data(), earlier_.data(), std::min(earlier_.size(), output.size()));
    } else {
      std::byte* lowest = output.data() + flipped_offset();
      e_->write(lowest, e_->read(lowest) ^ std::byte{1});
    }
  }

 private:
  template <class T>
  static std::span<std::byte> bytes(T* array, std::size_t count) {
    return {reinterpret_cast<std::byte*>(array), count * sizeof(T)};
  }

  /// The main array that a stage writes.
  std::span<std::byte> buffer(Stage stage, Results& results) const {
    const MeshView& mesh = e_->mesh();
    const std::size_t slots = w_.slot_capacity;
    const ListStorage lists = e_->read(w_.storage);
    switch (stage) {
      case Stage::load:
        return bytes(w_.xq, slots);
      case Stage::sort:
        return bytes(w_.anchor, slots);
      case Stage::list:
        return bytes(lists.outer, lists.capacity * chunk_size);
      case Stage::prune:
        return bytes(lists.inner, lists.capacity * chunk_size);
      case Stage::spread:
        return bytes(mesh.charge, mesh.points());
      case Stage::fft:
      case Stage::solve:
        return bytes(mesh.spectrum, mesh.waves());
      case Stage::ifft:
        return bytes(mesh.potential, mesh.points());
      case Stage::reduce:
        return bytes(results.forces.data(), results.forces.size());
      default:
        return w_.sums.is_exact() ? bytes(w_.sums.exact[force_plane], 3 * w_.sums.pitch)
                                  : bytes(w_.sums.fast[force_plane], slots);
    }
  }

  void remember(Stage stage, Results& results, std::vector<std::byte>& copy) const {
    const std::span<std::byte> output = buffer(stage, results);
    copy = e_->read(output.data(), output.size());
  }

  /// Of the least significant byte of a number that is in use.
  [[nodiscard]] std::size_t flipped_offset() const {
    if (stage_ != Stage::list && stage_ != Stage::prune) return 48;
    return (e_->read(w_.outer + 3).entries_at() + 20) * sizeof(Entry);
  }

  /// A pair where the stage has pairs; elsewhere one atom, grid point or wave.
  void drop_term(const Plan& plan, Results& results) const {
    const MeshView& mesh = e_->mesh();
    switch (stage_) {
      case Stage::load:
        return e_->write(w_.xq + 5, Float4{far_away, far_away, far_away, 0});
      case Stage::sort:
        return e_->write(&w_.anchor[5].atom, no_atom);
      case Stage::list:
        return e_->write(&w_.outer[2].end, e_->read(&w_.outer[2].end) - 1);
      case Stage::prune:
        return e_->write(&w_.inner[2].end, e_->read(&w_.inner[2].end) - 1);
      case Stage::pairs:
        return drop_farthest_pair(plan);
      case Stage::exclusions:
        return drop_excluded_pair(plan);
      case Stage::spread:
        return e_->write(mesh.charge + 77, 0);
      case Stage::fft:
      case Stage::solve:
        return e_->write(mesh.spectrum + 3, {0, 0});
      case Stage::ifft:
        return e_->write(mesh.potential + 77, 0.0F);
      case Stage::reduce:
        results.forces[5] = {};
        return;
      default:
        return drop_first_change();
    }
  }

  /// Gives the first sum that the stage has changed its value from before.
  void drop_first_change() const {
    std::int64_t* sums = w_.sums.exact[force_plane];
    const auto now = e_->read(reinterpret_cast<const std::byte*>(sums), before_.size());
    const std::size_t word = (std::ranges::mismatch(now, before_).in1 - now.begin()) / sizeof *sums;
    e_->copy(sums + word, &before_.at(word * sizeof *sums), sizeof *sums);
  }

  /// The hardest to notice: two charges without LJ, just inside the cut-off.
  void drop_farthest_pair(const Plan& plan) const {
    const PairParameters& p = plan.pairs.pair;
    const Topology& t = *plan.topology;
    const auto xq = e_->read(w_.xq, w_.slot_capacity);
    const auto slot_of = e_->read(w_.slot_of, t.atom_count());
    float farthest2 = 0;
    AtomPair slots{};
    for (int a = 0; a < t.atom_count(); ++a) {
      for (int b = 0; b < a; ++b) {
        const float r2 = norm2(xq[slot_of[a]].xyz() - xq[slot_of[b]].xyz());
        if (t.type[a] != 0 || t.type[b] != 0 || r2 >= p.cutoff2 || r2 <= farthest2) continue;
        farthest2 = r2;
        slots = {slot_of[a], slot_of[b]};
      }
    }

    take_back(slots, [&](float r2, float qq) {
      return evaluate_pair<ScalarMath<true>, NoVdw, false>(p, ScreenedCoulomb<any_degree>{}, r2, qq,
                                                           nullptr);
    });
  }

  void drop_excluded_pair(const Plan& plan) const {
    const auto [i, j] = plan.topology->excluded[0];
    take_back({e_->read(w_.slot_of + i), e_->read(w_.slot_of + j)}, [&](float r2, float qq) {
      return exclusion<ScalarMath<true>>(plan.pairs.exclusion, r2, qq);
    });
  }

  template <class Term>
  void take_back(AtomPair slots, const Term& term) const {
    const Float4 i = e_->read(w_.xq + slots.i);
    const Float4 j = e_->read(w_.xq + slots.j);
    const Float3 d = i.xyz() - j.xyz();
    const Float3 on_i = term(norm2(d), i.w * j.w).force * d;
    for (int axis = 0; axis < 3; ++axis) {
      std::int64_t* forces = w_.sums.exact[force_plane] + axis * w_.sums.pitch;
      e_->write(forces + slots.i, e_->read(forces + slots.i) - to_fixed(on_i[axis]));
      e_->write(forces + slots.j, e_->read(forces + slots.j) + to_fixed(on_i[axis]));
    }
  }

  Fault fault_;
  Stage stage_;
  Executor* e_ = nullptr;
  Workspace w_{};
  std::vector<std::byte> earlier_;  ///< The stage's output in the step before.
  std::vector<std::byte> before_;   ///< The forces before the stage.
};

class PlantedFault : public SuiteTest {
 protected:
  static const char* case_for(Stage stage) {
    if (stage == Stage::perturbed) return "perturbed-field";
    if (stage == Stage::moments) return "slab";
    return stage == Stage::corrections ? "built-sites" : "pme";
  }

  static void expect_compare_to_blame(Fault fault, Stage planted, bool exact) {
    const regression::Case& which = regression::find_case(case_for(planted));
    const regression::Trajectory trajectory(which.recipe);
    Settings settings = which.settings;
    settings.exact = exact;
    verify::EngineComparison comparison(
        trajectory.system, settings, {{{BackendKind::cpu}, {GetParam().backend, GetParam().simd}}},
        trajectory.steps[0].positions, trajectory.steps[0].box);
    Saboteur saboteur(fault, planted);
    comparison.after_stage = [&](Stage stage, Pipeline& pipeline, Results& results) {
      saboteur(static_cast<int>(comparison.steps()) - 1, stage, pipeline, results);
    };
    std::optional<verify::Divergence> found;
    for (int step = 0; step <= faulty_step && !found; ++step) {
      found = comparison.step(trajectory.steps[step].positions, trajectory.steps[step].box);
    }
    ASSERT_TRUE(found);
    EXPECT_EQ(found->step, faulty_step);
    EXPECT_EQ(name(found->stage), name(planted));
    EXPECT_NE(found->difference.first, found->difference.second);
  }

  static void expect_check_to_blame(Fault fault, Stage planted) {
    const regression::Outcome outcome = check(case_for(planted), {Saboteur(fault, planted)});
    EXPECT_EQ(outcome.step, faulty_step);
    EXPECT_EQ(outcome.stage, planted);
    EXPECT_TRUE(holds(outcome.failure, "step 3, stage " + std::string(name(planted)) + ": "));
    const bool on_grid = Stages{Stage::spread, Stage::ifft}.has(planted);
    EXPECT_TRUE(holds(outcome.failure, on_grid ? "grid point (" : "atom "));
    EXPECT_FALSE(outcome.device_fault);
  }

  static void expect_both_to_blame_each_stage(Fault fault) {
    for (int index = 0; index < stage_count; ++index) {
      SCOPED_TRACE(stage_names[index]);
      expect_compare_to_blame(fault, static_cast<Stage>(index), true);
      expect_check_to_blame(fault, static_cast<Stage>(index));
    }
  }
};

INSTANTIATE_TEST_SUITE_P(Regression, PlantedFault, testing::ValuesIn(fast_targets()), target_name);

TEST_P(PlantedFault, OneFlippedBit) { expect_both_to_blame_each_stage(Fault::flipped_bit); }
TEST_P(PlantedFault, OneDroppedPairOrTerm) { expect_both_to_blame_each_stage(Fault::dropped_term); }
TEST_P(PlantedFault, AStaleBuffer) { expect_both_to_blame_each_stage(Fault::stale_buffer); }

TEST_P(PlantedFault, AStaleBufferInAFastComparison) {
  for (int index = 0; index < stage_count; ++index) {
    SCOPED_TRACE(stage_names[index]);
    expect_compare_to_blame(Fault::stale_buffer, static_cast<Stage>(index), false);
  }
}

}  // namespace
}  // namespace nbtwin::test
