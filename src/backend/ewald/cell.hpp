// A cell of any orientation, and the split of its Ewald sum between pairs and waves.
#pragma once

#include <cstdint>

#include "physics/dual.hpp"

namespace nbtwin::ewald {

template <class T>
struct Rows {
  Vector3<T> a, b, c;

  /// The row vector times the matrix.
  [[nodiscard]] NBTWIN_INLINE Vector3<T> combine(const Vector3<T>& v) const {
    return v.x * a + v.y * b + v.z * c;
  }
  /// The matrix times the column vector.
  [[nodiscard]] NBTWIN_INLINE Vector3<T> project(const Vector3<T>& v) const {
    return {dot(a, v), dot(b, v), dot(c, v)};
  }
  [[nodiscard]] NBTWIN_INLINE T determinant() const { return dot(a, cross(b, c)); }
  /// The transposed inverse: `project` gives fractional coordinates.
  [[nodiscard]] NBTWIN_INLINE Rows reciprocal() const {
    return (T(1) / determinant()) * Rows{cross(b, c), cross(c, a), cross(a, b)};
  }
  template <class U>
  [[nodiscard]] NBTWIN_INLINE Rows<U> as() const {
    return {a.template as<U>(), b.template as<U>(), c.template as<U>()};
  }
  NBTWIN_INLINE friend Rows operator*(const T& scale, const Rows& m) {
    return {scale * m.a, scale * m.b, scale * m.c};
  }
};

/// The same lattice, with vectors that are about as short as can be. A tie changes nothing, so that
/// a symmetric cell keeps its basis under a small strain.
template <class T>
NBTWIN_INLINE Rows<T> shortened(Rows<T> m) {
  for (int useless = 0; useless < 3; m = {m.b, m.c, m.a}) {
    ++useless;
    for (int k = 0; k < 4; ++k) {
      const Vector3<T> step = k < 2 ? (k == 0 ? m.b : m.c) : (k == 2 ? m.b + m.c : m.b - m.c);
      const Double3 along = value_of(step);
      const Vector3<T> other = m.a - T(rint(dot(value_of(m.a), along) / norm2(along))) * step;
      if (!(norm2(value_of(other)) < 0.999 * norm2(value_of(m.a)))) continue;
      m.a = other;
      useless = 0;
    }
  }
  return m;
}

/// Along each lattice vector, the pairs are found either in three neighbouring bins, or in one bin
/// at several images.
struct Split {
  double cutoff = 0;  ///< 0 if the cell has no split that can be computed.
  Int3 bins{1, 1, 1};
  Int3 reach{};  ///< In bins or in images, to either side.
  Int3 waves{};  ///< The largest wave numbers.

  /// The waves fill half of a box, from the wave 0 on.
  [[nodiscard]] NBTWIN_INLINE int wave_count() const {
    return ((2 * waves.x + 1) * (2 * waves.y + 1) * (2 * waves.z + 1) + 1) / 2;
  }
  [[nodiscard]] NBTWIN_INLINE Int3 wave_numbers(int wave) const {
    const int place = wave + wave_count() - 1;
    const int row = place / (2 * waves.z + 1);
    return Int3{row / (2 * waves.y + 1), row % (2 * waves.y + 1), place % (2 * waves.z + 1)} -
           waves;
  }
};

/// The cheapest split in which beta times the cut-off is `sharpness`, and the waves end where
/// they have fallen as far. Cut-offs come from a ladder, so that a small strain changes no split,
/// and the energy stays a smooth function. Its odd scale keeps round cells off its steps.
template <class T>
NBTWIN_INLINE Split choose_split(const Rows<T>& cell, int atoms, double sharpness,
                                 double least_cutoff, std::int64_t most_waves) {
  constexpr double ladder_scale = 0.9371, ladder_step = 1.0905077326652577;  // 2^(1/8)
  constexpr double most_images = 1e6;
  const Rows<double> vectors{value_of(cell.a), value_of(cell.b), value_of(cell.c)};
  const Rows<double> across = vectors.reciprocal();
  const double volume = fabs(vectors.determinant());
  const Double3 length{sqrt(norm2(vectors.a)), sqrt(norm2(vectors.b)), sqrt(norm2(vectors.c))};
  const Double3 inverse_width{sqrt(norm2(across.a)), sqrt(norm2(across.b)), sqrt(norm2(across.c))};
  const double first = greater(cbrt(volume / atoms), least_cutoff);

  Split best;
  double least_cost = INFINITY;
  for (double r = ladder_scale * exp2(ceil(8 * log2(first / ladder_scale)) / 8);;
       r *= ladder_step) {
    double bins[3], reach[3], waves[3];
    double visits = 1, images = 1, wave_box = 1;
    NBTWIN_UNROLL
    for (int axis = 0; axis < 3; ++axis) {
      const double span = r * inverse_width[axis];
      bins[axis] = span < 0.25 ? floor(1 / span) : 1;
      reach[axis] = span < 0.25 ? 1 : ceil(span - 0.5);
      waves[axis] = floor(sharpness * sharpness * length[axis] / (elementary::pi * r));
      images *= 2 * reach[axis] + 1;
      visits *= (2 * reach[axis] + 1) / bins[axis];
      wave_box *= 2 * waves[axis] + 1;
    }
    // For one atom. A distance test costs 3, since on a GPU it mostly waits for some other thread's
    // pair. One inside the cut-off costs 4 more, and a wave 3 for its amplitude and 3 for its
    // force.
    const double pairs = images + atoms * (3 * visits + 4 * 4.19 * r * r * r / volume);
    if (!(pairs < least_cost) || images > most_images) return best;
    const double cost = pairs + wave_box / 4 * 2 * 3;
    if (!(cost < least_cost) || wave_box + 1 > 2.0 * static_cast<double>(most_waves) ||
        bins[0] * bins[1] * bins[2] > atoms)
      continue;
    const auto whole = [](const double* v) { return Double3{v[0], v[1], v[2]}.as<int>(); };
    best = {r, whole(bins), whole(reach), whole(waves)};
    least_cost = cost;
  }
}

}  // namespace nbtwin::ewald
