#pragma once

#include "extras/common.hpp"

// Further passes over the inner list. As in the pair kernel, a warp has a cluster and each lane a
// j-atom. A `Warp` offers:
//   Real, Math         a number for each lane, and its arithmetic
//   each(f)            f(lane) for each lane, to be read with [lane]
//   pack(f), unpack    the same as a Real, and back
//   for_lanes(f)       calls f(lane)
//   once(f)            calls f() for the whole warp
//   sum, least         over the lanes, in the order of a butterfly
namespace nbtwin::extras {

/// 32 entries of a cluster's list.
template <class Warp>
class Chunk {
 public:
  using Real = typename Warp::Real;
  template <class T>
  using Each = typename Warp::template Each<T>;

  NBTWIN_JOB Chunk(const Workspace& w, const ListHeader& list, int first)
      : has_lj(first < list.lj_end), has_masks_(first < list.masked_end) {
    const Entry* entries = w.storage->inner + list.entries_at() + first;
    const Entry* masks = w.storage->outer + list.masks_at() + first;
    slot = Warp::each([&](int lane) { return slot_of_entry(entries[lane]); });
    const auto points = Warp::each([&](int lane) {
      const Float4 xq = w.xq[slot[lane]];
      const Float4 shift = w.shifts[image_of_entry(entries[lane])];
      return Float4{xq.x + shift.x, xq.y + shift.y, xq.z + shift.z, xq.w};
    });
    x = {Warp::pack([&](int lane) { return points[lane].x; }),
         Warp::pack([&](int lane) { return points[lane].y; }),
         Warp::pack([&](int lane) { return points[lane].z; })};
    charge = Warp::pack([&](int lane) { return points[lane].w; });
    if (has_lj) type = Warp::each([&](int lane) { return w.type[slot[lane]]; });
    if (has_masks_) {
      mask_ =
          Warp::each([&](int lane) { return first + lane < list.masked_end ? masks[lane] : 0; });
    }
  }

  [[nodiscard]] NBTWIN_JOB Vector3<Real> to(const Float4& i) const {
    return Vector3<Real>{Real(i.x), Real(i.y), Real(i.z)} - x;
  }
  /// A pair that the list masks is past any cut-off.
  [[nodiscard]] NBTWIN_JOB Real distance2(const Vector3<Real>& d, int place) const {
    const Real r2 = separation2<typename Warp::Math>(d);
    if (!has_masks_) return r2;
    return r2 +
           Warp::pack([&](int lane) { return (mask_[lane] >> place & 1U) != 0 ? far_away : 0; });
  }

  Each<std::uint32_t> slot;
  Each<std::int32_t> type;  ///< Only with `has_lj`.
  Vector3<Real> x;
  Real charge;
  bool has_lj;

 private:
  bool has_masks_;
  Each<std::uint32_t> mask_;
};

/// For unit charges; zero past the cut-off.
template <class M, class Real>
NBTWIN_JOB PairTerm<Real> unit_coulomb(const PairParameters& p, const Real& r2) {
  using Potential = PairPotentialAt<0>::OfAnyDegree;
  const PairTerm<Real> term = Potential::evaluate<M, false, true>(p, r2, Real(1.0F), {});
  const auto inside = r2 < Real(p.cutoff2);
  const Real zero(0.0F);
  return {M::select(inside, term.force, zero), M::select(inside, term.coulomb, zero), zero};
}

/// The short-range LJ energy between an atom of `type` and a chunk.
template <class Warp, class Real>
NBTWIN_JOB Real lj_energy(const Common& c, const Chunk<Warp>& j, std::int32_t type,
                          const Real& r2) {
  using M = typename Warp::Math;
  const Real zero(0.0F);
  if (!j.has_lj || type == 0) return zero;
  const LjCoefficients<Real> lj{
      Warp::pack([&](int lane) { return c.lj_of(type, j.type[lane]).dispersion; }),
      Warp::pack([&](int lane) { return c.lj_of(type, j.type[lane]).repulsion; })};
  const Real energy =
      M::select(r2 < Real(c.pair.lj.cutoff2),
                lj_of_form<M>(c.lj_form, c.pair.lj, lj, distance<M>(r2)).energy, zero);
  if (!c.has_lj_grid()) return energy;
  const Real cc = Real(c.atoms.root_c6[type]) *
                  Warp::pack([&](int lane) { return c.atoms.root_c6[j.type[lane]]; });
  return energy + grid_correction<M, any_degree, true>(c.grid, r2, cc).lj;
}

/// Adds N numbers of each lane to its slot.
template <class Warp, int N>
NBTWIN_JOB void add_at_slots(const Workspace& w, const SlotSums<N>& to, int worker,
                             const Chunk<Warp>& j, const typename Warp::Real (&values)[N]) {
  typename Warp::template Each<float> of_lane[N];
  NBTWIN_UNROLL
  for (int k = 0; k < N; ++k) of_lane[k] = Warp::unpack(values[k]);
  Warp::for_lanes([&](int lane) {
    if (static_cast<int>(j.slot[lane]) == w.slot_capacity) return;
    const auto row = to.row(worker, j.slot[lane]);
    NBTWIN_UNROLL
    for (int k = 0; k < N; ++k) to.add(row, k, of_lane[k][lane]);
  });
}

/// Adds the sums over the lanes to the cluster's slots.
template <class Warp, int N>
NBTWIN_JOB void add_at_cluster(const SlotSums<N>& to, int worker, int cluster,
                               const typename Warp::Real (&values)[cluster_size][N]) {
  NBTWIN_DEVICE_UNROLL
  for (int place = 0; place < cluster_size; ++place) {
    NBTWIN_DEVICE_UNROLL
    for (int k = 0; k < N; ++k) {
      const float sum = Warp::sum(values[place][k]);
      Warp::once([&] { to.add(to.row(worker, cluster * cluster_size + place), k, sum); });
    }
  }
}

/// LJ-PME's correction of the listed pairs. An item is a cluster.
template <bool Totals>
struct GridPairs {
  static constexpr bool takes_warp = true;
  Common c;

  template <class Warp>
  NBTWIN_JOB void run(int cluster, int worker) const {
    using Real = typename Warp::Real;
    using M = typename Warp::Math;
    const int first_slot = cluster * cluster_size;
    if (first_slot >= c.slot_count() || c.w.type[first_slot] == 0) return;  // LJ comes first.
    const ListHeader list = c.w.inner[cluster];
    Real on_i[cluster_size][3]{};
    PairSums<Real> sums{};
    for (int first = 0; first < list.lj_end; first += chunk_size) {
      const Chunk<Warp> j(c.w, list, first);
      const Real root = Warp::pack([&](int lane) { return c.atoms.root_c6[j.type[lane]]; });
      Vector3<Real> on_j{};
      NBTWIN_DEVICE_UNROLL
      for (int place = 0; place < cluster_size; ++place) {
        const float own_root = c.atoms.root_c6[c.w.type[first_slot + place]];
        if (own_root == 0) continue;
        const Vector3<Real> d = j.to(c.w.xq[first_slot + place]);
        const PairTerm<Real> term = grid_correction<M, Warp::highest_degree, Totals>(
            c.grid, j.distance2(d, place), Real(own_root) * root);
        Vector3<Real> own{on_i[place][0], on_i[place][1], on_i[place][2]};
        add_forces<M>(term.force, d, own, on_j);
        on_i[place][0] = own.x;
        on_i[place][1] = own.y;
        on_i[place][2] = own.z;
        if constexpr (Totals) add_to_sums<M>(term, d, sums);
      }
      add_at_slots(c.w, c.forces, worker, j, {on_j.x, on_j.y, on_j.z});
    }
    add_at_cluster<Warp>(c.forces, worker, cluster, on_i);
    if constexpr (Totals) {
      for_each_tally(sums, false, [&](Tally which, const Real& terms) {
        const float sum = Warp::sum(terms);
        Warp::once([&] { c.totals.add(worker, which, sum); });
      });
    }
  }
};

/// The listed pairs' share of each atom's potential, field and energy. An item is a cluster.
struct AtomPairs {
  static constexpr bool takes_warp = true;
  Common c;
  bool with_lj;

  template <class Warp>
  NBTWIN_JOB void run(int cluster, int worker) const {
    using Real = typename Warp::Real;
    using M = typename Warp::Math;
    const int first_slot = cluster * cluster_size;
    if (first_slot >= c.slot_count()) return;
    const ListHeader list = c.w.inner[cluster];
    Real at_i[cluster_size][atom_value_count]{};
    for (int first = 0; first < list.end; first += chunk_size) {
      const Chunk<Warp> j(c.w, list, first);
      Real at_j[atom_value_count]{};
      NBTWIN_DEVICE_UNROLL
      for (int place = 0; place < cluster_size; ++place) {
        const Float4 i = c.w.xq[first_slot + place];
        const Vector3<Real> d = j.to(i);
        const Real r2 = j.distance2(d, place);
        const PairTerm<Real> unit = unit_coulomb<M>(c.pair, r2);
        const Real lj = lj_energy(c, j, with_lj ? c.w.type[first_slot + place] : 0, r2);
        const auto add = [&](Real(&at)[atom_value_count], const Real& source, const Real& push) {
          at[atom_potential] = M::fma(source, unit.coulomb, at[atom_potential]);
          at[atom_field] = M::fma(push, d.x, at[atom_field]);
          at[atom_field + 1] = M::fma(push, d.y, at[atom_field + 1]);
          at[atom_field + 2] = M::fma(push, d.z, at[atom_field + 2]);
          at[atom_energy] = M::fma(lj, Real(0.5F), at[atom_energy]);
        };
        add(at_i[place], j.charge, j.charge * unit.force);
        add(at_j, Real(i.w), Real(-i.w) * unit.force);
      }
      add_at_slots(c.w, c.atom_sums, worker, j, at_j);
    }
    add_at_cluster<Warp>(c.atom_sums, worker, cluster, at_i);
  }
};

/// The listed pairs' energies between groups. An item is a cluster, which goes through its list
/// once for each group there: mostly once.
struct GroupPairs {
  static constexpr bool takes_warp = true;
  Common c;

  [[nodiscard]] NBTWIN_JOB int group_of(std::uint32_t slot) const {
    const std::int32_t atom = c.w.anchor[slot].atom;
    return atom == no_atom ? max_groups : c.atoms.group[atom];
  }

  template <class Warp>
  NBTWIN_JOB void run(int cluster, int worker) const {
    if (cluster * cluster_size >= c.slot_count()) return;
    for (int group = 0; group < max_groups;) group = meet<Warp>(cluster, group, worker);
  }

  /// Returns the next group that the list has.
  template <class Warp>
  [[nodiscard]] NBTWIN_JOB int meet(int cluster, int group, int worker) const {
    using Real = typename Warp::Real;
    using M = typename Warp::Math;
    const int first_slot = cluster * cluster_size;
    const ListHeader list = c.w.inner[cluster];
    const Entry* entries = c.w.storage->inner + list.entries_at();
    Real coulomb[cluster_size]{};
    Real lj[cluster_size]{};
    int next = max_groups;
    for (int first = 0; first < list.end; first += chunk_size) {
      const auto groups =
          Warp::each([&](int lane) { return group_of(slot_of_entry(entries[first + lane])); });
      const auto least_from = [&](int low) {
        return Warp::least(
            [&](int lane) { return groups[lane] < low ? +max_groups : groups[lane]; });
      };
      next = lesser(next, least_from(group + 1));
      if (least_from(group) != group) continue;
      const Chunk<Warp> j(c.w, list, first);
      const Real apart = Warp::pack([&](int lane) { return groups[lane] == group ? 0 : far_away; });
      NBTWIN_DEVICE_UNROLL
      for (int place = 0; place < cluster_size; ++place) {
        const Float4 i = c.w.xq[first_slot + place];
        const Real r2 = j.distance2(j.to(i), place) + apart;
        coulomb[place] =
            M::fma(Real(i.w) * j.charge, unit_coulomb<M>(c.pair, r2).coulomb, coulomb[place]);
        lj[place] = lj[place] + lj_energy(c, j, c.w.type[first_slot + place], r2);
      }
    }
    NBTWIN_DEVICE_UNROLL
    for (int place = 0; place < cluster_size; ++place) {
      const int own = group_of(first_slot + place);
      const float coulomb_sum = Warp::sum(coulomb[place]);
      const float lj_sum = Warp::sum(lj[place]);
      if (own == max_groups) continue;
      Warp::once([&] { c.add_to_groups(worker, own, group, false, coulomb_sum, lj_sum); });
    }
    return next;
  }
};

}  // namespace nbtwin::extras
