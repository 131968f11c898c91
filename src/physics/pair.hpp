// What acts between two atoms that are not excluded, and the list of the kernels that are built.
#pragma once

#include "physics/coulomb.hpp"
#include "physics/vdw.hpp"

namespace nbtwin {

struct PairParameters {
  float cutoff2;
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

/// Valid inside the cut-off. `NoVdw` gives the bits that zero coefficients would.
template <class Math, class VdwPart, bool WithEnergy, class Coulomb, class Real, class Lookup>
NBTWIN_INLINE PairTerm<Real> evaluate_pair(const PairParameters& p, const Coulomb& coulomb,
                                           const Real& r2, const Real& qq, const Lookup& lookup) {
  const Real screening = coulomb.template screening_force<Math>(p.screening, r2);
  const Distance<Real> r = distance<Math>(r2);
  const Real zero(0.0F);
  const Real unit_force = Math::fms(r.inverse2, r.inverse, screening);
  PairTerm<Real> term{qq * unit_force, zero, zero, unit_force, zero};
  if constexpr (WithEnergy) {
    term.unit_potential = r.inverse - coulomb.template screening_potential<Math>(p.screening, r2);
    term.coulomb = qq * term.unit_potential;
  }
  if constexpr (VdwPart::set != 0) {
    VdwSum<Real> sum{term.force, Real(-0.0F)};  // Adding to -0 costs no instruction.
    VdwPart::template add<Math>(p.vdw, lookup, r, sum);
    const auto inside = r2 < Real(p.vdw.cutoff2);
    term.force = Math::select(inside, sum.force, term.force);
    if constexpr (WithEnergy) term.vdw = Math::select(inside, sum.energy, zero);
  }
  return term;
}

inline constexpr int screening_degrees[] = {0, 9, 11, max_screening_degree};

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
    TypeList<Common<0, PotentialShift, LennardJones>, Quick<9, PotentialShift, LennardJones>,
             Common<11, PotentialShift, LennardJones>, Quick<18, PotentialShift, LennardJones>,
             Quick<0, ForceSwitch, LennardJones>, Quick<9, ForceSwitch, LennardJones>,
             Common<11, ForceSwitch, LennardJones>, Quick<18, ForceSwitch, LennardJones>,
             Quick<0, PotentialSwitch, LennardJones>, Quick<9, PotentialSwitch, LennardJones>,
             Quick<11, PotentialSwitch, LennardJones>, Quick<18, PotentialSwitch, LennardJones>,
             Quick<11, CharmmSwitch, LennardJones>,
             Quick<11, PotentialShift, LennardJones, MeshDispersion>,
             Quick<11, PotentialShift, Buckingham>, Quick<0, PotentialShift, Tabulated>,
             Quick<9, PotentialShift, Tabulated>, Quick<11, PotentialShift, Tabulated>,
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
