#pragma once

#include <cstddef>
#include <iterator>
#include <tuple>
#include <utility>

#include "physics/coulomb.hpp"
#include "physics/lennard_jones.hpp"

// What acts between two atoms that are not excluded, and the one list of kernel variants.
namespace nbtwin {

struct PairParameters {
  float cutoff2;
  ScreeningFit screening;  ///< With the potential shift.
  LjParameters lj;
};

/// The force on i is `force` * (x_i - x_j).
template <class Real>
struct PairTerm {
  Real force, coulomb, lj;
};

template <class Real>
struct PairSums {
  Real coulomb, lj;
  Symmetric<Real> r_times_f;
};

/// r^2 with a floor at which r^-3 is only just finite. Two atoms at one place then get no force if
/// they do not interact, and a non-finite one, which is reported, if they do.
template <class Math, class Real>
NBTWIN_INLINE Real separation2(const Vector3<Real>& d) {
  return Math::fma(d.x, d.x, Math::fma(d.y, d.y, Math::fma(d.z, d.z, Real(2.2e-26F))));
}

template <class Math, class Real>
NBTWIN_INLINE Distance<Real> distance(const Real& r2) {
  const Real inverse = Math::rsqrt(r2);
  return {r2, inverse, inverse * inverse};
}

template <class Coulomb, class Lj>
struct PairPotential {
  using OfAnyDegree = PairPotential<ScreenedCoulomb<any_degree>, Lj>;

  /// Valid inside the cut-off. Without LJ it gives the bits that zero coefficients would.
  template <class Math, bool WithLj, bool WithEnergy, class Real>
  NBTWIN_INLINE static PairTerm<Real> evaluate(const PairParameters& p, const Real& r2,
                                               const Real& qq, const LjCoefficients<Real>& c) {
    const Real screening = Coulomb::template screening_force<Math>(p.screening, r2);
    const Distance<Real> r = distance<Math>(r2);
    PairTerm<Real> term{qq * Math::fms(r.inverse2, r.inverse, screening), Real(0.0F), Real(0.0F)};
    if constexpr (WithEnergy) {
      term.coulomb =
          qq * (r.inverse - Coulomb::template screening_potential<Math>(p.screening, r2));
    }
    if constexpr (WithLj) {
      const LjTerm<Real> lj = Lj::template evaluate<Math>(p.lj, c, r);
      const auto inside = r2 < Real(p.lj.cutoff2);
      term.force = Math::select(inside, Math::fma(lj.virial, r.inverse2, term.force), term.force);
      if constexpr (WithEnergy) term.lj = Math::select(inside, lj.energy, Real(0.0F));
    }
    return term;
  }
};

template <class Math, class Real>
NBTWIN_INLINE void add_forces(const Real& force, const Vector3<Real>& d, Vector3<Real>& on_i,
                              Vector3<Real>& on_j) {
  on_i = {Math::fma(force, d.x, on_i.x), Math::fma(force, d.y, on_i.y),
          Math::fma(force, d.z, on_i.z)};
  on_j = {Math::fnma(force, d.x, on_j.x), Math::fnma(force, d.y, on_j.y),
          Math::fnma(force, d.z, on_j.z)};
}

template <class Math, class Real>
NBTWIN_INLINE void add_to_sums(const PairTerm<Real>& term, const Vector3<Real>& d,
                               PairSums<Real>& sums) {
  const Vector3<Real> f = term.force * d;
  const Symmetric<Real>& v = sums.r_times_f;
  sums = {sums.coulomb + term.coulomb,
          sums.lj + term.lj,
          {Math::fma(f.x, d.x, v.xx), Math::fma(f.x, d.y, v.xy), Math::fma(f.x, d.z, v.xz),
           Math::fma(f.y, d.y, v.yy), Math::fma(f.y, d.z, v.yz), Math::fma(f.z, d.z, v.zz)}};
}

inline constexpr int screening_degrees[] = {0, 9, 11, max_screening_degree};
using LjForms = std::tuple<ShiftedLj, ForceSwitchedLj, PotentialSwitchedLj>;
inline constexpr int lj_form_count = std::tuple_size_v<LjForms>;
inline constexpr int pair_variant_count = std::size(screening_degrees) * lj_form_count;

/// For code that is not built once for each of `LjForms`.
template <class Math, int Form = 0, class Real>
NBTWIN_INLINE LjTerm<Real> lj_of_form(int form, const LjParameters& p,
                                      const LjCoefficients<Real>& c, const Distance<Real>& r) {
  if constexpr (Form + 1 < lj_form_count) {
    if (form != Form) return lj_of_form<Math, Form + 1>(form, p, c, r);
  }
  return std::tuple_element_t<Form, LjForms>::template evaluate<Math>(p, c, r);
}

/// A place in `screening_degrees` and one in `LjForms`.
struct PairVariant {
  int coulomb, lj;
  [[nodiscard]] constexpr int index() const { return coulomb * lj_form_count + lj; }
};

template <int Index>
using PairPotentialAt = PairPotential<ScreenedCoulomb<screening_degrees[Index / lj_form_count]>,
                                      std::tuple_element_t<Index % lj_form_count, LjForms>>;

/// Returns `pick.template operator()<Potential>()` for the variant's potential. Each backend gets
/// its kernels this way, so both have every variant.
template <int Index = 0, class Pick>
auto pick_pair_variant(PairVariant variant, const Pick& pick) {
  if constexpr (Index + 1 < pair_variant_count) {
    if (variant.index() != Index) return pick_pair_variant<Index + 1>(variant, pick);
  }
  return pick.template operator()<PairPotentialAt<Index>>();
}

}  // namespace nbtwin
