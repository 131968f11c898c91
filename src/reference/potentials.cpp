#include "reference/potentials.hpp"

#include <cmath>
#include <numbers>

namespace nbtwin::reference {
namespace {

using std::numbers::inv_sqrtpi;
using std::numbers::pi;

// CODATA 2018, in SI units.
constexpr double elementary_charge = 1.602176634e-19;
constexpr double avogadro = 6.02214076e23;
constexpr double vacuum_permittivity = 8.8541878128e-12;
constexpr double joule_metres =
    elementary_charge * elementary_charge / (4 * pi * vacuum_permittivity);
constexpr double coulomb_constant = joule_metres * avogadro * 1e-3 * 1e9;

/// The x at which a falling function is y.
template <class Function>
double solve_falling(Function f, double y) {
  double low = 0;
  double high = 10;
  for (int halving = 0; halving < 64; ++halving) {
    const double middle = (low + high) / 2;
    (f(middle) > y ? low : high) = middle;
  }
  return high;
}

/// The share of r^-6 that LJ-PME leaves to the pairs, at x = beta r.
double dispersion_screening(double x) {
  return x < 20 ? std::exp(-x * x) * (1 + x * x + x * x * x * x / 2) : 0;
}

/// (1 - dispersion_screening(x)) / x^6
Radial unscreened_dispersion(double x) {
  const double s = x * x;
  const double gaussian = x < 20 ? std::exp(-s) : 0;
  if (x > 1) {
    const double value = (1 - dispersion_screening(x)) / (s * s * s);
    return {value, (gaussian - 6 * value) / x};
  }
  double series = 0;  // of s^n / (n + 4)!, since the closed forms cancel
  for (int n = 20; n >= 0; --n) series = 1 + series * s / (n + 5);
  series /= 24;
  return {gaussian * (1.0 / 6 + s * series), -6 * x * gaussian * series};
}

/// erf(x) / x
Radial erf_over_x(double x) {
  if (x < 1e-2) {  // Here the closed form of the slope cancels.
    const double s = x * x;
    return 2 * inv_sqrtpi *
           Radial{1 - s / 3 + s * s / 10 - s * s * s / 42, x * (-2.0 / 3 + 2 * s / 5 - s * s / 7)};
  }
  const double gaussian = x < 20 ? std::exp(-x * x) : 0;  // never denormal
  return Radial{std::erf(x), 2 * inv_sqrtpi * gaussian} * inverse_power(1, x);
}

/// The quartic in t that is flat to second order at t = 0, and has the value, slope and curvature
/// of the potential at t = 1.
Radial force_switch_offset(const Ending& end, double t, double width) {
  const double slope = end.slope * width;
  const double curvature = end.curvature * width * width;
  const double cubic = slope - curvature / 3;
  const double quartic = (curvature - 2 * slope) / 4;
  return {end.value + cubic * (t * t * t - 1) + quartic * (t * t * t * t - 1),
          (3 * cubic * t * t + 4 * quartic * t * t * t) / width};
}

/// What CHARMM's force switch takes off (cutoff / r)^p; Steinbach and Brooks (1994), eqs. 10 to 13.
Radial charmm_offset(int p, double r, const LjSettings& lj) {
  const double at_start = std::pow(lj.cutoff / lj.switch_from, p / 2);
  if (r <= lj.switch_from) return {at_start, 0};
  const Radial root = inverse_power(p / 2, r / lj.cutoff);
  const Radial half{root.value, root.slope / lj.cutoff};
  const Radial excess = half - Radial{1, 0};
  return half * half - at_start / (at_start - 1) * (excess * excess);
}

/// The same for the LJ that has the slope and the curvature of a potential at the cut-off.
Radial charmm_offset(const Ending& end, double r, const LjSettings& lj) {
  const double slope = end.slope * lj.cutoff;
  const double repulsion = (end.curvature * lj.cutoff * lj.cutoff + 7 * slope) / 72;
  const double dispersion = -slope / 6 - 2 * repulsion;
  return Radial{end.value - repulsion - dispersion, 0} + repulsion * charmm_offset(12, r, lj) +
         dispersion * charmm_offset(6, r, lj);
}

}  // namespace

Radial inverse_power(int p, double r) {
  const double value = std::pow(r, -p);
  return {value, -p * value / r};
}

Ending ending_of_power(int p, double cutoff) {
  const auto [value, slope] = inverse_power(p, cutoff);
  return {value, slope, -(p + 1) * slope / cutoff};
}

Radial removed_part(const Radial& bare, const Ending& end, double r, const LjSettings& lj) {
  if (r >= lj.cutoff) return bare;
  if (lj.modifier == LjModifier::none) return {};
  if (lj.modifier == LjModifier::potential_shift) return {end.value, 0};

  const double width = lj.cutoff - lj.switch_from;
  const double t = std::fmax(r - lj.switch_from, 0) / width;
  if (lj.modifier == LjModifier::force_switch) return force_switch_offset(end, t, width);
  if (lj.modifier == LjModifier::charmm_force_switch) return charmm_offset(end, r, lj);
  if (t == 0) return {};
  if (lj.modifier == LjModifier::potential_switch) {
    return Radial{t * t * t * (10 + t * (6 * t - 15)), 30 * t * t * (1 - t) * (1 - t) / width} *
           bare;
  }
  // Brooks and others (1983).
  const double off2 = lj.cutoff * lj.cutoff;
  const double on2 = lj.switch_from * lj.switch_from;
  const Radial left{off2 - r * r, -2 * r};
  const Radial kept =
      std::pow(off2 - on2, -3) * (left * left * Radial{off2 + 2 * r * r - 3 * on2, 4 * r});
  return (Radial{1, 0} - kept) * bare;
}

Radial removed_part(int p, double r, const LjSettings& lj) {
  return removed_part(inverse_power(p, r), ending_of_power(p, lj.cutoff), r, lj);
}

Radial plain_lennard_jones(const LjPair& pair, double r) {
  return pair.c12 * inverse_power(12, r) - pair.c6 * inverse_power(6, r);
}

Radial lennard_jones(const LjPair& pair, double r, const LjSettings& lj) {
  if (r >= lj.cutoff || pair == LjPair{}) return {};
  return pair.c12 * (inverse_power(12, r) - removed_part(12, r, lj)) -
         pair.c6 * (inverse_power(6, r) - removed_part(6, r, lj));
}

Electrostatics::Electrostatics(const CoulombSettings& settings) : cutoff_(settings.cutoff) {
  const double inside = settings.epsilon_r;
  const double outside = settings.epsilon_rf;
  if (inside == 0) return;
  strength_ = coulomb_constant / inside;

  const bool field = settings.method == CoulombMethod::reaction_field;
  if (field) {
    k_rf_ =
        (outside == 0 ? 0.5 : (outside - inside) / (2 * outside + inside)) / std::pow(cutoff_, 3);
  }
  if (settings.method == CoulombMethod::pme && settings.pme.splitting == Splitting::prolate) {
    prolate_.emplace(settings.pme.tolerance);
    return;
  }
  if (settings.method == CoulombMethod::pme) {
    beta_ = solve_falling([](double x) { return std::erfc(x); }, settings.pme.tolerance) / cutoff_;
  }
  if (field || settings.potential_shift) {
    shift_ = std::erfc(beta_ * cutoff_) / cutoff_ + k_rf_ * cutoff_ * cutoff_;
  }
}

Radial Electrostatics::mesh_share(double k2) const {
  if (!prolate_) {
    const double decay = 1 / (4 * beta_ * beta_);
    return std::exp(-decay * k2) * Radial{1, -decay};
  }
  const double u = std::sqrt(k2) * cutoff_ / prolate_->bandwidth();
  if (u >= prolate_->first_zero()) return {};
  return {prolate_->value(u), prolate_->slope(u) * u / (2 * k2)};
}

double Electrostatics::largest_wave() const {
  return prolate_ ? prolate_->first_zero() * prolate_->bandwidth() / cutoff_ : 12 * beta_;
}

double Electrostatics::short_range_integral() const {
  return prolate_ ? 2 * pi * cutoff_ * cutoff_ * prolate_->variance() : pi / (beta_ * beta_);
}

Radial Electrostatics::interacting(double r) const {
  if (r >= cutoff_) return {};
  if (prolate_) return strength_ * inverse_power(1, r) + excluded(r);
  const double x = beta_ * r;
  const Radial screening{std::erfc(x), -2 * inv_sqrtpi * beta_ * std::exp(-x * x)};
  return strength_ *
         (screening * inverse_power(1, r) + Radial{k_rf_ * r * r - shift_, 2 * k_rf_ * r});
}

Radial Electrostatics::unscreened(double r) const {
  return has_mesh() ? strength_ * (inverse_power(1, r) - Radial{shift_, 0}) : interacting(r);
}

Radial Electrostatics::excluded(double r) const {
  if (prolate_) {
    const double u = r / cutoff_;
    const double scale = -strength_ / (prolate_->integral() * cutoff_);
    if (u < 1e-4) {  // Here the closed form of the slope cancels.
      return scale * Radial{1 + prolate_->slope(u) * u / 6, prolate_->slope(u) / (3 * cutoff_)};
    }
    const Radial share = u < 1 ? Radial{-strength_ * prolate_->share(u), scale * prolate_->value(u)}
                               : Radial{-strength_, 0};
    return share * inverse_power(1, r);
  }
  if (beta_ > 0) {
    const Radial smooth = erf_over_x(beta_ * r);
    return -strength_ * beta_ * Radial{smooth.value, beta_ * smooth.slope};
  }
  if (r >= cutoff_) return {};
  return strength_ * Radial{k_rf_ * r * r - shift_, 2 * k_rf_ * r};
}

Radial Electrostatics::smooth_rest(double r) const {
  return strength_ * Radial{k_rf_ * r * r - shift_, 2 * k_rf_ * r};
}

MeshDispersion::MeshDispersion(const LjSettings& settings) : cutoff_(settings.cutoff) {
  if (settings.method != LjMethod::pme) return;
  beta_ = solve_falling(dispersion_screening, settings.pme_tolerance) / cutoff_;
  if (settings.modifier == LjModifier::potential_shift) shift_ = excluded(cutoff_).value;
}

Radial MeshDispersion::interacting(double r) const {
  return r < cutoff_ ? excluded(r) - Radial{shift_, 0} : Radial{};
}

Radial MeshDispersion::excluded(double r) const {
  if (beta_ == 0) return {};
  const Radial smooth = unscreened_dispersion(beta_ * r);
  return std::pow(beta_, 6) * Radial{smooth.value, beta_ * smooth.slope};
}

}  // namespace nbtwin::reference
