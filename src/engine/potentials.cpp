#include "engine/potentials.hpp"

#include <algorithm>
#include <array>
#include <cmath>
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

template <class Screening, class Weight>
ScreeningFit fit_screening(const Screening& screening, double cutoff, int degree, double shift,
                           const Weight& weight) {
  ScreeningFit fit{};
  fit.degree = degree;
  fit.to_unit = static_cast<float>(2 / (cutoff * cutoff));
  const auto r2 = [&](double x) { return (x + 1) / fit.to_unit; };
  fit_polynomial(
      std::span<float>(fit.force, degree + 1), [&](double x) { return screening.force(r2(x)); },
      weight);
  fit_polynomial(
      std::span<float>(fit.potential, degree + 2),
      [&](double x) { return screening.potential(r2(x)) + shift; }, weight);
  return fit;
}

double inverse_power(double r, int p) {
  double result = 1;
  for (int k = 0; k < p; ++k) result /= r;
  return result;
}

LjParameters make_lj(const LjSettings& lj) {
  const double end = lj.cutoff;
  const bool force_switch = lj.modifier == LjModifier::force_switch;
  const bool switched = force_switch || lj.modifier == LjModifier::potential_switch;
  const double start = switched ? lj.switch_from : 0;
  const double width = end - start;
  const auto quadratic = [&](int p) {
    return -((p + 4) * end - (p + 1) * start) * inverse_power(end, p + 2) * inverse_power(width, 2);
  };
  const auto cubic = [&](int p) {
    return ((p + 3) * end - (p + 1) * start) * inverse_power(end, p + 2) * inverse_power(width, 3);
  };
  const auto shift = [&](int p) {
    const double plain = inverse_power(end, p) / p;
    if (force_switch) {
      return plain - (quadratic(p) / 3 + cubic(p) / 4 * width) * width * width * width;
    }
    return lj.modifier == LjModifier::potential_shift ? plain : 0;
  };
  const auto both = [](const auto& of) {
    return PerPower{static_cast<float>(of(6)), static_cast<float>(of(12))};
  };
  return {static_cast<float>(end * end),
          static_cast<float>(start),
          static_cast<float>(1 / width),
          both(shift),
          both(quadratic),
          both(cubic)};
}

struct DispersionScreening {
  double beta2;

  [[nodiscard]] double potential(double r2) const {
    return beta2 * beta2 * beta2 * elementary::dispersion_screening(beta2 * r2).potential;
  }
  [[nodiscard]] double force(double r2) const {
    return beta2 * beta2 * beta2 * beta2 * elementary::dispersion_screening(beta2 * r2).force;
  }
};

DispersionGrid make_dispersion_grid(const LjSettings& lj) {
  if (lj.method != LjMethod::pme) return {};
  const double cutoff2 = lj.cutoff * lj.cutoff;
  const DispersionScreening screening{dispersion_beta2(lj)};
  const bool shifted = lj.modifier == LjModifier::potential_shift;
  // The many far pairs are where the function is smallest.
  const auto by_pair_count = [](double x) { return x + 1.1; };
  return {static_cast<float>(cutoff2),
          shifted ? static_cast<float>(screening.potential(cutoff2)) : 0,
          fit_screening(screening, lj.cutoff, max_screening_degree, 0, by_pair_count),
          std::sqrt(screening.beta2)};
}

int lj_variant(LjModifier modifier) {
  if (modifier == LjModifier::force_switch) return 1;
  return modifier == LjModifier::potential_switch ? 2 : 0;
}

}  // namespace

CoulombScreening::CoulombScreening(const CoulombSettings& coulomb) {
  const double r = coulomb.cutoff;
  switch (coulomb.method) {
    case CoulombMethod::cutoff:
      c_rf_ = coulomb.potential_shift ? 1 / r : 0;
      break;
    case CoulombMethod::reaction_field: {
      const double outside = coulomb.epsilon_rf;
      const double inside = coulomb.epsilon_r;
      k_rf_ = (outside == 0 ? 0.5 : (outside - inside) / (2 * outside + inside)) / (r * r * r);
      c_rf_ = 1 / r + k_rf_ * r * r;
      break;
    }
    case CoulombMethod::pme: {
      const double tolerance = coulomb.pme.tolerance;
      beta_ =
          elementary::bisect(0, 8, [&](double x) { return elementary::erfc(x) < tolerance; }) / r;
      shift_ = coulomb.potential_shift ? tolerance / r : 0;
      break;
    }
  }
}

double CoulombScreening::potential(double r2) const {
  return beta_ * elementary::ewald_screening(beta_ * beta_ * r2).potential + c_rf_ - k_rf_ * r2;
}

double CoulombScreening::force(double r2) const {
  return beta_ * beta_ * beta_ * elementary::ewald_screening(beta_ * beta_ * r2).force + 2 * k_rf_;
}

double dispersion_beta2(const LjSettings& lj) {
  const double reach2 = elementary::bisect(0, 64, [&](double z) {
    return elementary::exp_of_minus(z) * (1 + z + z * z / 2) < lj.pme_tolerance;
  });
  return reach2 / (lj.cutoff * lj.cutoff);
}

int coulomb_variant(const CoulombSettings& coulomb) {
  if (coulomb.method != CoulombMethod::pme) return 0;
  // Each degree serves while its error is a tenth or less of what the cut-off leaves out.
  if (coulomb.pme.tolerance >= 5e-5) return 1;
  return coulomb.pme.tolerance >= 8e-6 ? 2 : 3;
}

Potentials make_potentials(const Settings& settings) {
  const CoulombScreening screening(settings.coulomb);
  const double cutoff = settings.coulomb.cutoff;
  const auto cutoff2 = static_cast<float>(cutoff * cutoff);
  const PairVariant variant{coulomb_variant(settings.coulomb), lj_variant(settings.lj.modifier)};
  // Most pairs are far apart, and their errors add up; excluded pairs are mostly close.
  const auto by_pair_count = [](double x) { return (x + 1.1) * (x + 1.1); };
  const auto evenly = [](double /*x*/) { return 1.0; };
  return {
      variant,
      {cutoff2,
       fit_screening(screening, cutoff, screening_degrees[variant.coulomb], screening.shift(),
                     by_pair_count),
       make_lj(settings.lj)},
      {cutoff2,
       fit_screening(screening, cutoff, screening.beta() > 0 ? max_screening_degree : 0, 0, evenly),
       screening.beta()},
      make_dispersion_grid(settings.lj)};
}

}  // namespace nbtwin
