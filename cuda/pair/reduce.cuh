#pragma once

#include "cuda/runtime/context.hpp"
#include "cuda/runtime/warp.cuh"
#include "layout/delivery.hpp"

namespace nbtwin::cuda {

struct ReduceArguments {
  Workspace w;
  Frame frame;
  Forces forces;
  Energies* energies;
  Virial* virial;
  bool add_forces;
  TallyRounding tally_rounding;
  std::int32_t* attention;
};

inline ReduceArguments reduce_arguments(const Context& c, const Job& job) {
  return {c.w,
          job.frame,
          job.forces,
          job.energies,
          job.virial,
          job.add_forces,
          c.plan->tally_rounding,
          c.scratch.attention};
}

template <bool Exact>
__device__ __forceinline__ void reduce_slot(const ReduceArguments& a, int slot, std::int32_t atom,
                                            const Float3& more, bool is_void) {
  if (deliver_force<Exact>(a.w, a.forces, a.add_forces, slot, atom, more, is_void)) return;
  atomicMin(&a.w.faults->first_bad_force, atom);
  atomicMax(&a.w.faults->last_bad_force, atom);
  *a.attention = 1;
}

/// The work of the last block, which takes no slots.
__device__ __forceinline__ void close_step(const ReduceArguments& a) {
  __shared__ double sum[tally_count];
  const Workspace& w = a.w;
  const bool totals = a.energies != nullptr || a.virial != nullptr;
  if (totals) {
    static_assert(tally_copies == warp_size);
    for (int k = warp_in_block(); k < tally_count; k += blockDim.x / warp_size) {
      const double total = warp_sum(w.tally[lane() * tally_pitch + k]);
      w.tally[lane() * tally_pitch + k] = 0;
      if (lane() == 0) sum[k] = total;
    }
    __syncthreads();
  }
  if (threadIdx.x != 0) return;
  if (totals) deliver_totals(w, sum, a.frame, a.tally_rounding, a.energies, a.virial);

  State& state = *w.state;
  const std::uint64_t capacity = w.storage->capacity;
  const std::uint64_t chunks = state.list_chunks;
  const std::int32_t bad_position = state.bad_position;
  const bool overflows = (w.faults->grid_overflow | w.faults->tally_overflow) != 0;
  if (bad_position != nobody) atomicMin(&w.faults->bad_position, bad_position);
  if (bad_position != nobody || overflows || storage_runs_short(chunks, capacity)) *a.attention = 1;
  end_step(state, a.frame, w.topology.atom_count);
  if (chunks > capacity) state.outer.radius = 0;
}

}  // namespace nbtwin::cuda
