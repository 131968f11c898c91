#include "cpu/search/occupancy.hpp"

#include <algorithm>
#include <mutex>

#include "layout/resolution.hpp"

namespace nbtwin::cpu {
namespace {

void count_slices(Context& c, const Geometry& geometry, const ShiftedPositions& positions) {
  const SliceTable all = c.w.slice_count;
  std::fill_n(all.data, all.size(), 0);
  std::mutex adding;
  c.team.split(c.w.topology.atom_count, [&](int share, int first, int end) {
    std::vector<std::int32_t>& counts = c.parts[share].search.slice_count;
    counts.assign(all.size(), 0);
    const SliceTable own{counts.data(), all.pitch};
    for (int atom = first; atom < end; ++atom) {
      const Float3 s = from_corner(geometry, wrap(geometry, positions(atom)).s);
      for (int axis = 0; axis < 3; ++axis)
        ++own.along(axis)[bin_of(s[axis], geometry.slices[axis])];
    }
    const std::scoped_lock lock(adding);
    std::transform(counts.begin(), counts.end(), all.data, all.data, std::plus());
  });
}

}  // namespace

void choose_origin(Context& c, const Geometry& geometry, const Positions& positions) {
  c.w.state->origin = {};
  if (!geometry.resolution.box_is_wide) return;
  count_slices(c, geometry, {positions, geometry.turn, geometry.offset});
  const auto along = [&](int axis) {
    const int slices = geometry.slices[axis];
    std::uint64_t largest = 0;
    for (int slice = 0; slice < slices; ++slice) {
      largest = std::max(largest, origin_key(c.w.slice_count.along(axis), slice, slices));
    }
    return origin_from(largest, geometry, axis);
  };
  c.w.state->origin = {along(0), along(1), along(2)};
}

Double3 squeeze(Context& c, const Geometry& geometry, const ShiftedPositions& positions) {
  count_slices(c, geometry, positions);
  const auto along = [&](int axis) {
    const int slices = geometry.slices[axis];
    const std::int32_t* count = c.w.slice_count.along(axis);
    std::int32_t* start = c.w.slice_start.along(axis);
    std::uint64_t squares = 0;
    for (int slice = 0; slice < slices; ++slice)
      squares += std::int64_t{count[slice]} * count[slice];
    const int full = full_slice(squares, c.w.topology.atom_count);
    start[0] = 0;
    for (int slice = 0; slice < slices; ++slice) {
      start[slice + 1] = start[slice] + std::min(count[slice], full);
    }
    return static_cast<double>(start[slices]) / full / slices;
  };
  return {along(0), along(1), along(2)};
}

void check_resolution(Context& c, const Geometry& geometry) {
  if (!geometry.resolution.box_is_wide) return;
  Coarseness all;
  std::mutex adding;
  c.team.split(c.slot_count(), [&](int /*share*/, int first, int end) {
    Coarseness own;
    for (int slot = first; slot < end; ++slot) own.add(c.w, geometry, slot);
    const std::scoped_lock lock(adding);
    all = {all.sum + own.sum, all.atoms + own.atoms};
  });
  all.void_step_if_too_coarse(c.w, geometry);
}

}  // namespace nbtwin::cpu
