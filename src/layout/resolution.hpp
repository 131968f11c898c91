#pragma once

#include <cstdint>

#include "layout/workspace.hpp"

// The stages hold positions as floats, which lose digits far from the origin. In a wide box the
// sort therefore moves the origin next to the atoms. It then measures what rounding still costs
// those that interact, and voids the step if that is too much.
namespace nbtwin {

/// How much a slice counts in the choice of the origin. Its atoms count for less where they are
/// few, as those are strays, and a lone one for next to nothing. The sum stays below 2^30.
NBTWIN_INLINE int slice_weight(int count, int atoms) {
  return count * lesser(1 + 1024 * clamped(count - 1, 0, 64), (1 << 30) / greater(atoms, 1));
}

/// Ranks the slices as origins: the least key is that of the slice from which the weighted sum of
/// the coordinates is least. `before` is the weight of the slices before this one.
NBTWIN_INLINE std::uint64_t origin_key(int slice, int slices, int before, int total) {
  const std::int64_t sum = std::int64_t{before} * slices + std::int64_t{total} * (slices - slice);
  return static_cast<std::uint64_t>(sum) * most_slices + slice;
}

/// The origin along one axis, as a fraction of the box. It keeps some distance from the best slice,
/// since the thin edge of a body would otherwise wrap around to the far end of the box.
NBTWIN_INLINE double origin_from(std::uint64_t least_key, const Frame& frame, int axis) {
  constexpr float margin_in_radii = 4;
  const int slices = frame.slices[axis];
  const float margin = margin_in_radii * frame.outer_radius * frame.inverse_width[axis];
  const int back = static_cast<int>(ceilf(lesser(margin, 0.25F) * static_cast<float>(slices)));
  const int slice = (static_cast<int>(least_key % most_slices) - back + slices) % slices;
  const int steps = frame.resolution.origin_steps[axis];
  const int step = slice * steps / slices;
  return static_cast<double>(step) / steps;
}

/// Sums over the atoms that have a partner in their own cluster.
struct Coarseness {
  /// One atom's term stays below this, so that the sum cannot wrap.
  static constexpr float largest_term = 0x1p36F;

  std::uint64_t sum = 0;  ///< Of (distance from the origin / distance to the nearest partner)^2.
  std::uint64_t atoms = 0;

  NBTWIN_INLINE void add(const Workspace& w, const Frame& frame, int slot) {
    if (w.weight[slot] == 0) return;
    const Float3 x = w.xq[slot].xyz();
    const int cluster = slot / cluster_size;
    const std::uint32_t skipped =
        entry_mask(w, cluster, make_entry(slot, central_image_index + 1));  // Itself, and excluded.
    const float radius2 = frame.outer_radius * frame.outer_radius;
    float nearest2 = radius2;
    for (int place = 0; place < cluster_size; ++place) {
      const int other = cluster * cluster_size + place;
      if ((skipped >> place & 1U) != 0 || w.weight[other] == 0) continue;
      nearest2 = lesser(nearest2, norm2(w.xq[other].xyz() - x));
    }
    if (!(nearest2 < radius2)) return;
    const float term = norm2(x) / greater(nearest2, frame.resolution.contact2);
    sum += static_cast<std::uint64_t>(lesser(term, +largest_term));
    ++atoms;
  }

  /// For the sums over all slots.
  NBTWIN_INLINE void void_step_if_too_coarse(const Workspace& w, const Frame& frame) const {
    const double most = frame.resolution.most_coarseness;
    if (static_cast<double>(sum) <= most * most * static_cast<double>(atoms)) return;
    w.faults->flaw = Flaw::resolution;
    w.state->step_is_void = 1;
    w.state->bad_position = 0;
  }
};

}  // namespace nbtwin
