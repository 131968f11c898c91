// The `list` stage: a warp for each cluster, and then a thread for each perturbed list.
#pragma once

#include "cuda/search/neighbours.cuh"
#include "layout/perturbed_list.hpp"

namespace nbtwin::cuda {

/// Where a warp keeps a cluster's entries until it knows how many there are: those with LJ or a
/// mask from the front, and the others from the back.
struct Stash {
  Entry* words;
  int size;
  int front = 0, back = 0;

  __device__ __forceinline__ void keep(const Neighbour& n) {
    const int in_front = claim_place(n.run < charge_run, front);
    const int in_back = size - 1 - claim_place(n.run == charge_run, back);
    if (n.run != run_count && holds_all())
      words[n.run == charge_run ? in_back : in_front] = n.entry;
  }
  __device__ __forceinline__ bool holds_all() const { return front + back <= size; }

  /// The whole warp calls `use(entry, run)`, where the run does not yet count the mask.
  template <class Use>
  __device__ __forceinline__ void for_each(const Use& use) const {
    const auto at = [&](int k) {
      return k < front + back ? __ldcg(words + (k < front ? k : size - 1 - (k - front))) : 0;
    };
    Entry coming[]{at(lane()), at(lane() + warp_size), at(lane() + 2 * warp_size)};
#pragma unroll 1
    for (int k = lane(); k - lane() < front + back; k += warp_size) {
      const Entry entry = coming[0];
      coming[0] = coming[1];
      coming[1] = coming[2];
      coming[2] = at(k + 3 * warp_size);
      use(entry, k < front ? lj_run : (k < front + back ? charge_run : run_count));
    }
  }
};

/// Puts the entries that come in list order into their runs.
struct ListWriter {
  Entry* entries;
  Entry* masks;
  int next[run_count];

  /// The whole warp calls it.
  __device__ __forceinline__ void write(Entry entry, Run run, std::uint32_t mask) {
    int place = 0;
#pragma unroll
    for (int k = 0; k < run_count; ++k) {
      const int claimed = claim_place(run == k, next[k]);
      if (run == k) place = claimed;
    }
    if (run != run_count) entries[place] = entry;
    if (run == masked_run) masks[place] = mask;
  }
};

__device__ __noinline__ void write_by_walking(const auto& a, int cluster, MaskTable masks,
                                              ListWriter writer) {
  walk_neighbours(a, cluster, masks,
                  [&](const Neighbour& n) { writer.write(n.entry, n.run, n.mask); });
}

/// A warp walks the neighbourhood to count the runs, claims storage, and fills it from its stash.
/// It walks again only if the entries did not fit there. Returns how many are there for more than
/// LJ.
__device__ __forceinline__ int list_cluster(const auto& a, int cluster, Stash stash) {
  const Workspace& w = a.w;
  const MaskTable masks(w, cluster);
  // A lane's own counts.
  int masked = 0;
  int far = 0;
  walk_neighbours(a, cluster, masks, [&](const Neighbour& n) {
    stash.keep(n);
    masked += n.run == masked_run ? 1 : 0;
    far += n.run == lj_run && n.is_past_coulomb ? 1 : 0;
  });
  ListHeader header{0, warp_sum(masked), stash.front, stash.front + stash.back, 0};
  unsigned long long start = 0;
  const int chunks = header.chunks(a.geometry);
  if (lane() == 0)
    start = atomicAdd(reinterpret_cast<unsigned long long*>(&w.state->list_chunks), chunks);
  start = __shfl_sync(all_lanes, start, 0);
  if (start + chunks > w.storage->capacity) {
    if (lane() == 0) w.outer[cluster] = {ListHeader::unlisted, 0, 0, 0, 0};
    return 0;
  }
  header.first_chunk = static_cast<std::uint32_t>(start + header.mask_chunks());
  if (lane() == 0) w.outer[cluster] = header;
  Entry* const outer = in_global(w.storage->outer);
  ListWriter writer{outer + header.entries_at(),
                    outer + header.masks_at(),
                    {0, header.masked_end, header.lj_end}};
  __syncwarp();
  if (stash.holds_all()) {
    stash.for_each([&](Entry entry, Run run) {
      const std::uint32_t mask = run == lj_run ? masks.mask(a, cluster, entry) : 0;
      writer.write(entry, mask != 0 ? masked_run : run, mask);
    });
  } else {
    write_by_walking(a, cluster, masks, writer);
  }
  __syncwarp();
  return header.end - warp_sum(far);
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
  const int first = first_cluster(a);
  const Stash stash{in_global(w.storage->inner) + static_cast<std::size_t>(first) * stash_size,
                    stash_size};
  std::uint64_t weighted = 0;
  for (int cluster = first; cluster < clusters; cluster += a.warps()) {
    const int entries = list_cluster(a, cluster, stash);
    if (lane() < cluster_size)
      weighted += std::uint64_t{w.weight[cluster * cluster_size + lane()]} * entries;
  }
  if (w.topology.perturbed_count > 0) list_perturbed(a);
  weighted = warp_sum(weighted);
  if (lane() == 0 && weighted != 0) atomic_add(&w.state->weighted_entries, weighted);
}

}  // namespace nbtwin::cuda
