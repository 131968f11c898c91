#pragma once

#include "cuda/search/arguments.cuh"

namespace nbtwin::cuda {

/// Adds each thread's movement since the search and since the prune to the state's.
__device__ __forceinline__ void publish(const Workspace& w, const Movement (&moved)[2]) {
  __shared__ Movement of_warp[2][search_warps];
#pragma unroll
  for (int list = 0; list < 2; ++list) {
    const Movement& own = moved[list];
    const Movement merged{warp_sum(own.sum2), warp_sum(own.sum4),
                          static_cast<std::uint32_t>(warp_max(static_cast<int>(own.largest2))), 0};
    if (lane() == 0) of_warp[list][warp_in_block()] = merged;
  }
  __syncthreads();
  if (threadIdx.x >= 2) return;
  Movement merged{};
#pragma unroll 4
  for (int warp = 0; warp < search_warps; ++warp) merged.merge(of_warp[threadIdx.x][warp]);
  Movement& total = threadIdx.x == 0 ? w.state->since_search : w.state->since_prune;
  atomic_add(&total.sum2, merged.sum2);
  atomic_add(&total.sum4, merged.sum4);
  atomicMax(&total.largest2, merged.largest2);
}

__device__ __forceinline__ void load(const SearchArguments& a) {
  const Workspace& w = a.w;
  if (blockIdx.x == 0 && warp_in_block() == search_warps - 1 && lane() < image_count) {
    const Float3 shift = image_shift(a.frame.lattice.box, lane());
    w.shifts[lane()] = {shift.x, shift.y, shift.z, 0};
  }
  Movement moved[2]{};
  const int slots = w.state->cluster_count * cluster_size;
  // Whole warps take turns over the blocks, so that a small system uses every multiprocessor.
  // A second call of `warp_in_block` would be merged with the first into a line table row of
  // line 0, after which compute-sanitizer shows no source lines.
  const int first =
      (static_cast<int>(threadIdx.x / warp_size) * gridDim.x + blockIdx.x) * warp_size + lane();
  for (int slot = first; slot < slots; slot += threads_in_grid()) {
    if (!load_slot(w, a.frame, a.positions, a.policy.inverse_cutoff2, slot, moved[0], moved[1])) {
      atomicMin(&w.state->bad_position, w.anchor[slot].atom);
    }
  }
  publish(w, moved);
  sync_grid();
}

}  // namespace nbtwin::cuda
