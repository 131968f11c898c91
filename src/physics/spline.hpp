#pragma once

#include "physics/math.hpp"

// Cardinal B-splines, which carry charge to the PME grid and the potential back.
namespace nbtwin {

inline constexpr int min_spline_order = 4;
inline constexpr int max_spline_order = 6;

/// Returns `pick.template operator()<Order>()`.
template <class Pick>
auto pick_spline_order(int order, const Pick& pick) {
  if (order == 4) return pick.template operator()<4>();
  if (order == 5) return pick.template operator()<5>();
  return pick.template operator()<6>();
}

/// An atom's weights on Order points along one axis, and their derivatives in grid units.
template <class Real, int Order>
struct Spline {
  Real weight[Order];
  Real slope[Order];
};

/// `t` in [0, 1] is how far the atom is past the first of its points.
template <int Order, class Real>
NBTWIN_INLINE Spline<Real, Order> spline(const Real& t) {
  Spline<Real, Order> result;
  Real* w = result.weight;
  w[0] = Real(1.0F) - t;
  w[1] = t;
  // The recursion without its divisions, which leaves a factor of (order - 1)! to remove.
  int factorial = 1;
  NBTWIN_UNROLL
  for (int order = 3; order <= Order; ++order) {
    if (order == Order) {
      const Real scale = Real(1.0F) / Real(static_cast<float>(factorial));
      result.slope[0] = -w[0] * scale;
      NBTWIN_UNROLL
      for (int k = 1; k < Order - 1; ++k) result.slope[k] = (w[k - 1] - w[k]) * scale;
      result.slope[Order - 1] = w[Order - 2] * scale;
    }
    w[order - 1] = t * w[order - 2];
    NBTWIN_UNROLL
    for (int k = order - 2; k > 0; --k) {
      w[k] = (t + Real(static_cast<float>(order - 1 - k))) * w[k - 1] +
             (Real(static_cast<float>(k + 1)) - t) * w[k];
    }
    w[0] = (Real(1.0F) - t) * w[0];
    factorial *= order - 1;
  }
  const Real scale = Real(1.0F) / Real(static_cast<float>(factorial));
  NBTWIN_UNROLL
  for (int k = 0; k < Order; ++k) w[k] = w[k] * scale;
  return result;
}

/// A place along one axis of the grid: a whole number of points in [0, size), and the rest.
template <class Real>
struct GridCoordinate {
  Real point, rest;
};

template <class Math, class Real>
NBTWIN_INLINE GridCoordinate<Real> grid_coordinate(const Real& fractional, int points) {
  const Real size(static_cast<float>(points));
  const Real u = (fractional - nearest_integer(fractional - Real(0.5F))) * size;
  const Real point = Math::max(nearest_integer(u - Real(0.5F)), Real(0.0F));
  return {Math::select(point < size, point, Real(0.0F)), u - point};
}

struct GridPlace {
  Int3 point;
  Float3 rest;
};

NBTWIN_INLINE GridPlace grid_place(const Triangular<float>& inverse, const Int3& size,
                                   const Float4& xq) {
  const Float3 s = inverse.apply(xq.xyz());
  const auto x = grid_coordinate<ScalarMath<false>>(s.x, size.x);
  const auto y = grid_coordinate<ScalarMath<false>>(s.y, size.y);
  const auto z = grid_coordinate<ScalarMath<false>>(s.z, size.z);
  return {Float3{x.point, y.point, z.point}.as<int>(), {x.rest, y.rest, z.rest}};
}

NBTWIN_INLINE int wrapped(int point, int size) { return point < size ? point : point - size; }

/// For points below twice the size.
NBTWIN_INLINE int grid_index(const Int3& size, const Int3& point) {
  return (wrapped(point.x, size.x) * size.y + wrapped(point.y, size.y)) * size.z +
         wrapped(point.z, size.z);
}

/// An atom's points along z. Exact mode's are not `Fused`.
template <int Order, bool Fused = false>
struct GridRow {
  float points[Order];

  template <class Point>
  NBTWIN_INLINE static GridRow of(const Point& point) {
    GridRow row;
    NBTWIN_UNROLL
    for (int c = 0; c < Order; ++c) row.points[c] = point(c);
    return row;
  }
  NBTWIN_INLINE float operator[](int c) const { return points[c]; }
  [[nodiscard]] NBTWIN_INLINE GridRow plus(float scale, const GridRow& other) const {
    return of([&](int c) {
      return Fused ? fmaf(scale, other.points[c], points[c]) : points[c] + scale * other.points[c];
    });
  }
  NBTWIN_INLINE friend GridRow operator*(float scale, const GridRow& row) {
    return of([&](int c) { return scale * row.points[c]; });
  }
};

/// The interpolated potential, and its gradient in grid units.
template <class Real>
struct GridSample {
  Vector3<Real> gradient;
  Real value;
};

/// `row(a, b)` returns the points along
/// z at the atom's a-th x and b-th y, as a type like `GridRow`.
template <int Order, class Axis, class LoadRow>
NBTWIN_INLINE GridSample<float> interpolate(const Axis& x, const Axis& y, const Axis& z,
                                            const LoadRow& row) {
  using Row = decltype(row(0, 0));
  Row along_x{};
  Row along_y{};
  Row level{};
  NBTWIN_UNROLL
  for (int a = 0; a < Order; ++a) {
    Row values = row(a, 0);
    Row plane = y.weight[0] * values;
    Row plane_slope = y.slope[0] * values;
    NBTWIN_UNROLL
    for (int b = 1; b < Order; ++b) {
      values = row(a, b);
      plane = plane.plus(y.weight[b], values);
      plane_slope = plane_slope.plus(y.slope[b], values);
    }
    along_x = along_x.plus(x.slope[a], plane);
    along_y = along_y.plus(x.weight[a], plane_slope);
    level = level.plus(x.weight[a], plane);
  }
  GridSample<float> sum{};
  NBTWIN_UNROLL
  for (int c = 0; c < Order; ++c) {
    const float height = level[c];
    sum = {sum.gradient +
               Float3{z.weight[c] * along_x[c], z.weight[c] * along_y[c], z.slope[c] * height},
           sum.value + z.weight[c] * height};
  }
  return sum;
}

/// The force on a unit source.
template <class Real>
NBTWIN_INLINE Vector3<Real> mesh_field(const Triangular<float>& inverse, const Int3& grid,
                                       const Vector3<Real>& gradient) {
  const Float3 size = grid.as<float>();
  return -inverse.apply_transposed(Vector3<Real>{
      gradient.x * Real(size.x), gradient.y * Real(size.y), gradient.z * Real(size.z)});
}

}  // namespace nbtwin
