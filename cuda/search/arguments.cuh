#pragma once

#include <cooperative_groups.h>

#include "cuda/runtime/context.hpp"
#include "cuda/runtime/warp.cuh"

namespace nbtwin::cuda {

inline constexpr int search_warps = search_threads / warp_size;

struct SearchArguments {
  Workspace w;
  Scratch scratch;
  Frame frame;
  Positions positions;
  ListPolicy policy;
  Stages stages;
  // For clusters that have no list.
  PairParameters pair;
  PairVariant variant;
  TallyRounding tally_rounding;
  bool totals, with_pairs;
};

__device__ __forceinline__ void sync_grid() { cooperative_groups::this_grid().sync(); }

}  // namespace nbtwin::cuda
