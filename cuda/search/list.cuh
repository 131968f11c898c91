// The `list` stage: a warp for each cluster, and then a thread for each perturbed list.
#pragma once

#include "cuda/search/neighbours.cuh"
#include "layout/perturbed_list.hpp"

namespace nbtwin::cuda {

/// Where the next entry of each run goes; from zeros, it counts the runs.
struct RunCursors {
  int next[run_count];

  /// The whole warp calls it. Returns the place of a listed neighbour.
  __device__ __forceinline__ int advance(const auto& a, const Neighbour& n) {
    const Run run = n.listed ? run_of(n.mask, a.w.type[a.images().slot_of(n.entry)]) : run_count;
    int place = 0;
#pragma unroll
    for (int k = 0; k < run_count; ++k) {
      const int claimed = claim_place(run == k, next[k]);
      if (run == k) place = claimed;
    }
    return place;
  }
};

/// A warp walks the neighbourhood to count the runs, claims storage, and fills it. On the way it
/// keeps the entries in its `stash`, so that it walks again only if they did not fit there.
__device__ __forceinline__ void list_cluster(const auto& a, int cluster, Entry* stash,
                                             int stash_size) {
  const Workspace& w = a.w;
  const PartnerFilter filter(w, cluster);
  RunCursors cursors{};
  ListHeader header{};
  Entry* const outer = w.storage->outer;
  const auto store = [&](const Neighbour& n, int place) {
    if (n.listed) outer[header.entries_at() + place] = n.entry;
    if (n.listed && n.mask != 0) outer[header.masks_at() + place] = n.mask;
  };

#pragma unroll 1
  for (int pass = 0; pass < 2; ++pass) {
    int stashed = 0;
    walk_neighbours(a, cluster, filter, [&](const Neighbour& n) {
      const int place = cursors.advance(a, n);
      if (pass == 1) return store(n, place);
      const int at = claim_place(n.listed, stashed);
      if (n.listed && at < stash_size) stash[at] = n.entry;
    });
    if (pass == 1) break;

    const int lj_end = cursors.next[masked_run] + cursors.next[lj_run];
    header = {0, cursors.next[masked_run], lj_end, stashed};
    unsigned long long start = 0;
    if (lane() == 0) {
      start =
          atomicAdd(reinterpret_cast<unsigned long long*>(&w.state->list_chunks), header.chunks());
    }
    start = __shfl_sync(all_lanes, start, 0);
    if (start + header.chunks() > w.storage->capacity) {
      header = {ListHeader::unlisted, 0, 0, 0};
      break;
    }
    header.first_chunk = static_cast<std::uint32_t>(start + header.mask_chunks());
    cursors = {{0, header.masked_end, header.lj_end}};
    if (stashed > stash_size) continue;
    for (int k = lane(); k - lane() < stashed; k += warp_size) {
      const Entry entry = k < stashed ? stash[k] : w.padding_entry(a.images());
      const Neighbour n{k < stashed, entry, k < stashed ? filter.mask(a, cluster, entry) : 0};
      store(n, cursors.advance(a, n));
    }
    break;
  }
  if (lane() == 0) w.outer[cluster] = header;
  __syncwarp();
}

/// The last warps go first, as they have the fewest clusters.
__device__ __noinline__ void list_perturbed(const auto& a) {
  const Workspace& w = a.w;
  const int lists = perturbed_strands * w.topology.perturbed_count;
  for (int index = a.threads() - 1 - a.thread(); index < lists; index += a.threads()) {
    make_perturbed_list(w, a.geometry, index, [&](int chunks) {
      return atomicAdd(reinterpret_cast<unsigned long long*>(&w.state->list_chunks), chunks);
    });
  }
  __syncwarp();
}

/// `EntryStream` reads past a list's end, where words of another numbering might name no slot.
__device__ __noinline__ void clear_storage(const auto& a) {
  const ListStorage storage = *a.w.storage;
  for (std::size_t k = a.thread(); k < storage.capacity * chunk_size; k += a.threads())
    storage.outer[k] = storage.inner[k] = 0;
}

__device__ __forceinline__ void list(const auto& a) {
  const Workspace& w = a.w;
  if (w.state->images != a.images()) clear_storage(a);
  if (a.thread() == 0) w.state->list_chunks = w.state->weighted_entries = 0;
  a.sync();
  if (a.thread() == 0) w.state->images = a.images();
  // The inner list is about to be remade, so its storage is free.
  const int clusters = w.state->cluster_count;
  const std::uint64_t share = w.storage->capacity / max(min(a.warps(), clusters), 1);
  const int stash_size = static_cast<int>(lesser<std::uint64_t>(share, 1 << 20)) * chunk_size;
  Entry* stash = w.storage->inner + static_cast<std::size_t>(a.warp()) * stash_size;
  for (int cluster = a.warp(); cluster < clusters; cluster += a.warps()) {
    list_cluster(a, cluster, stash, stash_size);
  }

  if (w.topology.perturbed_count > 0) list_perturbed(a);

  // Each lane reads a header that lane 0 of its own warp wrote.
  std::uint64_t weighted = 0;
  for (int cluster = a.warp() + lane() / cluster_size * a.warps(); cluster < clusters;
       cluster += warp_size / cluster_size * a.warps()) {
    weighted += std::uint64_t{w.weight[cluster * cluster_size + lane() % cluster_size]} *
                w.outer[cluster].end;
  }
  weighted = warp_sum(weighted);
  if (lane() == 0 && weighted != 0) atomic_add(&w.state->weighted_entries, weighted);
}

}  // namespace nbtwin::cuda
