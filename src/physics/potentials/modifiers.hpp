// The ways in which a potential ends at the cut-off. A modifier has `apply` for the kernels, and
// for the host the `offsets` that it needs and the `residue` that it leaves; see `Truncation`.
#pragma once

#include "physics/potentials/potential.hpp"

namespace nbtwin {

/// With a shift of 0, it is no modifier.
struct PotentialShift {
  template <class Math, class Real, class T>
  NBTWIN_INLINE static VdwTerm<Real> apply(const SwitchRange<T>& /*range*/,
                                           const VdwTerm<Real>& bare, const Offsets<Real>& offsets,
                                           const Distance<Real>& /*r*/) {
    return {bare.virial, bare.energy - offsets.shift};
  }
  static Offsets<double> offsets(const Radial& at_cutoff, const SwitchRange<double>& /*range*/) {
    return {at_cutoff.value, 0, 0};
  }
  static Radial residue(const Radial& sizes, const SwitchRange<double>& /*range*/) {
    return {0, sizes.slope, sizes.curvature};
  }
};

/// Adds the cubic that takes the force and its slope to 0.
struct ForceSwitch {
  template <class Math, class Real, class T>
  NBTWIN_INLINE static VdwTerm<Real> apply(const SwitchRange<T>& range, const VdwTerm<Real>& bare,
                                           const Offsets<Real>& o, const Distance<Real>& r) {
    const Real length = r.length();
    const Real d = Math::max(length - Real(range.from), Real(0.0F));
    const Real integral = Math::fma(o.second * Real(0.25F), d, o.first * Real(T{1} / 3));
    return {Math::fma(Math::fma(o.second, d, o.first) * (d * d), length, bare.virial),
            Math::fnma(integral * (d * d), d, bare.energy - o.shift)};
  }
  static Offsets<double> offsets(const Radial& v, const SwitchRange<double>& range) {
    const double w = 1 / range.inverse_width;
    const double quadratic = (3 * v.slope - v.curvature * w) / (w * w);
    const double cubic = (v.curvature * w - 2 * v.slope) / (w * w * w);
    return {v.value - (quadratic / 3 + cubic / 4 * w) * w * w * w, quadratic, cubic};
  }
  static Radial residue(const Radial& sizes, const SwitchRange<double>& /*range*/) {
    return {0, 0, sizes.curvature};
  }
};

/// The potential times 1 - 10 u^3 + 15 u^4 - 6 u^5, as u goes from 0 to 1 across the switch.
struct PotentialSwitch {
  template <class Math, class Real, class T>
  NBTWIN_INLINE static VdwTerm<Real> apply(const SwitchRange<T>& range, const VdwTerm<Real>& bare,
                                           const Offsets<Real>& /*offsets*/,
                                           const Distance<Real>& r) {
    const Real length = r.length();
    const Real u = Math::max(length - Real(range.from), Real(0.0F)) * Real(range.inverse_width);
    const Real cofactor = Math::fms(Math::fma(u, Real(-6.0F), Real(15.0F)), u, Real(10.0F));
    const Real fade = Math::fma(cofactor * u, u * u, Real(1.0F));
    const Real bump = Math::fnma(u, u, u);
    const Real fading_rate = bump * bump * Real(30 * range.inverse_width);
    return {Math::fma(bare.energy * fading_rate, length, bare.virial * fade), bare.energy * fade};
  }
  static Offsets<double> offsets(const Radial& /*v*/, const SwitchRange<double>& /*range*/) {
    return {};
  }
  static Radial residue(const Radial& sizes, const SwitchRange<double>& range) {
    return ForceSwitch::residue(sizes, range);
  }
};

}  // namespace nbtwin
