#pragma once

#include "cuda/search/arguments.cuh"

namespace nbtwin::cuda {

__device__ __forceinline__ std::uint32_t warp_max_bits(std::uint32_t bits) {
  return static_cast<std::uint32_t>(warp_max(static_cast<int>(bits)));
}

/// Adds each thread's motion to the state's.
__device__ __forceinline__ void publish(const Workspace& w, const Motion& motion) {
  __shared__ Movement of_warp[2][search_warps];
  __shared__ std::uint32_t step_of_warp[search_warps];
#pragma unroll
  for (int list = 0; list < 2; ++list) {
    const Movement& own = list == 0 ? motion.since_search : motion.since_prune;
    const Movement merged{warp_sum(own.sum2), warp_sum(own.sum4), warp_max_bits(own.largest2), 0};
    if (lane() == 0) of_warp[list][warp_in_block()] = merged;
  }
  const std::uint32_t step2 = warp_max_bits(motion.longest_step2);
  if (lane() == 0) step_of_warp[warp_in_block()] = step2;
  __syncthreads();
  Motion& all = w.state->motion;
  if (warp_in_block() == 1) {
    const std::uint32_t longest = warp_max_bits(step_of_warp[lane() % search_warps]);
    if (lane() == 0) atomicMax(&all.longest_step2, longest);
  }
  if (threadIdx.x >= 2) return;
  Movement merged{};
#pragma unroll 4
  for (int warp = 0; warp < search_warps; ++warp) merged.merge(of_warp[threadIdx.x][warp]);
  Movement& total = threadIdx.x == 0 ? all.since_search : all.since_prune;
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
  Motion motion{};
  const ShiftedPositions positions = shifted(a.positions, *w.state, a.frame);
  const Triangular<float> last_inverse_box = w.state->last_inverse_box;
  const int slots = w.state->cluster_count * cluster_size;
  // Whole warps take turns over the blocks, so that a small system uses every multiprocessor.
  // A second call of `warp_in_block` would be merged with the first into a line table row of
  // line 0, after which compute-sanitizer shows no source lines.
  const int first =
      (static_cast<int>(threadIdx.x / warp_size) * gridDim.x + blockIdx.x) * warp_size + lane();
  for (int slot = first; slot < slots; slot += threads_in_grid()) {
    if (!load_slot(w, a.frame, positions, last_inverse_box, a.policy.inverse_cutoff2, slot,
                   motion)) {
      atomicMin(&w.state->bad_position, w.anchor[slot].atom);
    }
  }
  publish(w, motion);
  sync_grid();
}

}  // namespace nbtwin::cuda
