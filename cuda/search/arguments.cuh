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

}  // namespace nbtwin::cuda
