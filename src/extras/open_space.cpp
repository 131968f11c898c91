#include "extras/open_space.hpp"

#include <algorithm>
#include <cmath>

#include "engine/refusal.hpp"

namespace nbtwin::extras {
namespace {

/// A float then still resolves 0.001 nm.
constexpr double widest_extent = 10'000;
// The corner is less than a step, here 2048 nm, before the first atom.
static_assert(widest_extent + 2048 <= Census::slices * Census::width);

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
  span_ = {span[0], span[1], span[2]};
}

OpenSpace::OpenSpace(const std::vector<Vec3>& positions, double cutoff)
    : OpenSpace(extent_of(positions), cutoff) {}

bool OpenSpace::is_wide() const {
  return std::max({span_.x, span_.y, span_.z}) > 8 * Census::width;
}

void OpenSpace::favour_the_crowd(const Census& census) {
  double shift[3]{};
  for (int axis = 0; axis < 3; ++axis) {
    // In slices. `change` is that of the sum of squared coordinates, since the origin's first
    // place.
    const std::int32_t* count = census.count[axis];
    const double period = box.vectors[axis][axis] / Census::width;
    double atoms = 0;
    double sum = 0;
    for (int k = 0; k < Census::slices; ++k) {
      atoms += count[k];
      sum += count[k] * (k + 0.5);
    }
    double change = 0;
    double least = 0;
    for (int k = 0; k < Census::slices && (k + 1) * Census::width < span_[axis]; ++k) {
      change += count[k] * period * (period + 1);
      sum += count[k] * period;
      change += atoms - 2 * sum;
      sum -= atoms;
      if (change >= least) continue;
      least = change;
      shift[axis] = (k + 1) * Census::width;
    }
  }
  origin = origin + Double3{shift[0], shift[1], shift[2]};
}

Double3 OpenSpace::room() const {
  return 0.49 * Double3{box.vectors[0][0], box.vectors[1][1], box.vectors[2][2]};
}

}  // namespace nbtwin::extras
