#include "physics/fitting.hpp"

#include <algorithm>
#include <span>

namespace nbtwin {
namespace {

/// The weighted least-squares polynomial through f on [-1, 1], built from polynomials that are
/// orthogonal on the nodes (Forsythe's method). It needs no solver, so it rounds alike everywhere.
template <class Function, class Weight>
void fit_polynomial(std::span<float> result, const Function& f, const Weight& weight) {
  constexpr int nodes = 96;
  struct Basis {
    std::array<double, nodes> value{};
    std::array<double, max_screening_degree + 3> coefficient{};
    double norm = 1;
  };
  std::array<double, nodes> x{};
  std::array<double, nodes> residual{};
  for (int n = 0; n < nodes; ++n) {
    x[n] = elementary::unit_root(2 * n + 1, 4LL * nodes).cos;
    residual[n] = f(x[n]);
  }

  Basis previous;
  Basis current;
  current.value.fill(1);
  current.coefficient[0] = 1;
  decltype(current.coefficient) sum{};
  for (std::size_t degree = 0; degree < result.size(); ++degree) {
    double overlap = 0;
    double centre = 0;
    current.norm = 0;
    for (int n = 0; n < nodes; ++n) {
      const double weighted = weight(x[n]) * current.value[n];
      current.norm += weighted * current.value[n];
      centre += weighted * current.value[n] * x[n];
      overlap += weighted * residual[n];
    }
    const double share = overlap / current.norm;
    const double a = centre / current.norm;
    const double b = current.norm / previous.norm;
    Basis next;
    for (int n = 0; n < nodes; ++n) {
      residual[n] -= share * current.value[n];
      next.value[n] = (x[n] - a) * current.value[n] - b * previous.value[n];
    }
    for (std::size_t k = 0; k <= degree; ++k) {
      sum[k] += share * current.coefficient[k];
      next.coefficient[k] -= a * current.coefficient[k] + b * previous.coefficient[k];
      next.coefficient[k + 1] += current.coefficient[k];
    }
    previous = current;
    current = next;
  }
  std::transform(sum.begin(), sum.begin() + std::ssize(result), result.begin(),
                 [](double c) { return static_cast<float>(c); });
}

}  // namespace

ScreeningFit fit_screening(const std::function<elementary::Screening(double)>& screening,
                           double cutoff, int degree, const std::function<double(double)>& weight) {
  ScreeningFit fit{};
  fit.degree = degree;
  fit.to_unit = static_cast<float>(2 / (cutoff * cutoff));
  const auto at = [&](double x) { return screening((x + 1) / fit.to_unit); };
  fit_polynomial(
      std::span<float>(fit.force, degree + 1), [&](double x) { return at(x).force; }, weight);
  fit_polynomial(
      std::span<float>(fit.potential, degree + 2), [&](double x) { return at(x).potential; },
      weight);
  return fit;
}

// Newton's divided differences, multiplied out.
std::array<double, 4> cubic_through(const std::array<double, 4>& x, std::array<double, 4> y) {
  for (int level = 1; level < 4; ++level) {
    for (int k = 3; k >= level; --k) y[k] = (y[k] - y[k - 1]) / (x[k] - x[k - level]);
  }
  for (int level = 2; level >= 0; --level) {
    for (int k = level; k < 3; ++k) y[k] -= x[level] * y[k + 1];
  }
  return y;
}

std::array<double, 4> cubic_nodes(double low, double high) {
  constexpr double outer = elementary::unit_root(1, 16).cos;
  constexpr double inner = elementary::unit_root(3, 16).cos;
  const auto at = [&](double x) { return low + (high - low) * (1 + x) / 2; };
  return {at(outer), at(inner), at(-inner), at(-outer)};
}

}  // namespace nbtwin
