// The `load` stage: a thread fetches each slot's position, and the blocks add up how far they
// moved.
#pragma once

#include "cuda/search/arguments.cuh"

namespace nbtwin::cuda {

/// The sum over a warp's lanes. From sm_80 on, three 32-bit reductions take the place of ten
/// shuffles.
__device__ __forceinline__ std::uint64_t quick_warp_sum(std::uint64_t value) {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
  constexpr unsigned bits = 22;
  const auto part = [&](unsigned shift) {
    const auto own = static_cast<std::uint32_t>(value >> shift) & ((1U << bits) - 1);
    return std::uint64_t{__reduce_add_sync(all_lanes, own)} << shift;
  };
  return part(0) + part(bits) + part(2 * bits);
#else
  return warp_sum(value);
#endif
}

__device__ __forceinline__ Movement warp_total(const Movement& own) {
  return {quick_warp_sum(own.sum2), quick_warp_sum(own.sum4),
          static_cast<std::uint32_t>(warp_max(static_cast<int>(own.largest2))), 0};
}

/// Adds each thread's motion to the state's. The first two warps each finish one list's sums.
__device__ __forceinline__ void publish(const Workspace& w, const Motion& motion) {
  __shared__ Movement of_warp[2][search_warps];
  Motion& all = in_global(w.state)->motion;
  if (motion.has_jump != 0) all.has_jump = 1;
  const Movement since_search = warp_total(motion.since_search);
  const Movement since_prune = warp_total(motion.since_prune);
  const int warp = warp_in_block();
  if (lane() == 0) {
    of_warp[0][warp] = since_search;
    of_warp[1][warp] = since_prune;
  }
  __syncthreads();
  if (warp >= 2) return;
  const Movement merged = warp_total(lane() < search_warps ? of_warp[warp][lane()] : Movement{});
  if (lane() != 0) return;
  Movement& total = warp == 0 ? all.since_search : all.since_prune;
  atomic_add(&total.sum2, merged.sum2);
  atomic_add(&total.sum4, merged.sum4);
  atomicMax(&total.largest2, merged.largest2);
}

/// All blocks must then wait for each other.
__device__ __forceinline__ void load(const auto& a) {
  const Workspace& w = a.w;
  if (a.block() == 0 && warp_in_block() == search_warps - 1 && lane() < image_count) {
    const Float3 shift = image_shift(a.geometry.lattice.box, lane());
    w.shifts[lane()] = {shift.x, shift.y, shift.z, 0};
  }
  if (a.block() == a.blocks() - 1 && threadIdx.x == search_threads - 1) {
    if (const std::int32_t atom = standing_flaw(w, a.geometry); atom != nobody)
      atomicMin(&w.state->bad_position, atom);
  }
  Motion motion{};
  const ShiftedPositions positions = shifted(a.positions, *w.state, a.geometry);
  const Triangular<float> last_inverse_box = w.state->last_inverse_box;
  const int slots = w.state->cluster_count * cluster_size;
  // Whole warps take turns over the blocks, so that a small system uses every multiprocessor.
  // A second call of `warp_in_block` would be merged with the first into a line table row of
  // line 0, after which compute-sanitizer shows no source lines.
  const int first =
      (static_cast<int>(threadIdx.x / warp_size) * a.blocks() + a.block()) * warp_size + lane();
  for (int slot = first; slot < w.slot_capacity; slot += a.threads()) {
    if (!load_slot(w, a.geometry, positions, last_inverse_box, a.policy.inverse_cutoff2, slot,
                   slots, motion)) {
      atomicMin(&w.state->bad_position, w.anchor[slot].atom);
    }
  }
  publish(w, motion);
}

}  // namespace nbtwin::cuda
