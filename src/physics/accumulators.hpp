// What a pair loop adds up. Each backend has one loop, over a potential and one of these.
//
// An accumulator has `width` sums for each atom, which go to the planes from `first_plane` on, four
// to a plane. With `has_totals` the loop also sums the energies and the virial. It takes the virial
// from each atom's summed force, times its arm from the point in layout/pivot.hpp. That is an
// eighth of the work of taking it pair by pair.
#pragma once

#include "physics/pair.hpp"

namespace nbtwin {

/// Four sums for each atom.
enum Plane {
  force_plane,     ///< The force; and the energy that half the charge times the potential lacks.
  field_plane,     ///< The field and the potential.
  diagonal_plane,  ///< r (x) f: xx, xy, xz and yy;
  across_plane,    ///< yz and zz.
  plane_count
};

template <class Real>
struct PairSums {
  Real coulomb, vdw;
  Symmetric<Real> r_times_f;
};

template <class Math, class Real>
NBTWIN_INLINE void add_r_times_f(const Vector3<Real>& r, const Vector3<Real>& f,
                                 Symmetric<Real>& v) {
  v = {Math::fma(f.x, r.x, v.xx), Math::fma(f.x, r.y, v.xy), Math::fma(f.x, r.z, v.xz),
       Math::fma(f.y, r.y, v.yy), Math::fma(f.y, r.z, v.yz), Math::fma(f.z, r.z, v.zz)};
}

/// For a pair that is taken by itself.
template <class Math, class Real>
NBTWIN_INLINE void add_to_sums(const PairTerm<Real>& term, const Vector3<Real>& d,
                               PairSums<Real>& sums) {
  sums.coulomb = sums.coulomb + term.coulomb;
  sums.vdw = sums.vdw + term.vdw;
  add_r_times_f<Math>(d, term.force * d, sums.r_times_f);
}

/// One evaluated pair. d is x_i - x_j.
template <class Real>
struct Contact {
  PairTerm<Real> term;
  Vector3<Real> d;
  Real q_i, q_j;
};

template <class Math, class Real>
NBTWIN_INLINE void add_scaled(const Real& scale, const Vector3<Real>& d, Real* to) {
  to[0] = Math::fma(scale, d.x, to[0]);
  to[1] = Math::fma(scale, d.y, to[1]);
  to[2] = Math::fma(scale, d.z, to[2]);
}
template <class Math, class Real>
NBTWIN_INLINE void subtract_scaled(const Real& scale, const Vector3<Real>& d, Real* to) {
  to[0] = Math::fnma(scale, d.x, to[0]);
  to[1] = Math::fnma(scale, d.y, to[1]);
  to[2] = Math::fnma(scale, d.z, to[2]);
}

struct ForceAccumulator {
  static constexpr int width = 3;
  static constexpr int first_plane = force_plane;
  static constexpr bool needs_energy = false, has_totals = false;

  template <class Math, bool WithVdw = true, class Real>
  NBTWIN_INLINE static void add(const Contact<Real>& c, Real* i, Real* j) {
    add_scaled<Math>(c.term.force, c.d, i);
    subtract_scaled<Math>(c.term.force, c.d, j);
  }
};

struct TotalsAccumulator : ForceAccumulator {
  static constexpr bool needs_energy = true, has_totals = true;
};

/// Forces with the same bits as above, totals, and each atom's energy, field and potential.
struct ValueAccumulator : TotalsAccumulator {
  static constexpr int width = 8;

  template <class Math, bool WithVdw = true, class Real>
  NBTWIN_INLINE static void add(const Contact<Real>& c, Real* i, Real* j) {
    ForceAccumulator::add<Math>(c, i, j);
    if constexpr (WithVdw) {
      i[3] = Math::fma(c.term.vdw, Real(0.5F), i[3]);
      j[3] = Math::fma(c.term.vdw, Real(0.5F), j[3]);
    }
    add_scaled<Math>(c.q_j * c.term.unit_force, c.d, i + 4);
    subtract_scaled<Math>(c.q_i * c.term.unit_force, c.d, j + 4);
    i[7] = Math::fma(c.q_j, c.term.unit_potential, i[7]);
    j[7] = Math::fma(c.q_i, c.term.unit_potential, j[7]);
  }
};

/// Half of each pair's r (x) f, and no forces.
struct VirialAccumulator {
  static constexpr int width = 6;
  static constexpr int first_plane = diagonal_plane;
  static constexpr bool needs_energy = false, has_totals = false;

  template <class Math, bool WithVdw = true, class Real>
  NBTWIN_INLINE static void add(const Contact<Real>& c, Real* i, Real* j) {
    const Vector3<Real> f = (Real(0.5F) * c.term.force) * c.d;
    const Real half[]{f.x * c.d.x, f.x * c.d.y, f.x * c.d.z, f.y * c.d.y, f.y * c.d.z, f.z * c.d.z};
    NBTWIN_UNROLL
    for (int k = 0; k < width; ++k) {
      i[k] = i[k] + half[k];
      j[k] = j[k] + half[k];
    }
  }
};

/// Each j-atom's two energies, and no forces. The loop takes a cluster's atoms a group at a time,
/// and adds these sums to the totals of that group with the j-atom's.
struct GroupAccumulator {
  static constexpr int width = 2;
  static constexpr bool needs_energy = true, has_totals = false;

  template <class Math, bool WithVdw = true, class Real>
  NBTWIN_INLINE static void add(const Contact<Real>& c, Real* /*i*/, Real* j) {
    j[0] = j[0] + c.term.coulomb;
    j[1] = j[1] + c.term.vdw;
  }
};

template <class Accumulator>
inline constexpr bool is_for_groups = std::is_same_v<Accumulator, GroupAccumulator>;

enum class Accumulation { forces, totals, atom_values, atom_virials, groups };
/// In the order of `Accumulation`.
using Accumulators = TypeList<ForceAccumulator, TotalsAccumulator, ValueAccumulator,
                              VirialAccumulator, GroupAccumulator>;

/// Whether it adds the forces, or is a further pass over the list.
template <class Accumulator>
inline constexpr bool has_forces = std::is_base_of_v<ForceAccumulator, Accumulator>;

}  // namespace nbtwin
