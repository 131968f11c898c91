#pragma once

#include <cmath>

#include "base/vector.hpp"

// Double-precision functions made of + - * / alone. A platform's own differ in the last bit, which
// would reach the tables and break exact mode. None of them is on a hot path.
namespace nbtwin::elementary {

inline constexpr double pi = 3.14159265358979323846;
inline constexpr double inverse_sqrt_pi = 0.56418958354775628695;

struct UnitRoot {
  double cos, sin;
};

/// The angle 2 pi k / n, for k >= 0.
NBTWIN_INLINE constexpr UnitRoot unit_root(long long k, long long n) {
  const long long quarters = (8 * (k % n) + n) / (2 * n);
  const double x =
      pi / 2 * static_cast<double>(4 * (k % n) - quarters * n) / static_cast<double>(n);
  double c = 1;
  double s = 1;
  for (int term = 18; term > 0; term -= 2) {
    c = 1 - c * x * x / (term * (term - 1));
    s = 1 - s * x * x / (term * (term + 1));
  }
  s *= x;
  switch (quarters % 4) {
    case 0:
      return {c, s};
    case 1:
      return {-s, c};
    case 2:
      return {-c, -s};
    default:
      return {s, -c};
  }
}

/// exp(-x) for x >= 0.
NBTWIN_INLINE double exp_of_minus(double x) {
  if (x > 700) return 0;
  constexpr double ln2 = 0.69314718055994530942;
  const int halvings = static_cast<int>(x / ln2);
  const double r = halvings * ln2 - x;
  double sum = 1;
  for (int term = 17; term > 0; --term) sum = 1 + sum * r / term;
  return ldexp(sum, -halvings);
}

/// The Ewald screening terms at z = (beta r)^2, in units where beta is 1.
struct Screening {
  double potential;  ///< erf(r) / r
  double force;      ///< -(d/dr potential) / r
};

NBTWIN_INLINE Screening ewald_screening(double z) {
  if (z > 42) return {1 / sqrt(z), 1 / (z * sqrt(z))};  // erf is 1 to the last bit
  // sum (2z)^n / (2n+3)!!, whose terms are all positive
  double series = 0;
  double term = 1.0 / 3;
  for (int n = 0; term > 1e-17 * series; ++n) {
    series += term;
    term *= 2 * z / (2 * n + 5);
  }
  const double gaussian = 2 * inverse_sqrt_pi * exp_of_minus(z);
  return {gaussian * (1 + 2 * z * series), 2 * gaussian * series};
}

/// The same for r^-6, whose smooth share is (1 - exp(-z) (1 + z + z^2 / 2)) / r^6.
NBTWIN_INLINE Screening dispersion_screening(double z) {
  if (z > 50) return {1 / (z * z * z), 6 / (z * z * z * z)};
  double series = 0;  // sum z^n / (n+4)!
  double term = 1.0 / 24;
  for (int n = 0; term > 1e-17 * series; ++n) {
    series += term;
    term *= z / (n + 5);
  }
  return {exp_of_minus(z) * (1.0 / 6 + z * series), 6 * exp_of_minus(z) * series};
}

/// For x >= 0.
NBTWIN_INLINE double erfc(double x) {
  if (x < 2) return 1 - x * ewald_screening(x * x).potential;
  double fraction = x;
  for (int n = 80; n > 0; --n) fraction = x + 0.5 * n / fraction;
  return inverse_sqrt_pi * exp_of_minus(x * x) / fraction;
}

/// The point in [low, high] where `is_past` turns true.
template <class Predicate>
NBTWIN_INLINE double bisect(double low, double high, const Predicate& is_past) {
  for (int halving = 0; halving < 60; ++halving) {
    const double middle = 0.5 * (low + high);
    (is_past(middle) ? high : low) = middle;
  }
  return high;
}

/// To about 1e-6, for x > 0.
NBTWIN_INLINE double cube_root(double x) {
  int exponent = 0;
  frexp(x, &exponent);
  double root = ldexp(1.0, exponent / 3);
  for (int step = 0; step < 6; ++step) root = (2 * root + x / (root * root)) / 3;
  return root;
}

}  // namespace nbtwin::elementary
