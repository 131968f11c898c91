// Means, their errors and drifts, from a run's samples.
#pragma once

#include <optional>
#include <span>

namespace nbtwin::dynamics {

struct Mean {
  double value = 0;
  /// The standard error, from the scatter of the means of five consecutive blocks. It needs five
  /// values, and is too small if a block is shorter than the correlation time.
  std::optional<double> error;
};

/// `values` must not be empty.
[[nodiscard]] Mean mean(std::span<const double> values);

/// Of the least-squares line; nothing unless two of `x` differ.
[[nodiscard]] std::optional<double> slope(std::span<const double> x, std::span<const double> y);

}  // namespace nbtwin::dynamics
