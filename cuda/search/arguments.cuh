// The arguments of the search kernel.
#pragma once

#include "cuda/runtime/context.hpp"
#include "cuda/runtime/grid.cuh"

namespace nbtwin::cuda {

inline constexpr int search_warps = search_threads / warp_size;

template <class Grid>
struct SearchArguments : Grid {
  struct Own {};

  Held<Grid, Workspace> w;
  Held<Grid, Scratch> scratch;
  Held<Grid, Geometry> geometry;
  Held<Grid, Positions> positions;
  Held<Grid, ListPolicy> policy;
  Stages stages;
  // For clusters that have no list.
  Held<Grid, PairParameters> pair;
  Held<Grid, TallyRounding> tally_rounding;
  Held<Grid, Request> request;

  NBTWIN_INLINE static SearchArguments of(const Grid& grid, Own /*own*/, const SystemRow& r,
                                          const SearchCommon& common) {
    return {grid,     r.c.w,         r.scratch,      r.c.step.geometry,  r.c.step.positions,
            r.policy, common.stages, r.c.pairs.pair, r.c.tally_rounding, r.c.request};
  }
};

/// A warp takes this one and then every `a.warps()`-th. Warps take turns over the blocks, so that a
/// small system, or a last round that is not full, uses every multiprocessor.
__device__ __forceinline__ int first_cluster(const auto& a) {
  constexpr int together = 4;  // Neighbouring clusters share most of their j-atoms.
  // The shuffle shows the compiler that the warp stays together.
  const int warp = __shfl_sync(all_lanes, warp_in_block(), 0);
  return (warp / together * a.blocks() + a.block()) * together + warp % together;
}

}  // namespace nbtwin::cuda
