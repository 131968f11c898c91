// The periodic box as the stages take it.
#pragma once

#include "physics/special_pairs.hpp"

namespace nbtwin {

/// How well floats hold positions in a box; see resolution.hpp.
struct Resolution {
  bool box_is_wide;   ///< Without that, floats hold every position well, and the rest is unused.
  Int3 origin_steps;  ///< The origin is a whole number of so many parts of each box vector.
  float contact2;     ///< Two atoms count as at least this far apart, squared.
  float most_coarseness;

  /// The fractional coordinates of the box run from minus this to 1 minus this.
  [[nodiscard]] NBTWIN_INLINE float below_origin() const { return box_is_wide ? 0.5F : 0.0F; }
  bool operator==(const Resolution&) const = default;
};

/// What follows from the box, worked out on the host whenever it changes.
struct Geometry {
  Lattice lattice;
  Triangular<double> box, inverse;
  Float3 inverse_width;  ///< 1 / the distance between opposite faces.
  float outer_radius;    ///< Of a list made in this box; less than the least width.
  float inner_radius;
  float rounding;  ///< A length that covers the rounding of positions in this box.
  Int3 slices;     ///< Along each box vector; see occupancy.hpp.
  Resolution resolution;
  Double3 offset;  ///< Taken off the positions of a system without a box; see plan/open_space.hpp.
  int aging;       ///< 0 if the step computes no pairs, and so takes no time of their lists.
  bool operator==(const Geometry&) const = default;
};

}  // namespace nbtwin
