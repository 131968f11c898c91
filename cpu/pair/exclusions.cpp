// The plain excluded and 1-4 pairs, a batch at a time.
#include "cpu/simd/level.hpp"
#include "cpu/simd/tile.hpp"

namespace nbtwin::cpu::NBTWIN_SIMD_LEVEL {
namespace {

void set_lane(Lanes& lanes, int lane, float value) { lanes.part[0].data[lane] = value; }

/// Calls `mend(lane)` for the rare lanes where `r2` is not below `limit`.
template <class Mend>
NBTWIN_INLINE void for_each_beyond(const Lanes& r2, float limit, const Mend& mend) {
  if (xsimd::all(r2.part[0] < Batch(limit))) return;
  for (int lane = 0; lane < width; ++lane) {
    if (!(r2[lane] < limit)) mend(lane);
  }
}

NBTWIN_INLINE Vector3<Lanes> nearest_images(const Lattice& lattice, const Vector3<Lanes>& between) {
  Vector3<Lanes> d = central_image(lattice, between);
  for_each_beyond(norm2(d), lattice.unique2, [&](int lane) {
    const Float3 nearest = nearest_of_images(lattice.shortest, {d.x[lane], d.y[lane], d.z[lane]});
    set_lane(d.x, lane, nearest.x);
    set_lane(d.y, lane, nearest.y);
    set_lane(d.z, lane, nearest.z);
  });
  return d;
}

template <class Math>
NBTWIN_INLINE PairTerm<Lanes> excluded_terms(const ExclusionParameters& p, const Lanes& r2,
                                             const Lanes& qq) {
  PairTerm<Lanes> term = near_exclusion<Math>(p, r2, qq);
  for_each_beyond(r2, p.cutoff2, [&](int lane) {
    const PairTerm<float> far = far_exclusion(p.beta, r2[lane], qq[lane]);
    set_lane(term.force, lane, far.force);
    set_lane(term.coulomb, lane, far.coulomb);
  });
  return term;
}

template <bool Exact, bool Scaled>
[[gnu::flatten]] void run_pairs(const Context& c, Part& part, const Geometry& geometry,
                                bool totals) {
  using Math = PackMath<Exact>;
  const SlotPairs& pairs = Scaled ? part.scaled : part.excluded;
  const PartPlane<Exact> forces(c, part, force_plane);
  for (std::size_t k = 0; k < pairs.i.size(); k += width) {
    // Far enough ahead to hide memory, and then for the slots that those entries name.
    const std::size_t last = pairs.i.size() - width;
    __builtin_prefetch(&pairs.i[lesser(k + 512, last)]);
    __builtin_prefetch(&pairs.j[lesser(k + 512, last)]);
    NBTWIN_UNROLL
    for (int lane = 0; lane < width; lane += 4) {
      const std::size_t ahead = lesser(k + 128, last) + lane;
      const std::uint32_t slot = Images().slot_of(pairs.i[ahead]);
      __builtin_prefetch(c.w.xq + slot);
      __builtin_prefetch(forces.sums + slot);
      if constexpr (Scaled) __builtin_prefetch(&pairs.term[ahead]);
    }
    const Places first(slots_of(load_entries(&pairs.i[k])));
    const Places second(slots_of(load_entries(&pairs.j[k])));
    const Columns i = first.load(c.w.xq);
    const Columns j = second.load(c.w.xq);
    const Vector3<Lanes> d = nearest_images(geometry.lattice, i.xyz() - j.xyz());
    const Lanes r2 = separation2<Math>(d);
    PairTerm<Lanes> term;
    if constexpr (Scaled) {
      const Columns t = load_columns([&](int lane) { return &pairs.term[k + lane].lj.first; });
      term = scaled_pair<Math>(r2, t.z, Coefficients<Lanes>{t.x, t.y});
    } else {
      term = excluded_terms<Math>(c.plan->pairs.exclusion, r2, i.w * j.w);
    }
    add_at(first, forces, term.force * d);
    add_at(second, forces, -(term.force * d));
    if (totals) {
      PairSums<Lanes> sums{};
      add_to_sums<Math>(term, d, sums);
      for_each_tally(sums, Scaled, tally_adder(part, c.plan->tally_rounding));
    }
  }
}

}  // namespace

void exclusions(const Context& c, Part& part, const Geometry& geometry, bool totals) {
  const bool exact = c.w.sums.is_exact();
  (exact ? run_pairs<true, false> : run_pairs<false, false>)(c, part, geometry, totals);
  (exact ? run_pairs<true, true> : run_pairs<false, true>)(c, part, geometry, totals);
}

}  // namespace nbtwin::cpu::NBTWIN_SIMD_LEVEL
