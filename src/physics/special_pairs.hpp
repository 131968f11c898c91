#pragma once

#include "physics/accumulators.hpp"
#include "physics/elementary.hpp"
#include "physics/images.hpp"

// Excluded pairs and 1-4 pairs. Both come from the topology, not from the pair list, and act
// between nearest images at any distance.
namespace nbtwin {

struct ExclusionParameters {
  float cutoff2;           ///< Of Coulomb.
  ScreeningFit screening;  ///< Of the highest degree, and without the potential shift.
  /// Past the cut-off the screening is erf(beta r) / r. It is 0 unless the method is PME.
  double beta;
};

/// An excluded pair feels the screening alone. Valid inside the cut-off.
template <class Math, class Real>
NBTWIN_INLINE PairTerm<Real> near_exclusion(const ExclusionParameters& p, const Real& r2,
                                            const Real& qq) {
  using Coulomb = ScreenedCoulomb<any_degree>;
  const Real force = -Coulomb::screening_force<Math>(p.screening, r2);
  const Real potential = -Coulomb::screening_potential<Math>(p.screening, r2);
  return {qq * force, qq * potential, Real(0.0F), force, potential};
}

/// Past the cut-off only the mesh still couples the pair, so only Ewald has something to remove.
NBTWIN_COLD PairTerm<float> far_exclusion(double beta, float r2, float qq) {
  const elementary::Screening screening = elementary::ewald_screening(beta * beta * r2);
  const auto force = static_cast<float>(-beta * beta * beta * screening.force);
  const auto potential = static_cast<float>(-beta * screening.potential);
  return {qq * force, qq * potential, 0, force, potential};
}

template <class Math>
NBTWIN_INLINE PairTerm<float> exclusion(const ExclusionParameters& p, float r2, float qq) {
  return r2 < p.cutoff2 ? near_exclusion<Math>(p, r2, qq) : far_exclusion(p.beta, r2, qq);
}

template <class Math, class Real>
NBTWIN_INLINE PairTerm<Real> scaled_pair(const Real& r2, const Real& qq,
                                         const Coefficients<Real>& c) {
  const Distance<Real> r = distance<Math>(r2);
  const VdwTerm<Real> lj = LennardJones::bare<Math>(c, r);
  const Real coulomb = qq * r.inverse;
  return {(coulomb + lj.virial) * r.inverse2, coulomb, lj.energy, r.inverse2 * r.inverse,
          r.inverse};
}

}  // namespace nbtwin
