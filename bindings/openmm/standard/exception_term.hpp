// An OpenMM exception, less what the engine counts for the same pair as an exclusion. The two
// differ in three ways: the exception has an interaction of its own, feels no reaction field, and
// by default takes no periodic image. OpenMM also compiles this text for the GPU, at run time.
#ifndef NBTWIN_EXCEPTION_TERM
#define NBTWIN_EXCEPTION_TERM

#ifndef __CUDACC_RTC__
#include "geometry.hpp"
#endif

// NOLINTNEXTLINE(modernize-concat-nested-namespaces): OpenMM picks the C++ standard
namespace nbtwin {
namespace openmm {

/// These records hold numbers of one type alone, so that they can be rounded as arrays.
template <class Real>
struct ExceptionRules {
  Real periodic, periodic_exceptions;  ///< 0 or 1.
  Real alpha, lj_alpha;                ///< 0 without that mesh.
  Real field_k, field_c, cutoff2;      ///< `field_c` is 0 without a reaction field.
};

/// Both products of charges include the Coulomb constant.
template <class Real>
struct ExceptionPair {
  Real charge_product, c6, c12;
  Real atoms_charge_product, mesh_c6;
};

/// An energy, and its derivative by r^2.
template <class Real>
struct Radial {
  Real energy, slope;
};

template <class Real>
struct ExceptionTerm {
  bool acts;
  Real energy;
  Triple<Real> force;  ///< On the second atom.

  NBTWIN_TERM void add(Real times, const Radial<Real>& term, const Triple<Real>& d) {
    acts = true;
    energy += times * term.energy;
    force = force.plus(-2 * times * term.slope, d);
  }
};

/// erf(alpha r) / r
template <class Real>
NBTWIN_TERM Radial<Real> mesh_coulomb(Real alpha, Real r2) {
  const Real peak = Real(1.1283791670955126) * alpha;
  const Real y = alpha * alpha * r2;
  if (y < Real(0.01)) {
    return {peak * (1 - y / 3 + y * y / 10), peak * alpha * alpha * (y / 5 - Real(1) / 3)};
  }
  const Real energy = erf(sqrt(y)) / sqrt(r2);
  return {energy, (peak * exp(-y) - energy) / (2 * r2)};
}

/// (1 - exp(-y) (1 + y + y^2 / 2)) / r^6, with y = (alpha r)^2
template <class Real>
NBTWIN_TERM Radial<Real> mesh_dispersion(Real alpha, Real r2) {
  const Real alpha2 = alpha * alpha;
  const Real y = alpha2 * r2;
  const Real bell = alpha2 * alpha2 * alpha2 * exp(-y);
  if (y < 1) {
    Real series = 1;  // 24 times the sum of y^k / (k + 4)!
    for (int k = 12; k > 4; --k) series = 1 + series * y / Real(k);
    return {bell * (4 + y * series) / 24, -bell * alpha2 * series / 8};
  }
  const Real energy = (1 - exp(-y) * (1 + y + y * y / 2)) / (r2 * r2 * r2);
  return {energy, (bell / 2 - 3 * energy) / r2};
}

template <class Real>
NBTWIN_TERM Triple<Real> nearest_image(const Cell<Real>& cell, const Triple<Real>& reduced) {
  Triple<Real> nearest = reduced;
  for (int k = 0; k < 27; ++k) {
    const int a = k % 3 - 1;
    const int b = k / 3 % 3 - 1;
    const int c = k / 9 - 1;
    const Triple<Real> d =
        reduced.plus(Real(a), cell.a).plus(Real(b), cell.b).plus(Real(c), cell.c);
    if (d.norm2() < nearest.norm2()) nearest = d;
  }
  return nearest;
}

/// `d` runs from the first atom to the second.
template <class Real>
NBTWIN_TERM ExceptionTerm<Real> exception_term(const ExceptionRules<Real>& rules,
                                               const ExceptionPair<Real>& pair,
                                               const Cell<Real>& cell, Triple<Real> d) {
  ExceptionTerm<Real> term{};
  Triple<Real> nearest = d;
  if (rules.periodic != 0 && 4 * d.norm2() > cell.width() * cell.width()) {
    const Triple<Real> reduced = reduced_image(cell, d);
    nearest = nearest_image(cell, reduced);
    if (rules.periodic_exceptions != 0) d = reduced;
    if (rules.alpha != 0 && nearest.norm2() < d.norm2()) {
      term.add(-pair.atoms_charge_product, mesh_coulomb(rules.alpha, d.norm2()), d);
      term.add(pair.atoms_charge_product, mesh_coulomb(rules.alpha, nearest.norm2()), nearest);
      term.add(pair.mesh_c6, mesh_dispersion(rules.lj_alpha, d.norm2()), d);
      term.add(-pair.mesh_c6, mesh_dispersion(rules.lj_alpha, nearest.norm2()), nearest);
    }
  }
  if (rules.field_c != 0 && nearest.norm2() < rules.cutoff2) {
    const Radial<Real> field{rules.field_k * nearest.norm2() - rules.field_c, rules.field_k};
    term.add(-pair.atoms_charge_product, field, nearest);
  }
  if (pair.charge_product != 0 || pair.c6 != 0 || pair.c12 != 0) {
    const Real inverse2 = 1 / d.norm2();
    const Real inverse6 = inverse2 * inverse2 * inverse2;
    const Real coulomb = pair.charge_product * sqrt(inverse2);
    const Real attraction = pair.c6 * inverse6;
    const Real repulsion = pair.c12 * inverse6 * inverse6;
    const Real slope = (3 * attraction - 6 * repulsion - coulomb / 2) * inverse2;
    term.add(1, {coulomb + repulsion - attraction, slope}, d);
  }
  return term;
}

}  // namespace openmm
}  // namespace nbtwin

#endif
