// Two backends in lockstep.
#pragma once

#include <array>
#include <functional>
#include <memory>
#include <optional>

#include "step/batch_pipeline.hpp"
#include "verify/capture.hpp"
#include "verify/judge.hpp"

namespace nbtwin::verify {

struct Divergence {
  std::int64_t step;
  Stage stage;
  Difference difference;
  std::size_t system = 0;  ///< Of a batch.
};

/// "stage pairs: force, atom 12, x: 1.5 against 1.25"
[[nodiscard]] std::string describe(Stage stage, const Difference& difference);

struct StepOptions {
  bool totals = true;  ///< Energies and the virial take other kernels than forces alone.
  /// In place of the backends' own decision about the lists.
  std::optional<Renewal> renewal;
  /// As programs run a step, with fused kernels; only the results are compared.
  bool whole = false;
  bool atom_values = false;  ///< See `Wanted`.
  Terms terms = Terms::all;
};

struct StageRecord {
  std::int64_t runs = 0;
  double error = 0;  ///< The largest so far.
};

/// Runs two backends in lockstep and compares the output of every stage. Both go on from the first
/// one's output, so an error is blamed where it starts. The reference backend has no stages, and
/// is compared by its results alone.
class Comparison {
 public:
  /// Of two pipelines that have the same plan and lists.
  Comparison(Pipeline& first, Pipeline& second);

  /// After a divergence the step is unfinished, and no other may follow. The replicas of a batch
  /// have one box.
  [[nodiscard]] std::optional<Divergence> step(const std::vector<Vec3>& positions, const Box& box,
                                               const StepOptions& options = {});

  /// Of the first backend, in the last step.
  [[nodiscard]] const Results& results(std::size_t system = 0) const {
    return systems_[system].results[0];
  }
  [[nodiscard]] std::size_t system_count() const { return systems_.size(); }

  [[nodiscard]] const std::array<StageRecord, stage_count>& records() const { return records_; }
  [[nodiscard]] std::int64_t steps() const { return steps_; }
  /// Up to the last step that was begun.
  [[nodiscard]] const History& history(std::size_t system = 0) const {
    return systems_[system].history;
  }

  /// Called with the second backend after each of its stages, before the comparison.
  std::function<void(Stage, Pipeline&, Results&)> after_stage;

 protected:
  Comparison() = default;

  struct Compared {
    std::array<Pipeline*, 2> pipelines{};  ///< Null for the reference.
    std::array<Results, 2> results;
    History history;
    std::vector<Vec3> positions;  ///< Of the step under way.

    [[nodiscard]] const Plan& plan() const;
    /// After `load`.
    void settle_renewal(const Box& box, std::optional<Renewal> forced);
  };

  std::vector<Compared> systems_;
  std::array<BatchPipeline*, 2> together_{};  ///< Null for a single system and for the reference.
  Engine* reference_ = nullptr;

 private:
  void run(std::size_t side, const Step& whole, Stages stages);
  [[nodiscard]] std::optional<Divergence> note(std::size_t system, Stage stage,
                                               const Verdict& verdict);

  std::array<StageRecord, stage_count> records_{};
  std::int64_t steps_ = 0;
};

}  // namespace nbtwin::verify
