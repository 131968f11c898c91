#pragma once

#include <cstdint>

#include "layout/workspace.hpp"

// The stages hold positions as floats, which lose digits far from the origin. In a wide box the
// sort therefore puts the origin where the atoms are thickest, and the middle of the box there. It
// then measures what rounding still costs those that interact, and voids the step if that is too
// much.
namespace nbtwin {

/// Ranks the slices as origins: the largest key is that of the slice which, with its two
/// neighbours, has the most atoms.
NBTWIN_INLINE std::uint64_t origin_key(const std::int32_t* count, int slice, int slices) {
  const std::uint64_t atoms = std::int64_t{count[(slice + slices - 1) % slices]} + count[slice] +
                              count[(slice + 1) % slices];
  return atoms * most_slices + slice;
}

/// The origin along one axis, as a fraction of the box, from slices that were counted without one.
NBTWIN_INLINE double origin_from(std::uint64_t largest_key, const Geometry& geometry, int axis) {
  const auto slice = static_cast<int>(largest_key % most_slices);
  const int steps = geometry.resolution.origin_steps[axis];
  const int step = (2 * slice + 1) * steps / (2 * geometry.slices[axis]) - steps / 2;
  return static_cast<double>(step) / steps;
}

/// Sums over the atoms that have a partner in their own cluster.
struct Coarseness {
  /// One atom's term stays below this, so that the sum cannot wrap.
  static constexpr float largest_term = 0x1p36F;

  std::uint64_t sum = 0;  ///< Of (distance from the origin / distance to the nearest partner)^2.
  std::uint64_t atoms = 0;

  NBTWIN_INLINE void add(const Workspace& w, const Geometry& geometry, int slot) {
    if (w.weight[slot] == 0) return;
    const Float3 x = w.xq[slot].xyz();
    const int cluster = slot / cluster_size;
    const std::uint32_t skipped = skip_mask(w, cluster, slot, false);  // Itself, and excluded.
    const float radius2 = geometry.outer_radius * geometry.outer_radius;
    float nearest2 = radius2;
    for (int place = 0; place < cluster_size; ++place) {
      const int other = cluster * cluster_size + place;
      if ((skipped >> place & 1U) != 0 || w.weight[other] == 0) continue;
      nearest2 = lesser(nearest2, norm2(w.xq[other].xyz() - x));
    }
    if (!(nearest2 < radius2)) return;
    const float term = norm2(x) / greater(nearest2, geometry.resolution.contact2);
    sum += static_cast<std::uint64_t>(lesser(term, +largest_term));
    ++atoms;
  }

  /// For the sums over all slots.
  NBTWIN_INLINE void void_step_if_too_coarse(const Workspace& w, const Geometry& geometry) const {
    const double most = geometry.resolution.most_coarseness;
    if (static_cast<double>(sum) <= most * most * static_cast<double>(atoms)) return;
    w.faults->flaw = Flaw::resolution;
    w.state->step_is_void = 1;
    w.state->bad_position = 0;
  }
};

}  // namespace nbtwin
