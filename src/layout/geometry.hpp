// The periodic box as the stages take it.
#pragma once

#include "layout/entry.hpp"
#include "layout/flaw.hpp"
#include "layout/turn.hpp"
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

/// What follows from the box; see step_setup.hpp.
struct Geometry {
  Lattice lattice;
  Triangular<double> box, inverse;
  Float3 inverse_width;  ///< 1 / the distance between opposite faces.
  float cutoff;          ///< The longer of the two.
  float outer_radius;    ///< Of a list made in this box.
  float inner_radius;
  float
      shortfall;  ///< By which the Coulomb cut-off is shorter, and so the lists' radii for charges.
  float rounding;  ///< A length that covers the rounding of positions in this box.
  Images images;
  /// Whether a pair may have more than one image inside the cut-off, or an atom one of its own.
  bool has_other_images;
  Flaw flaw;    ///< With one, the step is void, and the rest is that of some valid box.
  Int3 slices;  ///< Along each box vector; see occupancy.hpp.
  Resolution resolution;
  Turn turn;
  Double3 offset;  ///< See `UprightBox`.
  int aging;       ///< 0 if the step computes no pairs, and so takes no time of their lists.
  bool operator==(const Geometry&) const = default;
};

}  // namespace nbtwin
