// CHARMM's switch of the energy, as in LAMMPS's lj/charmm; see modifiers.hpp.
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

}  // namespace nbtwin
