// A warp's walk through the j-atoms near one cluster.
#pragma once

#include <utility>

#include "cuda/search/arguments.cuh"
#include "cuda/search/reach.cuh"

namespace nbtwin::cuda {

/// A lane's j-atom on a walk through a cluster's neighbourhood.
struct Neighbour {
  Run run;  ///< `run_count` if it is not listed.
  bool is_past_coulomb;
  Entry entry;
  std::uint32_t mask;
  Float4 xq;
};

/// A warp's hash table of the masks that the atoms of other clusters have in this cluster's list.
class MaskTable {
 public:
  __device__ __forceinline__ MaskTable(const Workspace& w, int cluster) {
    Table& t = table();
    for (int k = lane(); k < buckets; k += warp_size) {
      t.cluster[k] = k == cluster % buckets ? cluster : vacant;
      t.masks[k][0] = t.masks[k][1] = 0;
    }
    __syncwarp();
    const int place = lane() % cluster_size;
    const std::int32_t atom = w.anchor[cluster * cluster_size + place].atom;
    bool is_full = false;
    if (atom != no_atom) {
      const int end = w.topology.partner_start[atom + 1];
      for (int k = w.topology.partner_start[atom] + lane() / cluster_size; k < end && !is_full;
           k += warp_size / cluster_size) {
        is_full = !insert(w.slot_of[w.topology.partner[k]], place);
      }
    }
    is_full_ = __any_sync(all_lanes, is_full);
    __syncwarp();
  }

  /// For a slot that has an atom.
  __device__ __forceinline__ std::uint32_t mask(const auto& a, int cluster, Entry entry) const {
    if (is_full_) return without_table(a, cluster, entry);
    const Table& t = table();
    const unsigned slot = a.images().slot_of(entry);
    const auto other = static_cast<int>(slot / cluster_size);
    unsigned bucket = slot / cluster_size % buckets;
    int found = t.cluster[bucket];
    for (int probe = 1; found != vacant && found != other && probe < most_probes; ++probe)
      found = t.cluster[bucket = (bucket + 1) % buckets];
    if (found != other) return 0;
    const int place = slot % cluster_size;
    const bool is_central = a.images().image_of(entry) == a.images().central();
    return (t.masks[bucket][place / 4] >> place % 4 * 8 & full_mask) |
           (other == cluster ? own_cluster_mask(place, is_central) : 0);
  }

 private:
  static constexpr int buckets = 64, most_probes = 24, vacant = -1;
  struct Table {
    int cluster[buckets];
    unsigned masks[buckets][2];  ///< A byte for each of that cluster's places.
  };

  __device__ __forceinline__ static Table& table() {
    __shared__ Table of_warp[search_warps];
    return of_warp[warp_in_block()];
  }
  __device__ __forceinline__ static bool insert(unsigned slot, int place) {
    const auto other = static_cast<int>(slot / cluster_size);
    for (int probe = 0; probe < most_probes; ++probe) {
      const unsigned bucket = (slot / cluster_size + probe) % buckets;
      const int found = atomicCAS(table().cluster + bucket, vacant, other);
      if (found != vacant && found != other) continue;
      atomicOr(table().masks[bucket] + slot % cluster_size / 4, 1U << (slot % 4 * 8 + place));
      return true;
    }
    return false;
  }
  __device__ __noinline__ static std::uint32_t without_table(const auto& a, int cluster,
                                                             Entry entry) {
    return entry_mask(a.w, a.images(), cluster, entry);
  }

  bool is_full_;
};

inline constexpr int queue_size = 3 * warp_size;

__device__ __forceinline__ Entry* cluster_queue() {
  __shared__ Entry queues[search_warps][queue_size];
  return queues[warp_in_block()];
}

/// The whole warp calls `visit(neighbour)` for the atoms of the queued clusters, a chunk at a time.
template <class Visit>
__device__ __forceinline__ void visit_queue(const auto& a, int cluster, const MaskTable& masks,
                                            int queued, const Visit& visit) {
  constexpr int clusters_per_chunk = chunk_size / cluster_size;
  const Workspace& w = a.w;
  const Images images = a.images();
  const Reach reach(w, cluster, a.geometry.outer_radius, a.geometry.shortfall);
  const ImageShifts shifts(w, images, a.geometry.lattice.box);
  Prefetch<Float4, search_threads> xq;
  Prefetch<std::int32_t, search_threads> type;
  const auto ask = [&](int done) {
    const int k = done + lane() / cluster_size;
    const Entry entry = k < queued ? cluster_queue()[k] + images.entry(lane() % cluster_size, 0)
                                   : w.padding_entry(images);
    xq.issue(w.xq + images.slot_of(entry));
    type.issue(w.type + images.slot_of(entry));
    return entry;
  };
  Entry next = ask(0);
#pragma unroll 1
  for (int done = 0; done < queued; done += clusters_per_chunk) {
    await_copies();
    const Entry entry = next;
    const Float4 unshifted = xq.take();
    const std::int32_t own_type = type.take();
    const Float4 shifted = shifts.apply(unshifted, entry);
    next = ask(done + clusters_per_chunk);
    const Within within = reach(shifted.xyz());
    const bool near =
        !is_empty(unshifted) && (within.of_charge || (within.of_vdw && own_type != 0));
    const std::uint32_t mask = near ? masks.mask(a, cluster, entry) : full_mask;
    visit(Neighbour{mask != full_mask ? run_of(mask, own_type) : run_count, !within.of_charge,
                    entry, mask, shifted});
  }
  await_copies();
  __syncwarp();
}

/// The same for the whole neighbourhood, in list order. Each lane takes one range of clusters. The
/// ranges' candidates are numbered through, so that all lanes have one whose bounds to test, and
/// those that come near are queued.
template <class Visit>
__device__ __forceinline__ void walk_neighbours(const auto& a, int cluster, const MaskTable& masks,
                                                const Visit& visit) {
  const Workspace& w = a.w;
  const float radius = a.geometry.outer_radius;
  const Images images = a.images();
  const Ownership ownership = ownership_of(w, images, cluster);
  ClusterRange own{};
  int through = 0;  // The candidates of this lane's range and of those before it.
  int ranges = 1;
  int queued = 0;
  // One loop for both levels, so that the code that visits the queue is there only once.
  for (int next_range = 0, done = 0, candidates = 0; next_range < ranges || done < candidates;) {
    if (done >= candidates) {
      const Neighbourhood around = neighbourhood_of(w, w.state->grid, a.geometry, images, cluster);
      ranges = around.size();
      own = next_range + lane() < ranges
                ? around.range(next_range + lane(), w.column_start, w.cell_start)
                : ClusterRange{};
      const int count = ownership.candidates(own.first, own.end);
      through = running_sum(count);
      own.end = through - count;  // From here on, the number of its first candidate.
      candidates = __shfl_sync(all_lanes, through, warp_size - 1);
      next_range += warp_size;
      done = 0;
    }
    const int number = done + lane();
    int range = 0;
#pragma unroll
    for (int step = warp_size / 2; step > 0; step /= 2)
      range += __shfl_sync(all_lanes, through, range + step - 1) <= number ? step : 0;
    const int image = __shfl_sync(all_lanes, own.image, range);
    const int other = ownership.candidate(__shfl_sync(all_lanes, own.first, range),
                                          number - __shfl_sync(all_lanes, own.end, range));
    const bool near = number < candidates && ownership.owns(other, image) &&
                      gap2(w.bounds[cluster], w.bounds[other],
                           w.shift(images, a.geometry.lattice.box, image)) < radius * radius;
    const int place = claim_place(near, queued);
    if (near) cluster_queue()[place] = images.entry(other * cluster_size, image);
    __syncwarp();
    done += warp_size;
    if (queued > queue_size - warp_size || (next_range >= ranges && done >= candidates))
      visit_queue(a, cluster, masks, std::exchange(queued, 0), visit);
  }
}

}  // namespace nbtwin::cuda
