// Two unit charges in a direct Ewald sum, in any precision. Lengths are in units of 1 / beta. A
// pair of Gaussians has erf(r / w) / r, where w^2 is twice the sum of their variances.
#pragma once

#include "physics/dual.hpp"

namespace nbtwin {

template <class Real>
struct UnitPair {
  Real potential;
  Real slope;      ///< (dV/dr) / r
  Real by_width2;  ///< dV/d(w^2)
};

/// erf(r / w) / r, at any distance.
template <class Real>
NBTWIN_INLINE UnitPair<Real> smooth_pair(Real r2, Real width2) {
  using T = decltype(value_of(r2));
  constexpr auto at_zero = static_cast<T>(2 * elementary::inverse_sqrt_pi);
  const Real a = inverse_root(width2);
  const Real z = r2 * a * a;
  const Real bell = at_zero * exponential(-z);
  Real g(0);
  Real slope(0);
  if (value_of(z) < T(0.25)) {
    // The closed form of the slope cancels here, so both are their series.
    Real term(at_zero);
    for (int n = 0; n < 12; ++n) {
      g = g + T(1) / T(2 * n + 1) * term;
      slope = slope - T(2) / T(2 * n + 3) * term;
      term = T(-1) / T(n + 1) * z * term;
    }
  } else {
    const Real inverse = inverse_root(z);
    const Real x = z * inverse;
    g = chained(x, std::erf(value_of(x)), value_of(bell)) * inverse;
    slope = (bell - g) * inverse * inverse;
  }
  const Real a3 = a * a * a;
  return {a * g, a3 * slope, T(-0.5) * a3 * bell};
}

/// For a periodic system, what the waves leave of the pair; else all of it. A `width2` of 0 means
/// two point charges. At r = 0 they are one charge, which does not act on itself.
template <class Real>
NBTWIN_INLINE UnitPair<Real> direct_pair(Real r2, Real width2, bool is_periodic) {
  using T = decltype(value_of(r2));
  if (value_of(width2) == 0 && value_of(r2) > 0) {
    const Real inverse = inverse_root(r2);
    if (!is_periodic) return {inverse, -(inverse * inverse * inverse), Real(0)};
    const Real bell = static_cast<T>(2 * elementary::inverse_sqrt_pi) * exponential(-r2);
    const Real r = r2 * inverse;
    const Real potential = chained(r, std::erfc(value_of(r)), -value_of(bell)) * inverse;
    return {potential, -(potential + bell) * inverse * inverse, Real(0)};
  }
  const UnitPair<Real> own = value_of(width2) > 0 ? smooth_pair(r2, width2) : UnitPair<Real>{};
  if (!is_periodic) return own;
  const UnitPair<Real> waves = smooth_pair(r2, Real(1));
  return {own.potential - waves.potential, own.slope - waves.slope, own.by_width2};
}

}  // namespace nbtwin
