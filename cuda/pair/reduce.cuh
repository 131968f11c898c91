// The `reduce` stage, for its own kernel and for the end of `gather`.
#pragma once

#include "cuda/runtime/context.hpp"
#include "cuda/runtime/grid.cuh"
#include "cuda/runtime/sums.cuh"
#include "layout/delivery.hpp"

namespace nbtwin::cuda {

template <class Grid>
struct ReduceArguments : Grid {
  struct Own {};

  Held<Grid, Workspace> w;
  Held<Grid, Geometry> geometry;
  Held<Grid, Forces> forces;
  Energies* energies;
  Virial* virial;
  bool add_forces, totals;
  Held<Grid, FixedTerms> fixed;
  TallyRounding tally_rounding;
  std::int32_t* attention;

  NBTWIN_INLINE static ReduceArguments of(const Grid& grid, Own /*own*/, const SystemRow& r,
                                          NothingCommon /*common*/) {
    const Outputs& out = r.c.step.outputs;
    return {grid,
            r.c.w,
            r.c.step.geometry,
            out.forces,
            out.energies,
            out.virial,
            out.add_forces,
            r.c.request.totals,
            r.c.step.fixed,
            r.c.tally_rounding,
            r.scratch.attention};
  }
};

__device__ __forceinline__ void reduce_slot(const auto& a, int slot, std::int32_t atom,
                                            const Float3& more, bool is_void) {
  if ((a.w.sums.is_exact() ? deliver_force<true>(a.w.sums, a.geometry.turn, a.forces, a.add_forces,
                                                 slot, atom, more, is_void)
                           : deliver_force<false>(a.w.sums, a.geometry.turn, a.forces, a.add_forces,
                                                  slot, atom, more, is_void)))
    return;
  atomicMin(&a.w.faults->first_bad_force, atom);
  atomicMax(&a.w.faults->last_bad_force, atom);
  *a.attention = 1;
}

/// The work of the last block, which takes no slots.
__device__ __forceinline__ void close_step(const auto& a) {
  __shared__ double sum[tally_count];
  const Workspace& w = a.w;
  if (a.totals) {
    static_assert(tally_copies == warp_size);
    for (int k = warp_in_block(); k < tally_count; k += blockDim.x / warp_size) {
      const double total = warp_sum(w.tally[lane() * tally_pitch + k]);
      w.tally[lane() * tally_pitch + k] = 0;
      if (lane() == 0) sum[k] = total;
    }
    __syncthreads();
  }
  if (threadIdx.x != 0) return;
  if (a.totals)
    deliver_totals(w, sum, a.fixed, a.tally_rounding, a.geometry.turn, a.energies, a.virial);

  State& state = *w.state;
  const std::uint64_t capacity = w.storage->capacity;
  const std::uint64_t chunks = state.list_chunks;
  const std::int32_t bad_position = state.bad_position;
  const bool overflows = (w.faults->grid_overflow | w.faults->tally_overflow) != 0;
  if (bad_position != nobody) atomicMin(&w.faults->bad_position, bad_position);
  if (bad_position != nobody || overflows || storage_runs_short(chunks, capacity)) *a.attention = 1;
  end_step(state, a.geometry, w.topology.atom_count);
  if (chunks > capacity) state.outer.radius = 0;
}

}  // namespace nbtwin::cuda
