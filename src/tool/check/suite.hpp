#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "layout/stage.hpp"
#include "tool/check/scene.hpp"

// The regression suite: generated systems, held against the pins that are compiled in.
namespace nbtwin::regression {

struct Outcome {
  std::string name;
  double seconds = 0;
  std::string failure;         ///< Empty unless the case failed.
  bool device_fault = false;   ///< The failure is a device error, not a wrong number.
  std::string skipped;         ///< Why the case could not run to its end; else empty.
  std::optional<int> step;     ///< Of the failure.
  std::optional<Stage> stage;  ///< Of the failure, unless it shows only in a whole step.
  double fast_error = 0;       ///< The largest relative difference of fast mode from exact mode.
};

struct Report {
  EngineInfo info;
  std::vector<Outcome> cases;
};

using Progress = std::function<void(const Outcome&)>;

/// Runs every case, with the backend, device, threads, SIMD level and debug settings of `where`.
/// For the CUDA backend it throws a device error unless a GPU runs.
[[nodiscard]] Report run_suite(const Settings& where, const Progress& progress = {});

/// The same for the named cases, or for all if none is named.
[[nodiscard]] Report run_cases(const Settings& where, const std::vector<std::string>& names,
                               const Progress& progress = {});

}  // namespace nbtwin::regression
