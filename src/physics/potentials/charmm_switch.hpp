// CHARMM's switches of the energy and of the force; see modifiers.hpp.
#pragma once

#include "physics/potentials/potential.hpp"

namespace nbtwin {

/// The potential times 1 - 3 u^2 + 2 u^3, where u is linear in r^2 across the switch.
struct CharmmSwitch {
  template <class Math, class Real, class T>
  NBTWIN_INLINE static VdwTerm<Real> apply(const SwitchRange<T>& range, const VdwTerm<Real>& bare,
                                           const Offsets<Real>& /*offsets*/,
                                           const Distance<Real>& r) {
    const Real u = Math::max(r.r2 - Real(range.from2), Real(0.0F)) * Real(range.inverse_width2);
    const Real fade = Math::fma(Math::fms(u, Real(2.0F), Real(3.0F)), u * u, Real(1.0F));
    const Real fading_rate = Math::fnma(u, u, u) * Real(12 * range.inverse_width2);
    return {Math::fma(bare.energy * fading_rate, r.r2, bare.virial * fade), bare.energy * fade};
  }
  static Offsets<double> offsets(const Radial& /*v*/, const SwitchRange<double>& /*range*/) {
    return {};
  }
  static Radial residue(const Radial& sizes, const SwitchRange<double>& range) {
    const double cutoff2 = range.from2 + 1 / range.inverse_width2;
    return {0, 0, sizes.value * 24 * cutoff2 * range.inverse_width2 * range.inverse_width2};
  }
};

/// Steinbach and Brooks (1994): across the switch, r^-n becomes a multiple of
/// (r^(-n/2) - cutoff^(-n/2))^2. With u = (from / r)^3, that adds a multiple of (u^2 - 1)^2 to
/// r^-12, and of (u - 1)^2 to r^-6. Any other potential gets what the LJ with its slope and
/// curvature at the cut-off would get.
struct CharmmForceSwitch {
  template <class Math, class Real, class T>
  NBTWIN_INLINE static VdwTerm<Real> apply(const SwitchRange<T>& range, const VdwTerm<Real>& bare,
                                           const Offsets<Real>& o, const Distance<Real>& r) {
    const Real one(1.0F);
    const Real u = Math::min(r.inverse2 * r.inverse * Real(range.from2 * range.from), one);
    const Real u2 = u * u;
    const Real of_r6 = o.first * (u - one);
    const Real of_r12 = o.second * (u2 - one);
    return {Math::fma(of_r12, u2, Math::fma(of_r6, u, bare.virial)),
            Math::fma(of_r12 * Real(T{1} / 12), u2 - one,
                      Math::fma(of_r6 * Real(T{1} / 6), u - one, bare.energy - o.shift))};
  }
  static Offsets<double> offsets(const Radial& v, const SwitchRange<double>& range) {
    const double cutoff = range.from + 1 / range.inverse_width;
    const double slope = v.slope * cutoff;
    const double curvature = v.curvature * cutoff * cutoff;
    const double r6_term = -(curvature + 13 * slope) / 36;
    const double r12_term = (curvature + 7 * slope) / 72;
    const double u = u_at_cutoff(range);
    return {v.value + r6_term * (1 / u - 1) + r12_term * (1 / (u * u) - 1),
            6 * r6_term / (u * (1 - u)), 12 * r12_term / (u * u * (1 - u * u))};
  }
  static Radial residue(const Radial& sizes, const SwitchRange<double>& range) {
    return {0, 0, sizes.curvature / (2 * (1 - u_at_cutoff(range)))};
  }

 private:
  static double u_at_cutoff(const SwitchRange<double>& range) {
    const double ratio = range.from / (range.from + 1 / range.inverse_width);
    return ratio * ratio * ratio;
  }
};

}  // namespace nbtwin
