// The arguments of the search kernel.
#pragma once

#include <cooperative_groups.h>

#include "cuda/runtime/context.hpp"
#include "cuda/runtime/warp.cuh"

namespace nbtwin::cuda {

inline constexpr int search_warps = search_threads / warp_size;

struct SearchArguments {
  Workspace w;
  Scratch scratch;
  Geometry geometry;
  Positions positions;
  ListPolicy policy;
  Stages stages;
  // For clusters that have no list.
  PairParameters pair;

  TallyRounding tally_rounding;
  Request request;
};

__device__ __forceinline__ void sync_grid() { cooperative_groups::this_grid().sync(); }

}  // namespace nbtwin::cuda
