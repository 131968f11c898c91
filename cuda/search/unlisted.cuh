#pragma once

#include "backend/tasks/contact.hpp"
#include "cuda/runtime/sums.cuh"
#include "cuda/search/neighbours.cuh"

// When list storage runs out, the host learns of it only later. Until it has made more, the
// clusters that got no list find their pairs afresh at every step and evaluate them on the spot.
namespace nbtwin::cuda {

__device__ __noinline__ inline void evaluate_unlisted(const SearchArguments& a, int cluster) {
  using Math = TaskMath;
  const Workspace& w = a.w;
  ThreadSums sums(w, a.tally_rounding);
  walk_neighbours(a, cluster, PartnerFilter(w, cluster), [&](const Neighbour& n) {
    const auto j = static_cast<int>(slot_of_entry(n.entry));
#pragma unroll 1
    for (int place = 0; n.listed && place < cluster_size; ++place) {
      const int i = cluster * cluster_size + place;
      const Float3 d = w.xq[i].xyz() - n.xq.xyz();
      const float r2 = separation2<Math>(d);
      if (!(r2 < a.pair.cutoff2) || (n.mask >> place & 1U) != 0) continue;
      const PairTerm<float> term = evaluate_pair<Math, AnyVdw, true>(
          a.pair, ScreenedCoulomb<any_degree>{}, r2, w.xq[i].w * n.xq.w,
          w.topology.lookup(w.type[i], w.type[j]));
      add_contact(w, a.request, sums, {i, j}, {term, d, w.xq[i].w, n.xq.w});
    }
  });
  sums.finish(a.request);
  __syncwarp();
}

__device__ __forceinline__ void evaluate_unlisted(const SearchArguments& a) {
  const Workspace& w = a.w;
  if (w.state->list_chunks <= w.storage->capacity || !a.request.has_pairs()) return;
  if (thread_in_grid() == 0 && w.sums.is_exact()) w.faults->inexact_step = 1;
  for (int cluster = warp_in_grid(); cluster < w.state->cluster_count; cluster += warps_in_grid()) {
    if (w.outer[cluster].first_chunk == ListHeader::unlisted) evaluate_unlisted(a, cluster);
  }
}

}  // namespace nbtwin::cuda
