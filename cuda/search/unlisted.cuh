#pragma once

#include "cuda/search/neighbours.cuh"

// When list storage runs out, the host learns of it only later. Until it has made more, the
// clusters that got no list find their pairs afresh at every step and evaluate them on the spot.
namespace nbtwin::cuda {

template <int Form = 0>
__device__ PairTerm<float> any_pair_term(const SearchArguments& a, float r2, float qq,
                                         const LjCoefficients<float>& lj) {
  if constexpr (Form + 1 < lj_form_count) {
    if (a.variant.lj != Form) return any_pair_term<Form + 1>(a, r2, qq, lj);
  }
  using Potential = typename PairPotentialAt<Form>::OfAnyDegree;
  return Potential::template evaluate<ScalarMath<false>, true, true>(a.pair, r2, qq, lj);
}

__device__ __noinline__ inline void evaluate_unlisted(const SearchArguments& a, int cluster) {
  using Math = ScalarMath<false>;
  const Workspace& w = a.w;
  PairSums<float> sums{};
  walk_neighbours(a, cluster, PartnerFilter(w, cluster), [&](const Neighbour& n) {
    const std::uint32_t j = slot_of_entry(n.entry);
#pragma unroll 1
    for (int place = 0; n.listed && place < cluster_size; ++place) {
      const int i = cluster * cluster_size + place;
      const Float3 d = w.xq[i].xyz() - n.xq.xyz();
      const float r2 = separation2<Math>(d);
      if (!(r2 < a.pair.cutoff2) || (n.mask >> place & 1U) != 0) continue;
      const PairTerm<float> term =
          any_pair_term(a, r2, w.xq[i].w * n.xq.w,
                        w.topology.lj_table[w.type[i] * w.topology.type_count + w.type[j]]);
      add_to_sums<Math>(term, d, sums);
      if (w.force != nullptr) {
        add_force<false>(w, i, term.force * d);
        add_force<false>(w, j, -(term.force * d));
      } else {
        add_force<true>(w, i, term.force * d);
        add_force<true>(w, j, -(term.force * d));
      }
    }
  });
  if (a.totals) for_each_tally(sums, false, TallyAdder{w.tally, a.tally_rounding});
  __syncwarp();
}

__device__ __forceinline__ void evaluate_unlisted(const SearchArguments& a) {
  const Workspace& w = a.w;
  if (w.state->list_chunks <= w.storage->capacity || !a.with_pairs) return;
  if (thread_in_grid() == 0 && w.exact_force != nullptr) w.faults->inexact_step = 1;
  for (int cluster = warp_in_grid(); cluster < w.state->cluster_count; cluster += warps_in_grid()) {
    if (w.outer[cluster].first_chunk == ListHeader::unlisted) evaluate_unlisted(a, cluster);
  }
}

}  // namespace nbtwin::cuda
