#include "physics/fitting.hpp"

#include <algorithm>
#include <span>

namespace nbtwin {
namespace {

/// The weighted least-squares polynomial through f on [-1, 1], built from polynomials that are
/// orthogonal on the nodes (Forsythe's method). It needs no solver, so it rounds alike everywhere.
/// The polynomial's own argument runs from `low` to `high`.
template <class Function, class Weight>
void fit_polynomial(std::span<float> result, const Function& f, const Weight& weight,
                    double low = -1, double high = 1) {
  constexpr int nodes = 96;
  struct Basis {
    std::array<double, nodes> value{};
    std::array<double, max_screening_degree + 3> coefficient{};
    double norm = 1;
  };
  std::array<double, nodes> x{};
  std::array<double, nodes> residual{};
  std::array<double, nodes> weights{};
  for (int n = 0; n < nodes; ++n) {
    const double node = elementary::unit_root(2 * n + 1, 4LL * nodes).cos;
    x[n] = (high + low) / 2 + (high - low) / 2 * node;
    residual[n] = f(node);
    weights[n] = weight(node);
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
      const double weighted = weights[n] * current.value[n];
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
  const bool is_plain = degree <= most_plain_degree;
  const double cutoff2 = cutoff * cutoff;
  fit.scale = is_plain ? 1 : static_cast<float>(2 / cutoff2);
  fit.offset = is_plain ? 0 : 1;
  const auto fit_one = [&](std::span<float> result, double elementary::Screening::*which,
                           const auto& by) {
    const auto at = [&](double x) {
      return screening(is_plain ? (x + 1) * cutoff2 / 2 : (x + 1) / fit.scale).*which;
    };
    fit_polynomial(result, at, by, -fit.offset, is_plain ? cutoff2 : 1);
  };
  fit_one({fit.force, fit.force + degree + 1}, &elementary::Screening::force, weight);
  // The errors of the close pairs' energies all have one sign, which shows at so low a degree.
  fit_one({fit.potential, fit.potential + degree + 2}, &elementary::Screening::potential,
          [&](double x) { return is_plain ? 1 : weight(x); });
  return fit;
}

ProlateFit fit_prolate(const Prolate& psi) {
  ProlateFit fit{};
  const double end = psi.first_zero();
  fit_polynomial(
      fit.coefficient, [&](double x) { return psi((x + 1) * end / 2); },
      [](double /*x*/) { return 1.0; });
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
