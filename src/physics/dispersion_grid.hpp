#pragma once

#include "physics/elementary.hpp"
#include "physics/pair.hpp"

// LJ-PME. The mesh carries -c_i c_j s(r), the smooth share of r^-6, between all atoms, where c is
// the root of an atom's c6 with itself. Inside the cut-off, and for excluded pairs, it is taken out
// again, which leaves the plain potential there.
namespace nbtwin {

struct DispersionGrid {
  float cutoff2;
  float shift;             ///< s at the cut-off, with the potential shift.
  ScreeningFit screening;  ///< s, at the highest degree.
  double beta;             ///< 0 without LJ-PME.
};

/// For an interacting pair with the product `cc`. It is zero past the cut-off.
template <class Math, int Degree, bool WithEnergy, class Real>
NBTWIN_INLINE PairTerm<Real> grid_correction(const DispersionGrid& p, const Real& r2,
                                             const Real& cc) {
  using Fit = ScreenedCoulomb<Degree>;
  const Real zero(0.0F);
  const auto inside = r2 < Real(p.cutoff2);
  PairTerm<Real> term{
      Math::select(inside, cc * Fit::template screening_force<Math>(p.screening, r2), zero), zero,
      zero};
  if constexpr (WithEnergy) {
    const Real s = Fit::template screening_potential<Math>(p.screening, r2);
    term.lj = Math::select(inside, cc * (s - Real(p.shift)), zero);
  }
  return term;
}

NBTWIN_COLD PairTerm<float> far_grid_exclusion(double beta, float r2) {
  const double b2 = beta * beta;
  const elementary::Screening s = elementary::dispersion_screening(b2 * r2);
  return {static_cast<float>(b2 * b2 * b2 * b2 * s.force), 0,
          static_cast<float>(b2 * b2 * b2 * s.potential)};
}

/// For an excluded pair with a product of 1, at any distance.
template <class Math>
NBTWIN_INLINE PairTerm<float> grid_exclusion(const DispersionGrid& p, float r2) {
  using Fit = ScreenedCoulomb<any_degree>;
  if (!(r2 < p.cutoff2)) return far_grid_exclusion(p.beta, r2);
  return {Fit::screening_force<Math>(p.screening, r2), 0,
          Fit::screening_potential<Math>(p.screening, r2)};
}

/// A wave m has the influence -pi^1.5 beta^3 f(x) / volume, where x = pi |m| / beta.
template <class T>
struct DispersionWave {
  T f;
  T u;  ///< f'(x) / 2x
};

NBTWIN_INLINE DispersionWave<double> dispersion_wave(double x) {
  const double gaussian = elementary::exp_of_minus(x * x);
  const double u = x * elementary::erfc(x) / elementary::inverse_sqrt_pi - gaussian;
  return {(gaussian + 2 * x * x * u) / 3, u};
}

/// `dispersion_wave` as cubic pieces. At the last, f is 1e-12 of its peak.
struct DispersionWaves {
  static constexpr int pieces_per_unit = 64;
  static constexpr int pieces = 5 * pieces_per_unit;
  const DispersionWave<Float4>* piece;

  [[nodiscard]] NBTWIN_INLINE DispersionWave<float> at(float x) const {
    const float along = x * pieces_per_unit;
    if (!(along < pieces)) return {0, 0};
    const auto index = static_cast<int>(along);
    const float t = along - static_cast<float>(index);
    const DispersionWave<Float4> c = piece[index];
    return {((c.f.w * t + c.f.z) * t + c.f.y) * t + c.f.x,
            ((c.u.w * t + c.u.z) * t + c.u.y) * t + c.u.x};
  }
};

}  // namespace nbtwin
