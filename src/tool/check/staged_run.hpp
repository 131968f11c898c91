// Takes a case's steps one stage at a time.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "engine/selection.hpp"
#include "tool/check/pins.hpp"
#include "verify/stage_output.hpp"

namespace nbtwin::regression {

/// Takes a trajectory's steps in exact mode, one stage at a time. Unlike an `Engine` it takes no
/// whole step first, so even a stage that faults at once is the one to be blamed.
class StagedRun {
 public:
  /// The settings must name the CUDA or the CPU backend.
  StagedRun(const Trajectory& trajectory, Settings settings);

  /// The steps, and the stages of each, must follow each other.
  void run(int step, Stage stage);
  /// Of the stage that has just run; empty if it had nothing to do.
  [[nodiscard]] std::vector<verify::Field> output(Stage stage);

  [[nodiscard]] Pipeline& pipeline() { return *pipeline_; }
  [[nodiscard]] verify::Results& results() { return results_; }

 private:
  const Trajectory& trajectory_;
  Selection selection_;
  std::unique_ptr<Pipeline> pipeline_;
  verify::Results results_;
};

[[nodiscard]] std::optional<std::uint64_t> checksum_of(const std::vector<verify::Field>& output);
[[nodiscard]] std::uint64_t checksum_of(const System& system, const Configuration& configuration);

/// Makes every number NaN, so that one which a step does not write shows.
void poison(verify::Results& results);

/// The pins that these settings give.
[[nodiscard]] CasePins measure_pins(const Trajectory& trajectory, const Settings& settings);

}  // namespace nbtwin::regression
