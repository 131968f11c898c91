#pragma once

#include <cmath>

#include "physics/math.hpp"

// Periodic images: the 27 neighbours, the nearest one at any distance, and all within a radius.
namespace nbtwin {

/// Three vectors that span a lattice. They point in any direction.
template <class T>
struct Basis {
  Vector3<T> a, b, c;
  bool operator==(const Basis&) const = default;
};

struct Lattice {
  Triangular<float> box, inverse;
  float unique2;  ///< A separation shorter than this is the nearest image: (least width / 2)^2.
  Basis<float> shortest;
  bool operator==(const Lattice&) const = default;
};

/// The image with fractional coordinates in [-1/2, 1/2].
template <class Real>
NBTWIN_INLINE Vector3<Real> central_image(const Lattice& lattice, const Vector3<Real>& d) {
  const Vector3<Real> s = lattice.inverse.apply(d);
  return d - lattice.box.apply(
                 Vector3<Real>{nearest_integer(s.x), nearest_integer(s.y), nearest_integer(s.z)});
}

inline constexpr int image_count = 27;
inline constexpr int central_image_index = 13;

NBTWIN_INLINE constexpr int image_index(int a, int b, int c) {
  return central_image_index + a + 3 * b + 9 * c;
}
/// The multiples of the three lattice vectors, each -1, 0 or 1.
NBTWIN_INLINE constexpr Int3 image_cell(int index) {
  return {index % 3 - 1, index / 3 % 3 - 1, index / 9 - 1};
}
NBTWIN_INLINE Float3 image_shift(const Triangular<float>& box, int index) {
  return box.apply(image_cell(index).as<float>());
}

template <class T>
NBTWIN_INLINE Vector3<T> image_shift(const Basis<T>& basis, int index) {
  const Vector3<T> n = image_cell(index).as<T>();
  return n.x * basis.a + n.y * basis.b + n.z * basis.c;
}

/// Every face of the Voronoi cell lies towards one of a shortest basis's 26 neighbours. So a
/// separation that none of them shortens is the nearest image.
template <class T>
NBTWIN_COLD Vector3<T> nearest_of_images(Basis<T> basis, Vector3<T> d) {
  constexpr int directions = image_count / 2;
  for (int index = 0, useless = 0; useless < directions; index = (index + 1) % directions) {
    const Vector3<T> step = image_shift(basis, index);
    const Vector3<T> image = d - T(std::rint(dot(d, step) / norm2(step))) * step;
    const bool is_nearer = norm2(image) < norm2(d);
    if (is_nearer) d = image;
    useless = is_nearer ? 0 : useless + 1;
  }
  return d;
}

NBTWIN_INLINE Float3 nearest_image(const Lattice& lattice, const Float3& d) {
  const Float3 central = central_image(lattice, d);
  return norm2(central) < lattice.unique2 ? central : nearest_of_images(lattice.shortest, central);
}

/// Calls `visit(d + shift)` for every shift of the lattice but zero that may leave it shorter than
/// `radius`. With `one_of_each_pair`, it leaves out the negative of each shift that it takes. So
/// many `lanes` share the work.
template <class Visit>
NBTWIN_INLINE void for_each_other_image(const Lattice& lattice, const Float3& d, float radius,
                                        bool one_of_each_pair, int lane, int lanes,
                                        const Visit& visit) {
  const Triangular<float>& box = lattice.box;
  const auto first = [&](float at, float step) {
    return static_cast<int>(ceilf((-radius - at) / step));
  };
  const auto is_inside = [&](float at, float step, int n) {
    return at + static_cast<float>(n) * step <= radius;
  };
  for (int c = (one_of_each_pair ? 0 : first(d.z, box.cz)) + lane; is_inside(d.z, box.cz, c);
       c += lanes) {
    const float y = d.y + static_cast<float>(c) * box.cy;
    const bool halves_plane = one_of_each_pair && c == 0;
    for (int b = halves_plane ? 0 : first(y, box.by); is_inside(y, box.by, b); ++b) {
      const float x = d.x + static_cast<float>(c) * box.cx + static_cast<float>(b) * box.bx;
      for (int a = halves_plane && b == 0 ? 0 : first(x, box.ax); is_inside(x, box.ax, a); ++a) {
        if (a != 0 || b != 0 || c != 0) visit(d + box.apply(Int3{a, b, c}.as<float>()));
      }
    }
  }
}

}  // namespace nbtwin
