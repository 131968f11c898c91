#pragma once

#include "engine/comparison.hpp"
#include "tool/cli/command.hpp"
#include "tool/cli/options.hpp"

// What `compare` and `replay` share.
namespace nbtwin::cli {

/// A name that `--backends` takes; `simd` serves for a plain "cpu".
[[nodiscard]] verify::Target parse_target(const std::string& text, Simd simd);

/// A device error from a comparison's step, with its cause and what to try next.
[[nodiscard]] Error explained(const Error& error, const verify::EngineComparison& comparison);

struct ComparisonReport {
  std::vector<std::string> backends;
  const verify::EngineComparison& comparison;
  std::string motion;
  std::vector<std::string> notes;
  std::optional<verify::Divergence> divergence;
  std::string capture;         ///< The file that was written or read.
  bool is_from_files = false;  ///< The table then counts atoms from 1, as they do.

  /// The one that made the choices.
  [[nodiscard]] const Engine& engine() const {
    return comparison.engine(comparison.engine(0).info().backend == BackendKind::reference ? 1 : 0);
  }
  /// Prints the table or the JSON.
  [[nodiscard]] ExitStatus print(bool json) const;
};

}  // namespace nbtwin::cli
