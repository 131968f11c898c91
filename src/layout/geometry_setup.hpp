// Works out the `Geometry` of a box, on the host or on the GPU.
#pragma once

#include "layout/cell_grid.hpp"
#include "layout/step_constants.hpp"

namespace nbtwin {

/// Limits on small cells: the boxes that a list may span to either side, and the atoms that may be
/// within its radius of one atom.
inline constexpr int most_image_reach = 511;
inline constexpr double most_neighbours = 4e6;

/// How far a captured graph follows each length of a box in device memory, at the least.
inline constexpr double followed_stretch = 1.07;

NBTWIN_INLINE double volume_of(const Triangular<double>& box) { return box.ax * box.by * box.cz; }

/// Of the coordinates in the box.
NBTWIN_INLINE double extent_of(const Triangular<double>& box) {
  return largest({box.ax + fabs(box.bx) + fabs(box.cx), box.by + fabs(box.cy), box.cz});
}
NBTWIN_INLINE double contact_distance(double cutoff) { return lesser(0.2, 0.2 * cutoff); }
NBTWIN_INLINE bool is_wide(double extent, double cutoff) {
  return extent > 320 * contact_distance(cutoff);
}

/// Whether lists that reach only the 26 neighbours of a box of this least width have some buffer.
NBTWIN_INLINE bool neighbours_suffice(double width, double cutoff) { return cutoff <= 0.9 * width; }

NBTWIN_INLINE bool has_other_images(const Basis<double>& shortest, double cutoff) {
  return 4 * cutoff * cutoff > norm2(shortest.a);
}

/// Returns false if the cell is too small for lists of this radius.
NBTWIN_INLINE bool choose_images(const Triangular<double>& box, const Double3& inverse_width,
                                 double radius, int atoms, Images& images) {
  const Double3 boxes = (radius / 0.98) * inverse_width;
  if (!(largest(boxes) <= most_image_reach)) return false;
  images = Images(Double3{ceil(boxes.x), ceil(boxes.y), ceil(boxes.z)}.as<int>());
  const auto slots = static_cast<std::uint64_t>(SortLimits::of(greater(atoms, 1)).slots);
  return slots << images.bits() >> 32U == 0 &&
         4 * elementary::pi / 3 * radius * radius * radius * atoms <=
             most_neighbours * volume_of(box);
}

NBTWIN_INLINE Resolution resolution_in(const StepConstants& k, double extent, const Int3& slices) {
  // Rounding moves an atom at x by about 2^-24 x. Measured on water, the relative RMS force error
  // is then this times the RMS of x over the distance to the nearest partner.
  constexpr double error_per_coarseness = 1.5e-7;
  const bool has_mesh = k.grid.x != 0;
  // A mesh at the default spacing has an error of 3e-4 itself.
  const double most_error = has_mesh ? 3e-4 : 1e-4;
  const double contact = contact_distance(k.cutoff);
  // A mesh gives the same forces only if the atoms move by whole grid cells.
  const Int3 steps = has_mesh ? k.grid : slices;
  return {is_wide(extent, k.cutoff), k.keeps_origin ? Int3{1, 1, 1} : steps,
          static_cast<float>(contact * contact),
          static_cast<float>(most_error / error_per_coarseness)};
}

NBTWIN_INLINE Triangular<float> to_float(const Triangular<double>& m) {
  const auto f = [](double value) { return static_cast<float>(value); };
  return {f(m.ax), f(m.bx), f(m.by), f(m.cx), f(m.cy), f(m.cz)};
}

/// The open axes must have been fitted to the atoms.
NBTWIN_INLINE Geometry make_geometry(const StepConstants& k, const UprightBox& u) {
  Geometry geometry{};
  geometry.box = u.box;
  geometry.inverse = invert(u.box);
  geometry.turn = u.turn;
  geometry.offset = u.offset;
  geometry.flaw = u.flaw;
  const Double3 inverse_width = inverse_widths(geometry.inverse);
  const double width = 1 / largest(inverse_width);
  const Basis<double> shortest = shortest_basis(basis_of(u.box));
  geometry.lattice = {to_float(u.box),
                      to_float(geometry.inverse),
                      static_cast<float>(width * width / 4),
                      {shortest.a.as<float>(), shortest.b.as<float>(), shortest.c.as<float>()}};
  geometry.inverse_width = inverse_width.as<float>();
  geometry.has_other_images = has_other_images(shortest, k.cutoff);

  const double extent = extent_of(u.box);
  const double rounding = 1e-6 * extent + 1e-5 * k.cutoff;
  geometry.rounding = static_cast<float>(rounding);
  const bool is_near = neighbours_suffice(width, k.cutoff);
  const auto radius = [&](double buffer) {
    const double wanted = k.cutoff + greater(buffer, 2 * rounding);
    return is_near ? lesser(wanted, 0.98 * width) : wanted;
  };
  geometry.cutoff = static_cast<float>(k.cutoff);
  geometry.shortfall = static_cast<float>(k.shortfall);
  geometry.outer_radius = static_cast<float>(radius(k.outer_buffer));
  geometry.inner_radius = static_cast<float>(radius(k.inner_buffer));
  if (!is_near && !choose_images(u.box, inverse_width, radius(k.outer_buffer) + rounding, k.atoms,
                                 geometry.images)) {
    geometry.images = {};
    geometry.flaw = Flaw::box_small;
  }

  const double thickness = lesser(k.cutoff, 1.0) / 2;
  const double most = is_wide(extent, k.cutoff) ? most_slices : usual_slices;
  const auto slices = [&](int axis) {
    return static_cast<int>(clamped(1 / (thickness * inverse_width[axis]), 1.0, most));
  };
  geometry.slices = {slices(0), slices(1), slices(2)};
  geometry.resolution = resolution_in(k, extent, geometry.slices);
  geometry.aging = 1;
  return geometry;
}

}  // namespace nbtwin
