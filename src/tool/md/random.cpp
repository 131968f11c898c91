#include "tool/md/random.hpp"

#include <numbers>

namespace nbtwin::dynamics {

double portable_log(double x) {
  int exponent = 0;
  std::frexp(x * std::numbers::sqrt2, &exponent);
  const double near_one = std::ldexp(x, 1 - exponent);
  // log m = 2 atanh s, and |s| < 0.172.
  const double s = (near_one - 1) / (near_one + 1);
  double series = 0;
  for (int k = 21; k > 0; k -= 2) series = series * s * s + 1.0 / k;
  return 2 * s * series + (exponent - 1) * std::numbers::ln2;
}

double portable_exp(double x) {
  if (x < -700) return 0;
  const double halvings = std::round(x / std::numbers::ln2);
  const double rest = x - halvings * std::numbers::ln2;
  double series = 1;
  for (int k = 14; k > 0; --k) series = 1 + series * rest / k;
  return std::ldexp(series, static_cast<int>(halvings));
}

Random::Random(std::int64_t seed, Use use) {
  std::seed_seq words{static_cast<std::uint32_t>(seed), static_cast<std::uint32_t>(seed >> 32),
                      static_cast<std::uint32_t>(use)};
  bits_.seed(words);
}

double Random::uniform() { return (static_cast<double>(bits_() >> 12) + 0.5) * 0x1p-52; }

// Marsaglia's polar method.
double Random::normal() {
  for (;;) {
    const double u = 2 * uniform() - 1;
    const double v = 2 * uniform() - 1;
    const double s = u * u + v * v;
    if (s < 1) return u * std::sqrt(-2 * portable_log(s) / s);
  }
}

Double3 Random::normal3() { return {normal(), normal(), normal()}; }

// Twice a gamma variate of shape count / 2, by the method of Marsaglia and Tsang (2000).
double Random::chi_squared(std::int64_t count) {
  if (count <= 0) return 0;
  if (count == 1) {
    const double x = normal();
    return x * x;
  }
  const double d = 0.5 * static_cast<double>(count) - 1.0 / 3;
  for (;;) {
    const double x = normal();
    const double root = 1 + x / std::sqrt(9 * d);
    const double v = root * root * root;
    if (v > 0 && portable_log(uniform()) < 0.5 * x * x + d * (1 - v + portable_log(v))) {
      return 2 * d * v;
    }
  }
}

}  // namespace nbtwin::dynamics
