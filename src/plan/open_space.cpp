#include "plan/open_space.hpp"

#include <algorithm>
#include <cmath>

#include "base/refusal.hpp"
#include "plan/validation.hpp"

namespace nbtwin {
namespace {

/// A float then still resolves 0.001 nm.
constexpr double widest_extent = 10'000;

/// The mesh's images of a slab act through exp(-2 pi gap / period). This gap makes that 1e-7.
constexpr double gap_per_period = 2.6;

}  // namespace

UprightBox enclosing(UprightBox u, const Extent& extent, const Settings& settings) {
  const Double3 lengths = lengths_of(u.box);
  double period = 0;
  for (int axis = 0; axis < 3; ++axis)
    period = std::max(period, u.is_open(axis) ? 0 : lengths[axis]);
  const double gap = needs_grid(settings) ? std::ceil(gap_per_period * period) : 0;
  double corner[3]{};
  double room[3]{};
  for (int axis = 0; axis < 3; ++axis) {
    if (!u.is_open(axis)) continue;
    const double length = extent.length(axis);
    if (length > widest_extent ||
        greater(extent.low[axis], extent.minus_high[axis] + 1) == Extent::farthest) {
      refuse(
          "the atoms lie between {} and {} nm along {}; without a box they must be "
          "within {} nm of each other, and within {:g} nm of the origin",
          extent.low[axis], -extent.minus_high[axis],
          u.turn.is_turned ? "an open direction" : std::string(1, "xyz"[axis]), widest_extent,
          1.0 * Extent::farthest);
    }
    double step = 1;
    while (8 * step <= length) step *= 2;
    const double low = length > 0 ? extent.low[axis] : 0;
    corner[axis] = std::floor(low / step) * step;
    const double span = std::ceil((low + length) / step) * step - corner[axis];
    const double height =
        std::max(3 * std::max(span, std::ceil(longest_cutoff(settings))) + 2, span + 1 + gap);
    u.height(axis) = height;
    room[axis] = std::min(0.49 * height, height - gap);
  }
  u.offset = {corner[0], corner[1], corner[2]};
  u.room = {room[0], room[1], room[2]};
  return u;
}

UprightBox enclosing(const Box& box, const std::vector<Vec3>& positions, const Settings& settings) {
  const UprightBox u = checked_upright(box, box_rules(settings));
  if (u.open == 0) return u;
  Extent extent;
  for (const auto& [x, y, z] : positions) extent.include(u.turn.from_caller({x, y, z}));
  return enclosing(u, extent, settings);
}

}  // namespace nbtwin
