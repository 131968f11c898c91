// A warp's walk through the j-atoms near one cluster.
#pragma once

#include "cuda/search/arguments.cuh"
#include "cuda/search/reach.cuh"

namespace nbtwin::cuda {

/// A lane's j-atom on a walk through a cluster's neighbourhood.
struct Neighbour {
  bool listed;
  Entry entry;
  std::uint32_t mask;
  Float4 xq;
};

/// A warp's note of the clusters that may need a mask: one bit for each cluster number mod 1024.
class PartnerFilter {
 public:
  __device__ __forceinline__ PartnerFilter(const Workspace& w, int cluster) {
    words()[lane()] = 0;
    __syncwarp();
    mark(cluster);
    const std::int32_t atom = w.anchor[cluster * cluster_size + lane() % cluster_size].atom;
    if (atom != no_atom) {
      const int end = w.topology.partner_start[atom + 1];
      for (int k = w.topology.partner_start[atom] + lane() / cluster_size; k < end;
           k += warp_size / cluster_size) {
        mark(w.slot_of[w.topology.partner[k]] / cluster_size);
      }
    }
    __syncwarp();
  }

  __device__ __forceinline__ std::uint32_t mask(const auto& a, int cluster, Entry entry) const {
    const unsigned other = a.images().slot_of(entry) / cluster_size;
    const bool marked = (words()[other / 32 % warp_size] >> other % 32 & 1U) != 0;
    return marked ? entry_mask(a.w, a.images(), cluster, entry) : 0;
  }

 private:
  __device__ __forceinline__ static unsigned* words() {
    __shared__ unsigned all_words[search_warps][warp_size];
    return all_words[warp_in_block()];
  }
  __device__ __forceinline__ static void mark(unsigned other) {
    atomicOr(words() + other / 32 % warp_size, 1U << other % 32);
  }
};

__device__ __forceinline__ Entry* cluster_queue() {
  __shared__ Entry queues[search_warps][2 * warp_size];
  return queues[warp_in_block()];
}

/// The whole warp calls `visit(neighbour)` for a chunk of candidates at a time, in list order.
/// Lanes first test a cluster's bounds each, and queue those that come near.
template <class Visit>
__device__ __forceinline__ void walk_neighbours(const auto& a, int cluster,
                                                const PartnerFilter& filter, const Visit& visit) {
  constexpr int clusters_per_chunk = chunk_size / cluster_size;
  const Workspace& w = a.w;
  const float radius = a.geometry.outer_radius;
  const Images images = a.images();
  Entry* queue = cluster_queue();
  int queued = 0;

  const auto empty_queue = [&] {
    const Reach reach(w, cluster, radius);
    const ImageShifts shifts(w, images, a.geometry.lattice.box);
    const auto candidate = [&](int k) {
      return k < queued ? queue[k] + images.entry(lane() % cluster_size, 0)
                        : w.padding_entry(images);
    };
    Entry entry = candidate(lane() / cluster_size);
    Float4 xq = w.xq[images.slot_of(entry)];
    for (int done = 0; done < queued; done += clusters_per_chunk) {
      const Entry next = candidate(done + clusters_per_chunk + lane() / cluster_size);
      const Float4 next_xq = w.xq[images.slot_of(next)];
      const Float4 shifted = shifts.apply(xq, entry);
      const bool near = !is_empty(xq) && reach.covers(shifted.xyz());
      const std::uint32_t mask = near ? filter.mask(a, cluster, entry) : 0;
      visit(Neighbour{near && mask != full_mask, entry, mask, shifted});
      entry = next;
      xq = next_xq;
    }
    queued = 0;
    __syncwarp();
  };

  const int ranges = neighbourhood_of(w, w.state->grid, a.geometry, images, cluster).size();
  ClusterRange own{};
  ClusterRange range{0, 0, 0};
  // One loop for all three levels, so that the code that empties the queue is there only once.
  for (int index = 0; index < ranges || range.first < range.end;) {
    if (range.first >= range.end) {
      if (index % warp_size == 0 && index + lane() < ranges) {
        own = neighbourhood_of(w, w.state->grid, a.geometry, images, cluster)
                  .range(index + lane(), w.column_start, w.cell_start);
      }
      range = {__shfl_sync(all_lanes, own.first, index), __shfl_sync(all_lanes, own.end, index),
               __shfl_sync(all_lanes, own.image, index)};
      ++index;
    }
    const int other = ownership_of(w, images, cluster).candidate(range.first, lane());
    const bool near = other < range.end &&
                      ownership_of(w, images, cluster).owns(other, range.image) &&
                      gap2(w.bounds[cluster], w.bounds[other],
                           w.shift(images, a.geometry.lattice.box, range.image)) < radius * radius;
    const int place = claim_place(near, queued);
    if (near) queue[place] = images.entry(other * cluster_size, range.image);
    __syncwarp();
    range.first = ownership_of(w, images, cluster).candidate(range.first, warp_size);
    if (queued > warp_size || (index == ranges && range.first >= range.end)) empty_queue();
  }
}

}  // namespace nbtwin::cuda
