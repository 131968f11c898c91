#pragma once

#include <cmath>

// Marks arithmetic that the CPU and the GPU both run. It gives the same bits on both, so it keeps
// to the operations that IEEE 754 rounds in one way only: + - * /, sqrt, floor and conversions.
#ifdef __CUDACC__
#define NBTWIN_TWINNED __host__ __device__ __forceinline__
#else
#define NBTWIN_TWINNED __attribute__((always_inline)) inline
#endif

namespace nbtwin::dynamics {

template <class Real>
struct Vector3 {
  Real x = 0;
  Real y = 0;
  Real z = 0;

  friend NBTWIN_TWINNED Vector3 operator+(Vector3 a, Vector3 b) {
    return {a.x + b.x, a.y + b.y, a.z + b.z};
  }
  friend NBTWIN_TWINNED Vector3 operator-(Vector3 a, Vector3 b) {
    return {a.x - b.x, a.y - b.y, a.z - b.z};
  }
  friend NBTWIN_TWINNED Vector3 operator*(Real s, Vector3 a) { return {s * a.x, s * a.y, s * a.z}; }
  friend NBTWIN_TWINNED Real dot(Vector3 a, Vector3 b) { return a.x * b.x + a.y * b.y + a.z * b.z; }
  friend NBTWIN_TWINNED Vector3 cross(Vector3 a, Vector3 b) {
    return {a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z, a.x * b.y - a.y * b.x};
  }
  friend NBTWIN_TWINNED Real length(Vector3 a) { return std::sqrt(dot(a, a)); }
  friend NBTWIN_TWINNED Vector3 unit(Vector3 a) { return (1 / length(a)) * a; }
};

using Float3 = Vector3<float>;
using Double3 = Vector3<double>;

NBTWIN_TWINNED Double3 widen(Float3 a) { return {a.x, a.y, a.z}; }
NBTWIN_TWINNED Float3 narrow(Double3 a) {
  return {static_cast<float>(a.x), static_cast<float>(a.y), static_cast<float>(a.z)};
}

/// The lattice vectors: a along x, and b in the xy plane. Nothing wraps along one that is zero.
template <class Real>
struct Cell {
  Vector3<Real> a, b, c;

  /// The image of `r` between the origin and the corner (a.x, b.y, c.z).
  [[nodiscard]] NBTWIN_TWINNED Vector3<Real> wrap(Vector3<Real> r) const {
    if (c.z > 0) r = r - std::floor(r.z / c.z) * c;
    if (b.y > 0) r = r - std::floor(r.y / b.y) * b;
    return a.x > 0 ? r - std::floor(r.x / a.x) * a : r;
  }
};

}  // namespace nbtwin::dynamics
