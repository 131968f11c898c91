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
            f(settings.coulomb.method == CoulombMethod::pme ? longest_cutoff(settings)
                                                            : settings.coulomb.cutoff)};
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

double beta_times_cutoff(double tolerance) {
  return elementary::bisect(0, 8, [&](double x) { return elementary::erfc(x) < tolerance; });
}

CoulombScreening::CoulombScreening(const CoulombSettings& coulomb) : cutoff_(coulomb.cutoff) {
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
      if (coulomb.pme.splitting == Splitting::prolate) {
        prolate_.emplace(Prolate::bandwidth_for(tolerance));
        break;
      }
      beta_ = beta_times_cutoff(tolerance) / r;
      shift_ = coulomb.potential_shift ? tolerance / r : 0;
      break;
    }
  }
}

elementary::Screening CoulombScreening::operator()(double r2) const {
  const double scale = prolate_ ? 1 / cutoff_ : beta_;
  const double z = scale * scale * r2;
  const auto [potential, force] =
      prolate_ ? prolate_->screening(z) : elementary::ewald_screening(z);
  return {scale * potential + c_rf_ - k_rf_ * r2, scale * scale * scale * force + 2 * k_rf_};
}

// The prolate screening is then 1/r, and so is erf(7 r / cutoff) / r, to the last bit.
double CoulombScreening::far_beta() const { return prolate_ ? 7 / cutoff_ : beta_; }

ChargeSplit CoulombScreening::split() const {
  constexpr double pi = elementary::pi;
  if (prolate_) {
    const double to_u = 2 * pi * cutoff_ / prolate_->bandwidth();
    return {MeshKernel::prolate, 2 * to_u * to_u / prolate_->first_zero(),
            cutoff_ * cutoff_ * prolate_->short_range_integral()};
  }
  if (beta_ == 0) return {};
  return {MeshKernel::gaussian, pi * pi / (beta_ * beta_), pi / (beta_ * beta_)};
}

int screening_degree(const CoulombSettings& coulomb) {
  if (coulomb.method != CoulombMethod::pme) return screening_degrees[0];
  // Each degree serves while its error is small beside what the cut-off leaves out.
  const double tolerance = coulomb.pme.tolerance;
  if (coulomb.pme.splitting == Splitting::gaussian)
    return screening_degrees[tolerance >= 5e-5 ? 2 : (tolerance >= 8e-6 ? 3 : 4)];
  // A plain polynomial's coefficients go as the cut-off to the power of -15.
  const bool floats_hold_it = coulomb.cutoff >= 0.05 && coulomb.cutoff <= 100;
  if (tolerance >= 1.4e-4 && floats_hold_it) return screening_degrees[1];
  return screening_degrees[tolerance >= 3e-6 ? 2 : (tolerance >= 3e-7 ? 3 : 4)];
}

PairPlan make_pair_plan(const Settings& settings, const VdwParameters& vdw) {
  const CoulombScreening screening(settings.coulomb);
  const double cutoff = settings.coulomb.cutoff;
  const auto squared = [](double r) { return static_cast<float>(r * r); };
  const auto shifted_by = [&](double shift) {
    return [&screening, shift](double r2) {
      const auto [potential, force] = screening(r2);
      return elementary::Screening{potential + shift, force};
    };
  };
  // Most pairs are far apart, and their errors add up; excluded pairs are mostly close.
  const auto by_pair_count = [](double x) { return (x + 1.1) * (x + 1.1); };
  const auto evenly = [](double /*x*/) { return 1.0; };
  const double beta = screening.far_beta();
  return {{squared(longest_cutoff(settings)), squared(cutoff),
           fit_screening(shifted_by(screening.shift()), cutoff, screening_degree(settings.coulomb),
                         by_pair_count),
           vdw},
          {squared(cutoff),
           fit_screening(shifted_by(0), cutoff, beta > 0 ? max_screening_degree : 0, evenly), beta},
          soft_core_of(settings),
          -0.5 * screening(0).potential,
          screening.split()};
}

}  // namespace nbtwin
