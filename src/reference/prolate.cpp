#include "reference/prolate.hpp"

#include <cmath>
#include <numbers>

namespace nbtwin::reference {

// In the even Legendre polynomials, the function's differential equation is a tridiagonal matrix.
// Inverse iteration finds its lowest eigenvector.
ProlateFunction::ProlateFunction(double tolerance) : series_(32, 1.0) {
  double& c = bandwidth_;
  for (int round = 0; round < 60; ++round)
    c = std::log(2 * std::sqrt(std::numbers::pi * c) / tolerance);
  const auto beside = [&](int row) {
    const double n = 2 * row;
    return c * c * (n + 2) * (n + 1) / ((2 * n + 3) * std::sqrt((2 * n + 1) * (2 * n + 5)));
  };
  std::vector<double>& v = series_;
  const auto rows = static_cast<int>(v.size());
  std::vector<double> pivot(rows);
  for (int round = 0; round < 40; ++round) {
    for (int row = 0; row < rows; ++row) {
      const double n = 2 * row;
      const double diagonal =
          n * (n + 1) + c * c * (2 * n * (n + 1) - 1) / ((2 * n + 3) * (2 * n - 1));
      const double factor = row > 0 ? beside(row - 1) / pivot[row - 1] : 0;
      pivot[row] = diagonal - (c - 1.5) - (row > 0 ? factor * beside(row - 1) : 0);
      if (row > 0) v[row] -= factor * v[row - 1];
    }
    for (int row = rows - 1; row >= 0; --row)
      v[row] = (v[row] - (row + 1 < rows ? beside(row) * v[row + 1] : 0)) / pivot[row];
  }
  for (int row = 0; row < rows; ++row) v[row] *= std::sqrt(2 * row + 0.5);
  const double at_centre = value(0);
  for (double& term : v) term /= at_centre;
  for (int round = 0; round < 12; ++round) first_zero_ -= value(first_zero_) / slope(first_zero_);
}

ProlateFunction::Point ProlateFunction::at(double u) const {
  Point sum;
  double below = 0;  // The odd polynomial before the n-th.
  double p = 1;
  double p_slope = 0;
  double n = 0;
  for (const double weight : series_) {
    const double above = ((2 * n + 1) * u * p - n * below) / (n + 1);
    sum.value += weight * p;
    sum.slope += weight * p_slope;
    sum.integral += weight * (above - below) / (2 * n + 1);
    below = above;
    p = ((2 * n + 3) * u * above - (n + 1) * p) / (n + 2);
    p_slope += (2 * n + 3) * above;
    n += 2;
  }
  return sum;
}

}  // namespace nbtwin::reference
