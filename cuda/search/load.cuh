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

/// A warp's work beside the slots, once for each system.
__device__ __forceinline__ void prepare_step(const auto& a) {
  const Workspace& w = a.w;
  if (lane() < 2)
    a.scratch.limits[lane()] = list_limits(*w.state, a.policy, a.geometry, lane() == 0);
  if (lane() < image_count) {
    const Float3 shift = image_shift(a.geometry.lattice.box, lane());
    w.shifts[lane()] = {shift.x, shift.y, shift.z, 0};
  }
  if (lane() != 0) return;
  if (const std::int32_t atom = standing_flaw(w, a.geometry); atom != nobody)
    atomicMin(&w.state->bad_position, atom);
}

/// The first so many `blocks` call it.
__device__ __forceinline__ void load(const auto& a, int blocks) {
  const Workspace& w = a.w;
  // Read now, and used once the slot's own reads are under way.
  const ListRecord lists = *w.state;
  Motion motion{};
  const ShiftedPositions positions = shifted(a.positions, *w.state, a.geometry);
  const Triangular<float> last_inverse_box = w.state->last_inverse_box;
  const int slots = w.state->cluster_count * cluster_size;
  for (int slot = a.thread(); slot < w.slot_capacity; slot += blocks * search_threads) {
    const auto note = [&](float since_search2, float since_prune2) {
      if (w.most_escaped == 0) return;
      const EscapeRule::Verdict verdict =
          escape_rule(lists, a.geometry, w.most_escaped)(since_search2, since_prune2);
      if (verdict == EscapeRule::stayed) return;
      Motion& all = in_global(w.state)->motion;
      // Two calls, since the compiler joins a warp's additions only to one address.
      const int place = verdict == EscapeRule::from_outer ? atomicAdd(&all.since_search.escaped, 1)
                                                          : atomicAdd(&all.since_prune.escaped, 1);
      if (place < w.most_escaped) w.escaped[verdict * w.most_escaped + place] = slot;
    };
    if (!load_slot(w, a.geometry, positions, last_inverse_box, a.policy.inverse_cutoff2, slot,
                   slots, motion, note)) {
      atomicMin(&w.state->bad_position, w.anchor[slot].atom);
    }
  }
  publish(w, motion);
}

}  // namespace nbtwin::cuda
