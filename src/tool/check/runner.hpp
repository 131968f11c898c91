// Runs one case against its pins.
#pragma once

#include <functional>

#include "tool/check/pins.hpp"
#include "tool/check/suite.hpp"
#include "verify/stage_output.hpp"

namespace nbtwin::regression {

/// One of the ways in which a program takes a step.
struct Call {
  bool exact;
  bool totals;  ///< With them the buffers are doubles; without, they are floats with a stride of 4.
  bool in_batch = false;  ///< The buffers are then doubles.
  bool operator==(const Call&) const = default;
};

/// Each is called before what it is given is judged, so a test can plant a fault there.
struct Hooks {
  std::function<void(int step, Stage, Pipeline&, verify::Results&)> after_stage;
  std::function<void(int step, Call, verify::Results&)> after_call;
};

/// Runs the case stage by stage in exact mode, and then in whole steps in both modes. It ends at
/// the first failure. `where` must name the CUDA or the CPU backend.
[[nodiscard]] Outcome run_case(const Case& which, const Settings& where, const CasePins& pins,
                               const Hooks& hooks = {});

/// `settings` on the backend, device, threads and SIMD level of `where`, with its debug settings.
[[nodiscard]] Settings placed(Settings settings, const Settings& where);

}  // namespace nbtwin::regression
