#pragma once

#include <cstdint>

#include "layout/slots.hpp"

// Where in the box the atoms are. The sort counts them into slices along each box vector, and then
// lays its cells over squeezed coordinates, in which a slice is only as thick as it is full.
// Vacuum, vapour and stray atoms thus take few cells, and the cells that there is storage for go
// where the atoms are.
namespace nbtwin {

inline constexpr int most_slices = 4096;
/// A box that is not wide needs no more.
inline constexpr int usual_slices = 128;

/// For each axis, a number for each slice and one more.
struct SliceTable {
  std::int32_t* data;
  int pitch;

  [[nodiscard]] NBTWIN_INLINE int size() const { return 3 * pitch; }

  [[nodiscard]] NBTWIN_INLINE std::int32_t* along(int axis) const {
    return data + static_cast<std::ptrdiff_t>(axis) * pitch;
  }
};

/// For a fractional coordinate in [0, 1].
NBTWIN_INLINE int bin_of(float s, int bins) {
  return clamped(static_cast<int>(s * static_cast<float>(bins)), 0, bins - 1);
}

/// A slice with so many atoms keeps its whole thickness: half as many as a typical atom's slice
/// has. `squares` is the sum of the squared counts.
NBTWIN_INLINE int full_slice(std::uint64_t squares, int atoms) {
  return greater(static_cast<int>(squares / greater(atoms, 1) / 2), 1);
}

/// The squeezed coordinate, in [0, 1]. `start` has the summed thicknesses before each slice. The
/// function never decreases, rounding included.
NBTWIN_INLINE float squeezed(const std::int32_t* start, int slices, float s) {
  const double along = clamped(static_cast<double>(s), 0.0, 1.0) * slices;
  const int slice = lesser(static_cast<int>(along), slices - 1);
  const double depth = start[slice] + (along - slice) * (start[slice + 1] - start[slice]);
  return static_cast<float>(depth / start[slices]);
}

NBTWIN_INLINE Float3 squeezed(const SliceTable& start, const Int3& slices, const Float3& s) {
  return {squeezed(start.along(0), slices.x, s.x), squeezed(start.along(1), slices.y, s.y),
          squeezed(start.along(2), slices.z, s.z)};
}

/// The same for a corner of a region that may reach into the neighbouring boxes. `slack` moves it
/// outwards, to cover the rounding there.
NBTWIN_COLD Float3 squeezed_corner(SliceTable start, Int3 slices, Float3 s, float slack) {
  const Float3 image{floorf(s.x), floorf(s.y), floorf(s.z)};
  return image + squeezed(start, slices, s - image) + Float3{slack, slack, slack};
}

}  // namespace nbtwin
