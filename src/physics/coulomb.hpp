#pragma once

#include "physics/math.hpp"

// Every Coulomb method is 1/r less a smooth screening potential s(r^2): erf(beta r)/r or
// that of prolate.hpp for PME, c - k r^2 for reaction field, and a constant for the plain cut-off.
// Inside the cut-off s is held as a polynomial, so one evaluator serves all three. Charges carry
// sqrt(f / epsilon_r).
namespace nbtwin {

inline constexpr double electric_conversion = 138.935457644382;  // kJ nm / (mol e^2)

inline constexpr int max_screening_degree = 18;

/// Up to this degree, floats hold a polynomial in r^2 itself, which saves an operation. The
/// argument of a longer one runs from -1 to 1.
inline constexpr int most_plain_degree = 6;

struct ScreeningFit {
  int degree;                                 ///< Of `force`.
  float scale, offset;                        ///< The polynomials' argument is r^2 scale - offset.
  float force[max_screening_degree + 1];      ///< -(ds/dr) / r
  float potential[max_screening_degree + 2];  ///< s
};

/// Takes the degree from the fit. A CPU runs the loop for free, and needs far fewer kernels.
inline constexpr int any_degree = -1;

/// Degree 0 is exact for reaction field and the plain cut-off.
template <int Degree>
struct ScreenedCoulomb {
  float cutoff2;

  template <class Math, class Real>
  NBTWIN_INLINE static Real screening_force(const ScreeningFit& fit, const Real& r2) {
    return evaluate<Math, 0>(fit, fit.force, r2);
  }
  template <class Math, class Real>
  NBTWIN_INLINE static Real screening_potential(const ScreeningFit& fit, const Real& r2) {
    return evaluate<Math, 1>(fit, fit.potential, r2);
  }

 private:
  template <class Math, int Extra, class Real>
  NBTWIN_INLINE static Real evaluate(const ScreeningFit& fit, const float* c, const Real& r2) {
    constexpr bool is_plain = Degree != any_degree && Degree <= most_plain_degree;
    const Real x = is_plain ? r2 : Math::fms(r2, Real(fit.scale), Real(fit.offset));
    const int degree = (Degree == any_degree ? fit.degree : Degree) + Extra;
    Real sum(c[degree]);
    if constexpr (Degree == any_degree) {
      for (int k = degree; k-- > 0;) sum = Math::fma(sum, x, Real(c[k]));
    } else {
      NBTWIN_UNROLL
      for (int k = Degree + Extra - 1; k >= 0; --k) sum = Math::fma(sum, x, Real(c[k]));
    }
    return sum;
  }
};

/// For atoms that a list knows to be past the Coulomb cut-off.
struct NoCoulomb {};

}  // namespace nbtwin
