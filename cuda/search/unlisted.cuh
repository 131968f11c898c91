#pragma once

#include "backend/tasks/pair_tasks.hpp"
#include "cuda/runtime/sums.cuh"
#include "cuda/search/neighbours.cuh"

// When list storage runs out, the host learns of it only later. Until it has made more, the
// clusters that got no list find their pairs afresh at every step and evaluate them on the spot.
namespace nbtwin::cuda {

__device__ __noinline__ void evaluate_unlisted(const auto& a, int cluster) {
  using Math = TaskMath;
  const Workspace& w = a.w;
  ThreadSums sums(w, a.tally_rounding);
  walk_neighbours(a, cluster, MaskTable(w, cluster), [&](const Neighbour& n) {
    const auto j = static_cast<int>(a.images().slot_of(n.entry));
#pragma unroll 1
    for (int place = 0; n.run != run_count && place < cluster_size; ++place) {
      const int i = cluster * cluster_size + place;
      const Float3 d = w.xq[i].xyz() - n.xq.xyz();
      const float r2 = separation2<Math>(d);
      if (!(r2 < a.pair.cutoff2) || (n.mask >> place & 1U) != 0) continue;
      add_plain_pair(w, a.pair, a.request, {i, j}, d, r2, sums);
    }
  });
  sums.finish(a.request);
  __syncwarp();
}

__device__ __forceinline__ void evaluate_unlisted(const auto& a) {
  const Workspace& w = a.w;
  if (w.state->list_chunks <= w.storage->capacity || !a.request.has_pairs()) return;
  if (a.thread() == 0 && w.sums.is_exact()) w.faults->inexact_step = 1;
  for (int cluster = a.warp(); cluster < w.state->cluster_count; cluster += a.warps()) {
    if (w.outer[cluster].first_chunk == ListHeader::unlisted) evaluate_unlisted(a, cluster);
  }
}

}  // namespace nbtwin::cuda
