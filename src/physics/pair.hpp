// What acts between two atoms that are not excluded, and the list of the kernels that are built.
#pragma once

#include "physics/coulomb.hpp"
#include "physics/vdw.hpp"

namespace nbtwin {

struct PairParameters {
  float cutoff2;  ///< The longer of the two.
  float coulomb_cutoff2;
  ScreeningFit screening;  ///< With the potential shift.
  VdwParameters vdw;
};

/// The force on i is `force` * (x_i - x_j).
template <class Real>
struct PairTerm {
  Real force, coulomb, vdw;
  Real unit_force, unit_potential;  ///< Of Coulomb, for two unit charges.
};

/// r^2 with a floor at which r^-3 is only just finite. Two atoms at one place then get no force if
/// they do not interact, and a non-finite one, which is reported, if they do.
template <class Math, class Real>
NBTWIN_INLINE Real separation2(const Vector3<Real>& d) {
  return Math::fma(d.x, d.x, Math::fma(d.y, d.y, Math::fma(d.z, d.z, Real(2.2e-26F))));
}

/// With a van der Waals part, that and Coulomb are each 0 past their cut-offs. `NoVdw` is valid
/// only inside the Coulomb cut-off, where it gives the bits that zero coefficients would.
template <class Math, class VdwPart, bool WithEnergy, class Coulomb, class Real, class Lookup>
NBTWIN_INLINE PairTerm<Real> evaluate_pair(const PairParameters& p, const Coulomb& coulomb,
                                           const Real& r2, const Real& qq, const Lookup& lookup) {
  constexpr bool with_vdw = VdwPart::set != 0;
  const Distance<Real> r = distance<Math>(r2);
  const Real zero(0.0F);
  const Real nothing(-0.0F);  // Adding to -0 costs no instruction.
  PairTerm<Real> term{nothing, zero, zero, zero, zero};
  if constexpr (!std::is_same_v<Coulomb, NoCoulomb>) {
    term.unit_force =
        Math::fms(r.inverse2, r.inverse, coulomb.template screening_force<Math>(p.screening, r2));
    if constexpr (WithEnergy)
      term.unit_potential = r.inverse - coulomb.template screening_potential<Math>(p.screening, r2);
    if constexpr (with_vdw) {
      const auto inside = r2 < Real(coulomb.cutoff2);
      term.unit_force = Math::select(inside, term.unit_force, zero);
      if constexpr (WithEnergy)
        term.unit_potential = Math::select(inside, term.unit_potential, zero);
    }
    term.force = qq * term.unit_force;
    if constexpr (WithEnergy) term.coulomb = qq * term.unit_potential;
  }
  if constexpr (with_vdw) {
    VdwSum<Real> sum{term.force, nothing};
    VdwPart::template add<Math>(p.vdw, lookup, r, sum);
    const auto inside = r2 < Real(p.vdw.cutoff2);
    term.force = Math::select(inside, sum.force, term.force);
    if constexpr (WithEnergy) term.vdw = Math::select(inside, sum.energy, zero);
  }
  return term;
}

inline constexpr int screening_degrees[] = {0, most_plain_degree, 9, 11, max_screening_degree};

/// Build time matters, so only the general kernel is built for every use.
enum class BuiltFor {
  speed,        ///< Forces and totals, in fast mode.
  common_uses,  ///< Exact mode and the atoms' values too.
  everything,
};

/// A pair kernel for one van der Waals part. It serves screening polynomials up to its degree, with
/// the same bits.
template <BuiltFor Use, int Degree, class Modifier, class... Some>
struct PairVariant {
  static constexpr BuiltFor use = Use;
  static constexpr int degree = Degree;
  using VdwPart = Vdw<Modifiers::index_of<Modifier>, set_of<Some...>>;
};
struct GeneralVariant {
  static constexpr BuiltFor use = BuiltFor::everything;
  static constexpr int degree = max_screening_degree;
  using VdwPart = AnyVdw;
};

template <int Degree, class Modifier, class... Some>
using Common = PairVariant<BuiltFor::common_uses, Degree, Modifier, Some...>;
template <int Degree, class Modifier, class... Some>
using Quick = PairVariant<BuiltFor::speed, Degree, Modifier, Some...>;

/// A system takes the first that serves it. A potential works without a line here, but more slowly.
using PairVariants =
    TypeList<Common<0, PotentialShift, LennardJones>, Common<6, PotentialShift, LennardJones>,
             Quick<9, PotentialShift, LennardJones>, Common<11, PotentialShift, LennardJones>,
             Quick<18, PotentialShift, LennardJones>, Quick<0, ForceSwitch, LennardJones>,
             Quick<6, ForceSwitch, LennardJones>, Common<11, ForceSwitch, LennardJones>,
             Quick<18, ForceSwitch, LennardJones>, Quick<0, PotentialSwitch, LennardJones>,
             Quick<6, PotentialSwitch, LennardJones>, Quick<11, PotentialSwitch, LennardJones>,
             Quick<18, PotentialSwitch, LennardJones>, Common<11, CharmmSwitch, LennardJones>,
             Quick<6, CharmmForceSwitch, LennardJones>, Common<11, CharmmForceSwitch, LennardJones>,
             Quick<6, PotentialShift, LennardJones, MeshDispersion>,
             Quick<11, PotentialShift, LennardJones, MeshDispersion>,
             Quick<11, PotentialShift, Buckingham>, Quick<0, PotentialShift, Tabulated>,
             Quick<6, PotentialShift, Tabulated>, Quick<11, PotentialShift, Tabulated>,
             Quick<11, PotentialShift, LennardJones, Tabulated>,
             Quick<11, ForceSwitch, LennardJones, Tabulated>, GeneralVariant>;

/// Returns `pick.template operator()<Variant>()` for the first variant that is built for `Use` and
/// serves the parameters at that degree.
template <BuiltFor Use, int Index = 0, class Pick>
auto pick_pair_variant(const VdwParameters& p, int degree, const Pick& pick) {
  using Variant = PairVariants::At<Index>;
  if constexpr (Variant::use < Use) {
    return pick_pair_variant<Use, Index + 1>(p, degree, pick);
  } else {
    if constexpr (Index + 1 < PairVariants::size) {
      using Part = typename Variant::VdwPart;
      // Tables have their modifier in them.
      const int modifier = p.set == set_of<Tabulated> ? 0 : p.modifier;
      if (Part::set != p.set || Part::modifier != modifier || Variant::degree < degree) {
        return pick_pair_variant<Use, Index + 1>(p, degree, pick);
      }
    }
    return pick.template operator()<Variant>();
  }
}

}  // namespace nbtwin
