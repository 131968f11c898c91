// How far the atoms of a system reach along its open axes.
#pragma once

#include <cmath>
#include <cstdint>

#include "base/vector.hpp"

namespace nbtwin {

/// In whole nanometres, the least of each coordinate and of its negative.
struct Extent {
  static constexpr std::int32_t farthest = 1'000'000'000;
  std::int32_t low[3]{farthest, farthest, farthest};
  std::int32_t minus_high[3]{farthest, farthest, farthest};

  /// Leaves out what `load` will refuse.
  NBTWIN_INLINE void include(const Double3& x) {
    for (int axis = 0; axis < 3; ++axis) {
      if (!(fabs(x[axis]) < INFINITY)) continue;
      const auto cell =
          static_cast<std::int32_t>(floor(clamped<double>(x[axis], -farthest, +farthest)));
      low[axis] = lesser(low[axis], cell);
      minus_high[axis] = lesser(minus_high[axis], -cell - 1);
    }
  }
  [[nodiscard]] NBTWIN_INLINE double length(int axis) const {
    return greater(-1.0 * minus_high[axis] - low[axis], 0.0);
  }
};

}  // namespace nbtwin
