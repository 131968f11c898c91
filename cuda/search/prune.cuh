// The `prune` stage: a warp copies those entries of a cluster's outer list that are near.
#pragma once

#include "cuda/search/arguments.cuh"
#include "cuda/search/reach.cuh"

namespace nbtwin::cuda {

/// Brings the far run down from `top`, below which it has grown, and pads both parts of the list.
__device__ __forceinline__ void close_list(Entry* kept, const ListHeader& inner, int top,
                                           Entry padding) {
  constexpr int at_once = 4;
  __syncwarp();
  for (int first = lane(); first - lane() < inner.far_count; first += at_once * warp_size) {
    Entry moved[at_once];
#pragma unroll
    for (int k = 0; k < at_once; ++k) {
      const int index = first + k * warp_size;
      moved[k] = index < inner.far_count ? __ldcg(kept + top - inner.far_count + index) : padding;
    }
    __syncwarp();
#pragma unroll
    for (int k = 0; k < at_once; ++k) {
      const int index = first + k * warp_size;
      if (index - lane() < inner.far_count) kept[inner.far_begin() + index] = moved[k];
    }
  }
  if (inner.end + lane() < inner.far_begin()) kept[inner.end + lane()] = padding;
}

__device__ __forceinline__ void prune_cluster(const auto& a, int cluster) {
  const Workspace& w = a.w;
  ListHeader outer = w.outer[cluster];
  if (outer.first_chunk == ListHeader::unlisted) outer.first_chunk = 0;
  const Reach reach(w, cluster, a.geometry.inner_radius, a.geometry.shortfall);
  EntryStream<search_threads> j(w, a.images(), a.geometry.lattice.box,
                                in_global(w.storage->outer) + outer.entries_at(), outer.end, false);
  Entry* kept = in_global(w.storage->inner) + outer.entries_at();
  ListHeader inner{outer.first_chunk, outer.masked_end, 0, 0, 0};
  const int top = outer.room(a.geometry);
  int k = lane();
#pragma unroll 1
  for (; k - lane() < outer.lj_end; k += warp_size) {
    const Within within = reach(j.xq.xyz());
    const bool keep = (within.of_charge & (k < outer.end)) | (k < outer.masked_end);
    const bool is_far = within.of_vdw & !keep & (k < outer.lj_end);
    const int place = claim_place(keep, inner.end);
    const int far_place = top - 1 - claim_place(is_far, inner.far_count);
    if (keep | is_far) kept[keep ? place : far_place] = j.entry;
    if (keep && k < outer.lj_end) inner.lj_end = place + 1;
    j.advance(false);
  }
#pragma unroll 1
  for (; k - lane() < outer.end; k += warp_size) {
    const bool keep = reach(j.xq.xyz()).of_charge & (k < outer.end);
    const int place = claim_place(keep, inner.end);
    if (keep) kept[place] = j.entry;
    j.advance(false);
  }
  close_list(kept, inner, top, w.padding_entry(a.images()));
  inner.lj_end = warp_max(inner.lj_end);
  if (lane() == 0) w.inner[cluster] = inner;
  if (lane() < cluster_size) drop_prune_anchor(w, a.geometry, cluster * cluster_size + lane());
}

__device__ __forceinline__ void prune(const auto& a) {
  const int clusters = a.w.state->cluster_count;
  for (int cluster = first_cluster(a); cluster < clusters; cluster += a.warps()) {
    prune_cluster(a, cluster);
  }
}

}  // namespace nbtwin::cuda
