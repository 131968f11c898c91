// The `prune` stage: a warp copies those entries of a cluster's outer list that are near.
#pragma once

#include "cuda/search/arguments.cuh"
#include "cuda/search/reach.cuh"

namespace nbtwin::cuda {

__device__ __forceinline__ void prune_cluster(const auto& a, int cluster) {
  const Workspace& w = a.w;
  ListHeader outer = w.outer[cluster];
  if (outer.first_chunk == ListHeader::unlisted) outer.first_chunk = 0;
  const Reach reach(w, cluster, a.geometry.inner_radius);
  EntryStream<search_threads> j(w, a.images(), a.geometry.lattice.box,
                                in_global(w.storage->outer) + outer.entries_at(), outer.end, false);
  Entry* kept = in_global(w.storage->inner) + outer.entries_at();
  ListHeader inner{outer.first_chunk, outer.masked_end, 0, 0};
  for (int k = lane(); k - lane() < outer.end; k += warp_size) {
    const bool keep = (reach.covers(j.xq.xyz()) & (k < outer.end)) | (k < outer.masked_end);
    const int place = claim_place(keep, inner.end);
    if (keep) kept[place] = j.entry;
    if (keep && k < outer.lj_end) inner.lj_end = place + 1;
    j.advance(false);
  }
  if (inner.end + lane() < round_up(inner.end, +chunk_size))
    kept[inner.end + lane()] = w.padding_entry(a.images());
  inner.lj_end = warp_max(inner.lj_end);
  if (lane() == 0) w.inner[cluster] = inner;
  if (lane() < cluster_size) drop_prune_anchor(w, a.geometry, cluster * cluster_size + lane());
}

__device__ __forceinline__ void prune(const auto& a) {
  const int clusters = a.w.state->cluster_count;
  for (int cluster = a.warp(); cluster < clusters; cluster += a.warps()) {
    prune_cluster(a, cluster);
  }
}

}  // namespace nbtwin::cuda
