// The plain excluded and 1-4 pairs, which the last warps of the pair kernel take.
#pragma once

#include "cuda/pair/arguments.cuh"
#include "cuda/runtime/sums.cuh"

namespace nbtwin::cuda {

/// One warp's share of the excluded pairs, or of the 1-4 pairs.
template <bool Exact, bool Totals>
__device__ __forceinline__ void special_pairs(const auto& a, bool scaled, int warp) {
  using Math = ScalarMath<Exact>;
  const Workspace& w = a.w;
  const int count = scaled ? w.topology.scaled_count.plain : w.topology.excluded_count.plain;
  const AtomPair* atoms = scaled ? w.topology.scaled : w.topology.excluded;
  const int first = warp * special_pairs_per_warp + lane();

  AtomPair slots[special_pairs_per_lane];
  Float4 i[special_pairs_per_lane];
  Float4 j[special_pairs_per_lane];
#pragma unroll
  for (int k = 0; k < special_pairs_per_lane; ++k) {
    const AtomPair pair = atoms[min(first + k * warp_size, count - 1)];
    slots[k] = {w.slot_of[pair.i], w.slot_of[pair.j]};
    i[k] = w.xq[slots[k].i];
    j[k] = w.xq[slots[k].j];
  }
#pragma unroll
  for (int k = 0; k < special_pairs_per_lane; ++k) {
    const int index = first + k * warp_size;
    PairSums<float> sums{};
    Float3 force{0, 0, 0};
    if (index < count) {
      const Float3 d = nearest_image(a.lattice, i[k].xyz() - j[k].xyz());
      const float r2 = separation2<Math>(d);
      PairTerm<float> term;
      if (scaled) {
        const ScaledTerm given = w.topology.scaled_term[index];
        term = scaled_pair<Math>(r2, given.qq, given.lj);
      } else {
        term = exclusion<Math>(a.exclusion, r2, i[k].w * j[k].w);
      }
      force = term.force * d;
      add_to_sums<Math>(term, d, sums);
    }
    if constexpr (!Exact) {
      add_forces_of_warp<pair_threads>(w.sums, slots[k].i, force, index < count, slots[k].i);
      add_forces_of_warp<pair_threads>(w.sums, slots[k].j, -force, index < count, slots[k].j);
    } else if (index < count) {
      add_force<true>(w, slots[k].i, force);
      add_force<true>(w, slots[k].j, -force);
    }
    if constexpr (Totals) add_tallies(sums, scaled, w.tally, a.tally_rounding);
  }
}

}  // namespace nbtwin::cuda
