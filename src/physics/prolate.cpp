#include "physics/prolate.hpp"

namespace nbtwin {

// psi solves ((1 - u^2) psi')' + (chi - c^2 u^2) psi = 0, which ties three terms of its power
// series together. Taken from the far end, that gives the one series that converges everywhere, and
// chi is the value for which its first two terms fit the equation too.
Prolate::Prolate(double bandwidth) : bandwidth_(bandwidth) {
  const double c2 = bandwidth * bandwidth;
  const auto set_ratios = [&](double chi) {
    double ratio = 0;
    for (int n = terms - 1; n > 0; --n) {
      const double k = 2 * n;
      series_[n] = ratio = c2 / ((k + 2) * (k + 1) * ratio - k * (k + 1) + chi);
    }
    return 2 * ratio + chi;
  };
  const bool rises = set_ratios(bandwidth - 0.5) > 0;
  set_ratios(elementary::bisect(bandwidth - 1.2, bandwidth - 0.5,
                                [&](double chi) { return (set_ratios(chi) > 0) == rises; }));
  series_[0] = 1;
  for (int n = 1; n < terms; ++n) series_[n] *= series_[n - 1];
  for (int n = terms - 1; n >= 0; --n) integral_ += series_[n] / (2 * n + 1);
}

double Prolate::bandwidth_for(double tolerance) {
  return elementary::bisect(1, 40, [&](double c) {
    return 2 * std::sqrt(elementary::pi * c) * elementary::exp_of_minus(c) < tolerance;
  });
}

double Prolate::operator()(double u2) const {
  double sum = 0;
  for (int n = terms - 1; n >= 0; --n) sum = sum * u2 + series_[n];
  return sum;
}

// Past 1, psi goes as the Bessel function J0(c sqrt(u^2 - 1)).
double Prolate::first_zero() const {
  return elementary::bisect(1, 1 + 12 / (bandwidth_ * bandwidth_),
                            [&](double u2) { return (*this)(u2) < 0; });
}

elementary::Screening Prolate::screening(double r2) const {
  if (r2 > 1) return {1 / std::sqrt(r2), 1 / (r2 * std::sqrt(r2))};
  double value = 0;
  double by_r2 = 0;
  for (int n = terms - 1; n >= 0; --n) {
    by_r2 = by_r2 * r2 + value;
    value = value * r2 + series_[n] / (2 * n + 1);
  }
  return {value / integral_, -2 * by_r2 / integral_};
}

double Prolate::short_range_integral() const {
  double second_moment = 0;
  for (int n = terms - 1; n >= 0; --n) second_moment += series_[n] / (2 * n + 3);
  return 2 * elementary::pi * second_moment / integral_;
}

}  // namespace nbtwin
