#include "plan/pair_plan.hpp"

#include "physics/fitting.hpp"

namespace nbtwin {
namespace {

SoftCoreParameters soft_core_of(const Settings& settings) {
  const FreeEnergySettings& given = settings.free_energy;
  const auto f = [](double x) { return static_cast<float>(x); };
  const auto sixth = [](double x) { return static_cast<float>(x * x * x * x * x * x); };
  if (given.soft_core == SoftCore::gapsys) {
    return {SoftCore::gapsys,
            f(given.gapsys_coulomb_scale),
            f(given.gapsys_lj_scale),
            sixth(given.soft_core_sigma),
            0,
            1,
            f(settings.coulomb.epsilon_r / electric_conversion),
            f(settings.coulomb.cutoff)};
  }
  if (given.soft_core_alpha == 0) return {SoftCore::beutler, 0, 0, 0, 0, 1, 0, 0};
  const float alpha = f(given.soft_core_alpha);
  return {SoftCore::beutler,
          given.soft_core_coulomb ? alpha : 0,
          alpha,
          sixth(given.soft_core_sigma),
          sixth(given.soft_core_least_sigma),
          given.soft_core_power,
          0,
          0};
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

int screening_degree(const CoulombSettings& coulomb) {
  if (coulomb.method != CoulombMethod::pme) return screening_degrees[0];
  // Each degree serves while its error is a tenth or less of what the cut-off leaves out.
  if (coulomb.pme.tolerance >= 5e-5) return screening_degrees[1];
  return screening_degrees[coulomb.pme.tolerance >= 8e-6 ? 2 : 3];
}

PairPlan make_pair_plan(const Settings& settings, const VdwParameters& vdw) {
  const CoulombScreening screening(settings.coulomb);
  const double cutoff = settings.coulomb.cutoff;
  const auto cutoff2 = static_cast<float>(cutoff * cutoff);
  const auto shifted_by = [&](double shift) {
    return [&screening, shift](double r2) {
      return elementary::Screening{screening.potential(r2) + shift, screening.force(r2)};
    };
  };
  // Most pairs are far apart, and their errors add up; excluded pairs are mostly close.
  const auto by_pair_count = [](double x) { return (x + 1.1) * (x + 1.1); };
  const auto evenly = [](double /*x*/) { return 1.0; };
  return {{cutoff2,
           fit_screening(shifted_by(screening.shift()), cutoff, screening_degree(settings.coulomb),
                         by_pair_count),
           vdw},
          {cutoff2,
           fit_screening(shifted_by(0), cutoff, screening.beta() > 0 ? max_screening_degree : 0,
                         evenly),
           screening.beta()},
          soft_core_of(settings),
          -0.5 * screening.potential(0)};
}

}  // namespace nbtwin
