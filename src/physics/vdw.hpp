// The van der Waals part of a pair: the list of potentials, the list of modifiers, and their sum.
#pragma once

#include "base/type_list.hpp"
#include "physics/potentials/buckingham.hpp"
#include "physics/potentials/charmm_switch.hpp"
#include "physics/potentials/lennard_jones.hpp"
#include "physics/potentials/mesh_dispersion.hpp"
#include "physics/potentials/modifiers.hpp"
#include "physics/potentials/tabulated.hpp"

namespace nbtwin {

/// A system has coefficients for those that act in it, in this order.
using Potentials = TypeList<LennardJones, MeshDispersion, Buckingham, Tabulated>;
/// In the order of `LjModifier`, from `potential_shift` on.
using Modifiers =
    TypeList<PotentialShift, ForceSwitch, PotentialSwitch, CharmmSwitch, CharmmForceSwitch>;

/// A bit for each of `Potentials`.
using PotentialSet = unsigned;
template <class... Some>
inline constexpr PotentialSet set_of = (0U | ... | (1U << Potentials::index_of<Some>));

/// The planes of those in `set` that come before the potential at `End`.
template <int End = Potentials::size>
NBTWIN_INLINE constexpr int planes_of(PotentialSet set) {
  if constexpr (End == 0) {
    return 0;
  } else {
    return planes_of<End - 1>(set) +
           ((set >> (End - 1) & 1U) != 0 ? Potentials::At<End - 1>::planes : 0);
  }
}

template <class List>
struct ParametersOf;
template <class... Each>
struct ParametersOf<TypeList<Each...>> : Each::Parameters... {};

struct VdwParameters : ParametersOf<Potentials> {
  float cutoff2;
  SwitchRange<float> range;
  int modifier;  ///< A place in `Modifiers`.
  PotentialSet set;
};

/// As a modifier or a set, it means that of the parameters. Such a kernel serves every system, and
/// branches where the others do not.
inline constexpr int any_modifier = -1;
inline constexpr PotentialSet any_set = ~0U;

template <int Modifier, class Math, int Index = 0, class Real>
NBTWIN_INLINE VdwTerm<Real> apply_modifier(const VdwParameters& p, const VdwTerm<Real>& bare,
                                           const Offsets<Real>& offsets, const Distance<Real>& r) {
  if constexpr (Modifier == any_modifier && Index + 1 < Modifiers::size) {
    if (p.modifier != Index) return apply_modifier<Modifier, Math, Index + 1>(p, bare, offsets, r);
  }
  using Chosen = Modifiers::At<Modifier == any_modifier ? Index : Modifier>;
  return Chosen::template apply<Math>(p.range, bare, offsets, r);
}

/// What one potential sees of a pair of atoms. A `Lookup` is the backend's: `lookup(plane)` gives
/// the coefficients of the two atoms' types, and `lookup.pieces` the tables.
template <int Modifier, class Lookup>
struct PairView {
  const VdwParameters& p;
  const Lookup& lookup;
  int first_plane;

  [[nodiscard]] NBTWIN_INLINE auto coefficients(int plane) const {
    return lookup(first_plane + plane);
  }
  [[nodiscard]] NBTWIN_INLINE const Float4* pieces() const { return lookup.pieces; }
  template <class Math, class Real>
  [[nodiscard]] NBTWIN_INLINE VdwTerm<Real> modified(const VdwTerm<Real>& bare,
                                                     const Offsets<Real>& offsets,
                                                     const Distance<Real>& r) const {
    return apply_modifier<Modifier, Math>(p, bare, offsets, r);
  }
};

/// The sum of the potentials in `Set`, other than those in `Skipped`.
template <int Modifier, PotentialSet Set, PotentialSet Skipped = 0>
struct Vdw {
  static constexpr int modifier = Modifier;
  static constexpr PotentialSet set = Set;
  template <class... Some>
  using Without = Vdw<Modifier, Set, Skipped | set_of<Some...>>;

  template <class Math, int Index = 0, class Lookup, class Real>
  NBTWIN_INLINE static void add(const VdwParameters& p, const Lookup& lookup,
                                const Distance<Real>& r, VdwSum<Real>& sum) {
    if constexpr (((Set & ~Skipped) >> Index & 1U) != 0) {
      const PotentialSet present = Set == any_set ? p.set : Set;
      if ((present >> Index & 1U) != 0) {
        Potentials::At<Index>::template add<Math>(
            p, PairView<Modifier, Lookup>{p, lookup, planes_of<Index>(present)}, r, sum);
      }
    }
    if constexpr (Index + 1 < Potentials::size) add<Math, Index + 1>(p, lookup, r, sum);
  }
};

using AnyVdw = Vdw<any_modifier, any_set>;
template <class Potential>
using OnlyVdw = Vdw<any_modifier, any_set, ~set_of<Potential>>;
using NoVdw = Vdw<0, 0>;

}  // namespace nbtwin
