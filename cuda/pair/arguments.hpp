// The arguments and the shape of the pair kernel.
#pragma once

#include "cuda/runtime/context.hpp"

namespace nbtwin::cuda {

inline constexpr int pair_threads = 64;
/// That leaves a thread 128 registers; fewer were slower.
inline constexpr int pair_warps_per_multiprocessor = 16;

/// Excluded or 1-4 pairs that one lane takes, so that it has several loads in flight.
inline constexpr int special_pairs_per_lane = 2;
inline constexpr int special_pairs_per_warp = special_pairs_per_lane * chunk_size;

struct PairArguments {
  Workspace w;
  PairParameters pair;
  ExclusionParameters exclusion;
  Lattice lattice;
  TallyRounding tally_rounding;
  bool with_clusters;
  bool stages_coefficients;
  int split_clusters;
  int excluded_warps, scaled_warps;
};

/// A warp keeps its atoms' coefficients with every type in shared memory, if there are few types.
/// The spare two spread the types over the banks.
struct alignas(16) StagedCoefficients {
  Coefficients<float> with_place[cluster_size + 2];
};

struct PairKernel {
  void (*function)(PairArguments);
  bool can_stage;
};

/// kernel.cuh has it. The four files beside that build it, so that they can be compiled at once.
template <class Accumulator, bool Exact>
PairKernel pair_kernel_for(const PairParameters& pair);

}  // namespace nbtwin::cuda
