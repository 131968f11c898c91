// The reference's own prolate spheroidal function of order 0, as a sum of Legendre polynomials.
#pragma once

#include <vector>

namespace nbtwin::reference {

class ProlateFunction {
 public:
  /// For 2 sqrt(pi c) exp(-c) = `tolerance`.
  explicit ProlateFunction(double tolerance);

  [[nodiscard]] double bandwidth() const { return bandwidth_; }
  /// psi(u) / psi(0), and its derivative.
  [[nodiscard]] double value(double u) const { return at(u).value; }
  [[nodiscard]] double slope(double u) const { return at(u).slope; }
  /// Of that from 0 to u, over the same up to 1.
  [[nodiscard]] double share(double u) const { return at(u).integral / integral(); }
  [[nodiscard]] double integral() const { return series_[0]; }
  /// The mean of u^2, weighted by psi.
  [[nodiscard]] double variance() const { return 1.0 / 3 + 2 * series_[1] / (15 * series_[0]); }
  [[nodiscard]] double first_zero() const { return first_zero_; }

 private:
  struct Point {
    double value = 0, slope = 0, integral = 0;
  };
  [[nodiscard]] Point at(double u) const;

  double bandwidth_ = 10;
  double first_zero_ = 1;
  std::vector<double> series_;  ///< Of the even polynomials.
};

}  // namespace nbtwin::reference
