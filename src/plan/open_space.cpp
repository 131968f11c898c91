#include "plan/open_space.hpp"

#include <algorithm>
#include <cmath>

#include "base/refusal.hpp"

namespace nbtwin {
namespace {

/// A float then still resolves 0.001 nm.
constexpr double widest_extent = 10'000;

Extent extent_of(const std::vector<Vec3>& positions) {
  Extent extent;
  for (const auto& [x, y, z] : positions) extent.include({x, y, z});
  return extent;
}

}  // namespace

OpenSpace::OpenSpace(const Extent& extent, double cutoff) {
  double corner[3]{};
  double span[3]{};
  for (int axis = 0; axis < 3; ++axis) {
    const double length = extent.length(axis);
    if (length > widest_extent ||
        greater(extent.low[axis], extent.minus_high[axis] + 1) == Extent::farthest) {
      refuse(
          "the atoms lie between {} and {} nm along {}; without a box they must be within {} nm "
          "of each other, and within {:g} nm of the origin",
          extent.low[axis], -extent.minus_high[axis], "xyz"[axis], widest_extent,
          1.0 * Extent::farthest);
    }
    double step = 1;
    while (8 * step <= length) step *= 2;
    const double low = length > 0 ? extent.low[axis] : 0;
    corner[axis] = std::floor(low / step) * step;
    span[axis] = std::ceil((low + length) / step) * step - corner[axis];
    box.vectors[axis][axis] = 3 * std::max(span[axis], std::ceil(cutoff)) + 2;
  }
  origin = {corner[0], corner[1], corner[2]};
}

OpenSpace::OpenSpace(const std::vector<Vec3>& positions, double cutoff)
    : OpenSpace(extent_of(positions), cutoff) {}

}  // namespace nbtwin
