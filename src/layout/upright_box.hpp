// From any cell of the caller's to the one that the stages take: a along x, b in the xy plane, and
// b and c leaning by at most about half a cell. It runs on the host, and for boxes in device memory
// on the GPU.
#pragma once

#include <cmath>

#include "layout/flaw.hpp"
#include "layout/turn.hpp"
#include "nbtwin/buffers.hpp"
#include "physics/images.hpp"

namespace nbtwin {

inline constexpr double max_box_element = 1e6;

/// What the settings ask of a box.
struct BoxRules {
  int least_periodic = 0;    ///< Directions.
  bool keeps_plane = false;  ///< A slab lies in the plane of a and b.
};

struct UprightBox {
  Triangular<double> box{};
  Turn turn;
  /// A bit for each axis that is not periodic. Its box vector is at right angles to the others, and
  /// has length 1 until plan/open_space.hpp has fitted it to the atoms.
  unsigned open = 0;
  Double3 offset{};         ///< Taken off the turned positions, along the open axes.
  Double3 room{};           ///< How far the atoms may extend along the open axes.
  bool is_rebased = false;  ///< The caller's basis was too flat, and a shorter one has its place.
  Flaw flaw = Flaw::none;
  bool operator==(const UprightBox&) const = default;

  [[nodiscard]] NBTWIN_INLINE bool is_open(int axis) const { return (open >> axis & 1U) != 0; }
  [[nodiscard]] NBTWIN_INLINE int periodic() const {
    return (is_open(0) ? 0 : 1) + (is_open(1) ? 0 : 1) + (is_open(2) ? 0 : 1);
  }
  NBTWIN_INLINE double& height(int axis) {
    return axis == 0 ? box.ax : (axis == 1 ? box.by : box.cz);
  }
};

NBTWIN_INLINE Box box_at(const Boxes& boxes, std::size_t system) {
  const std::size_t first = boxes.count == 1 ? 0 : 9 * system;
  Box box;
  NBTWIN_UNROLL
  for (std::size_t k = 0; k < 9; ++k) {
    box.vectors[k / 3][k % 3] = boxes.precision == Precision::float32
                                    ? static_cast<const float*>(boxes.data)[first + k]
                                    : static_cast<const double*>(boxes.data)[first + k];
  }
  return box;
}

NBTWIN_INLINE Basis<double> basis_of(const Triangular<double>& m) {
  return {{m.ax, 0, 0}, {m.bx, m.by, 0}, {m.cx, m.cy, m.cz}};
}
NBTWIN_INLINE Double3 lengths_of(const Triangular<double>& m) {
  const Basis<double> v = basis_of(m);
  return {m.ax, sqrt(norm2(v.b)), sqrt(norm2(v.c))};
}

template <class T>
NBTWIN_INLINE Triangular<T> invert(const Triangular<T>& m) {
  return {1 / m.ax,
          -m.bx / (m.ax * m.by),
          1 / m.by,
          (m.bx * m.cy - m.by * m.cx) / (m.ax * m.by * m.cz),
          -m.cy / (m.by * m.cz),
          1 / m.cz};
}

/// 1 over the distances between opposite faces, from the inverse box.
NBTWIN_INLINE Double3 inverse_widths(const Triangular<double>& inverse) {
  return {sqrt(norm2(Double3{inverse.ax, inverse.bx, inverse.cx})),
          sqrt(norm2(Double3{0, inverse.by, inverse.cy})), inverse.cz};
}
NBTWIN_INLINE double largest(const Double3& v) { return greater(v.x, greater(v.y, v.z)); }

/// Subtracts the multiple of `step` that leaves `v` shortest. Returns whether that changed it.
NBTWIN_INLINE bool shorten(Double3& v, const Double3& step) {
  const double along = dot(v, step);
  if (2 * fabs(along) <= norm2(step)) return false;
  const Double3 other = v - rint(along / norm2(step)) * step;
  if (!(norm2(other) < (1 - 1e-12) * norm2(v))) return false;
  v = other;
  return true;
}

/// Minkowski's reduction: in three dimensions a basis is shortest when no vector is shortened by
/// either of the others, by their sum or by their difference. The shortest vector comes first.
NBTWIN_INLINE Basis<double> shortest_basis(Basis<double> v) {
  for (int turns = 0, useless = 0; useless < 3 || turns % 3 != 0; ++turns) {
    ++useless;
    for (const Double3& step : {v.b, v.c, v.b + v.c, v.b - v.c}) {
      if (shorten(v.a, step)) useless = 0;
    }
    v = {v.b, v.c, v.a};
  }
  if (norm2(v.b) < norm2(v.a)) v = {v.b, v.a, v.c};
  if (norm2(v.c) < norm2(v.b)) v = {v.a, v.c, v.b};
  if (norm2(v.b) < norm2(v.a)) v = {v.b, v.a, v.c};
  return v;
}

namespace uprighting {

NBTWIN_INLINE Double3 unit(const Double3& v) {
  const double length = sqrt(norm2(v));
  return {v.x / length, v.y / length, v.z / length};
}

/// Gives the open directions unit vectors at right angles to all others, along the axes if it can.
NBTWIN_INLINE void complete(Double3 (&v)[3], const UprightBox& u) {
  const Double3 axes[]{{1, 0, 0}, {0, 1, 0}, {0, 0, 1}};
  for (int k = 0; k < 3; ++k) {
    Double3& next = v[(k + 1) % 3];
    Double3& last = v[(k + 2) % 3];
    if (u.periodic() == 0) v[k] = axes[k];
    if (u.periodic() == 2 && u.is_open(k)) v[k] = unit(cross(next, last));
    if (u.periodic() != 1 || u.is_open(k)) continue;
    const Double3 along = unit(v[k]);
    const Double3 aside = axes[(k + (fabs(along[(k + 1) % 3]) < 0.8 ? 1 : 2)) % 3];
    next = unit(aside - dot(aside, along) * along);
    last = cross(along, next);
  }
}

/// Turns the vectors to a triangle, and takes out their lean. A vector and its negative span the
/// same lattice, so the turn is never a mirror, and a virtual site keeps its handedness.
NBTWIN_INLINE void align(const Double3 (&given)[3], UprightBox& u) {
  u.turn = {};
  if (given[0].y != 0 || given[0].z != 0 || given[1].z != 0) {
    const Double3 x = unit(given[0]);
    const Double3 z = unit(cross(given[0], given[1]));
    u.turn = {true, x, cross(z, x), z};
  }
  const auto row = [&](int k) {
    const Double3 v = u.turn.from_caller(given[k]);
    const auto part = [&](int axis) {
      if (axis != k && (u.is_open(axis) || u.is_open(k))) return 0.0;
      return v[k] < 0 ? 0 - v[axis] : v[axis];
    };
    return Double3{part(0), k > 0 ? part(1) : 0, k > 1 ? part(2) : 0};
  };
  // Other programs keep their boxes within half a cell, and a barostat takes them a little past it.
  // Such a box keeps its basis, and with that its PME grid.
  const auto straightened = [](const Double3& v, const Double3& by, int axis) {
    const double lean = v[axis] / by[axis];
    return fabs(lean) > 0.51 ? v - round(lean) * by : v;
  };
  const Double3 a = row(0);
  const Double3 b = straightened(row(1), a, 0);
  const Double3 c = straightened(straightened(row(2), b, 1), a, 0);
  u.box = {a.x, b.x, b.y, c.x, c.y, c.z};
}

/// A flat basis costs grid points and images. One that the caller has made triangular is kept for
/// longer, since a grid may have been chosen for it.
NBTWIN_INLINE bool is_too_flat(const UprightBox& u) {
  const Basis<double> v = basis_of(u.box);
  const double area = u.box.by * u.box.cz;
  if (norm2(v.b) * norm2(v.c) <= 4 * area * area) return false;
  if (u.turn.is_turned || u.open != 0) return true;
  return sqrt(norm2(shortest_basis(v).a)) * largest(inverse_widths(invert(u.box))) > 8;
}

}  // namespace uprighting

/// If it has a `flaw`, the rest means nothing.
NBTWIN_INLINE UprightBox upright(const Box& given, const BoxRules& rules) {
  UprightBox u;
  Double3 v[3];
  for (int k = 0; k < 3; ++k) {
    v[k] = {given.vectors[k][0], given.vectors[k][1], given.vectors[k][2]};
    if (v[k].x == 0 && v[k].y == 0 && v[k].z == 0) u.open |= 1U << k;
    for (int axis = 0; axis < 3; ++axis) {
      if (!(fabs(v[k][axis]) <= max_box_element)) u.flaw = Flaw::box_element;
    }
  }
  if (u.flaw == Flaw::none && u.periodic() < rules.least_periodic) u.flaw = Flaw::box_open;
  if (u.flaw != Flaw::none) return u;
  uprighting::complete(v, u);
  const double volume = dot(v[0], cross(v[1], v[2]));
  if (!(volume * volume > 1e-24 * norm2(v[0]) * norm2(v[1]) * norm2(v[2]))) {
    u.flaw = Flaw::box_singular;
    return u;
  }
  uprighting::align(v, u);
  if (!uprighting::is_too_flat(u)) return u;

  if (u.open != 0 || rules.keeps_plane) {
    Double3& p = v[u.is_open(0) ? 2 : 0];
    Double3& q = v[u.is_open(1) ? 2 : 1];
    while (shorten(p, q) || shorten(q, p)) u.is_rebased = true;
  } else {
    const Basis<double> shortest = shortest_basis({v[0], v[1], v[2]});
    v[0] = shortest.a;
    v[1] = shortest.b;
    v[2] = shortest.c;
    u.is_rebased = true;
  }
  uprighting::align(v, u);
  return u;
}

}  // namespace nbtwin
