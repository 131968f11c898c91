// Numbers that carry their derivative along one direction. A formula for a gradient that is run on
// them gives the Hessian times that direction.
#pragma once

#include <cmath>

#include "physics/elementary.hpp"

namespace nbtwin {

template <class T>
struct Dual {
  T value, slope;

  Dual() = default;
  NBTWIN_INLINE Dual(T given, T along = 0) : value(given), slope(along) {}  // NOLINT(*explicit*)
  template <class U>
  NBTWIN_INLINE explicit Dual(const Dual<U>& other)
      : value(static_cast<T>(other.value)), slope(static_cast<T>(other.slope)) {}

  NBTWIN_INLINE friend Dual operator-(Dual a) { return {-a.value, -a.slope}; }
  NBTWIN_INLINE friend Dual operator+(Dual a, Dual b) {
    return {a.value + b.value, a.slope + b.slope};
  }
  NBTWIN_INLINE friend Dual operator-(Dual a, Dual b) {
    return {a.value - b.value, a.slope - b.slope};
  }
  NBTWIN_INLINE friend Dual operator*(Dual a, Dual b) {
    return {a.value * b.value, a.value * b.slope + a.slope * b.value};
  }
  NBTWIN_INLINE friend Dual operator*(T a, Dual b) { return {a * b.value, a * b.slope}; }
  NBTWIN_INLINE friend Dual operator/(Dual a, Dual b) {
    const T quotient = a.value / b.value;
    return {quotient, (a.slope - quotient * b.slope) / b.value};
  }
};

template <class T>
NBTWIN_INLINE T value_of(T x) {
  return x;
}
template <class T>
NBTWIN_INLINE T value_of(Dual<T> x) {
  return x.value;
}
template <class T>
NBTWIN_INLINE auto value_of(const Vector3<T>& v) {
  return Vector3<decltype(value_of(v.x))>{value_of(v.x), value_of(v.y), value_of(v.z)};
}

/// f(x), from f and its derivative at the value of x.
template <class T>
NBTWIN_INLINE T chained(T /*x*/, T f, T /*derivative*/) {
  return f;
}
template <class T>
NBTWIN_INLINE Dual<T> chained(Dual<T> x, T f, T derivative) {
  return {f, derivative * x.slope};
}

template <class Real>
NBTWIN_INLINE Real exponential(Real x) {
  const auto f = std::exp(value_of(x));
  return chained(x, f, f);
}

template <class Real>
NBTWIN_INLINE Real inverse_root(Real x) {
#if defined(__CUDA_ARCH__)
  const auto f = rsqrt(value_of(x));
#else
  const auto f = 1 / std::sqrt(value_of(x));
#endif
  return chained(x, f, -f * f * f / 2);
}

template <class Real>
struct Phase {
  Real cos, sin;
};

/// Of the angle 2 pi `turns`.
template <class Real>
NBTWIN_INLINE Phase<Real> phase_of(Real turns) {
  using T = decltype(value_of(turns));
  constexpr auto full = static_cast<T>(2 * elementary::pi);
  T cos;
  T sin;
  // On a GPU, rint would take the place of a sine in the unit that sets the pace.
  constexpr T rounder = sizeof(T) == sizeof(float) ? 0x1.8p23 : 0x1.8p52;
  const T angle = full * (value_of(turns) - (value_of(turns) + rounder - rounder));
#if defined(__CUDA_ARCH__)
  if constexpr (std::is_same_v<T, float>) {
    __sincosf(angle, &sin, &cos);  // Within a turn it is right to 4e-7.
  } else {
    sincos(angle, &sin, &cos);
  }
#else
  cos = std::cos(angle);
  sin = std::sin(angle);
#endif
  return {chained(turns, cos, -full * sin), chained(turns, sin, full * cos)};
}

}  // namespace nbtwin
