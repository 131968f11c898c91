// The arguments of the pair kernel.
#pragma once

#include "cuda/pair/shape.hpp"
#include "cuda/runtime/launch.cuh"

namespace nbtwin::cuda {

struct PairWork {
  bool with_clusters;
  bool stages_coefficients;
  int split_clusters;
  int excluded_warps, scaled_warps;
};

template <class Grid>
struct PairArguments : Grid, PairWork {
  using Own = PairWork;

  Held<Grid, Workspace> w;
  Held<Grid, PairParameters> pair;
  Held<Grid, ExclusionParameters> exclusion;
  Held<Grid, Lattice> lattice;
  Held<Grid, TallyRounding> tally_rounding;

  NBTWIN_INLINE static PairArguments of(const Grid& grid, const Own& own, const SystemRow& r,
                                        const PairParameters& common) {
    return {grid,
            own,
            r.c.w,
            common,
            r.c.pairs.exclusion,
            r.c.step.geometry.lattice,
            r.c.tally_rounding};
  }
};

using PairBuilds = Kernel<PairArguments, PairParameters>;

/// A warp keeps its atoms' coefficients with every type in shared memory, if there are few types.
/// The spare two spread the types over the banks.
struct alignas(16) StagedCoefficients {
  Coefficients<float> with_place[cluster_size + 2];
};

/// `Given` is one of the two kinds of arguments of `PairBuilds`.
template <class Given>
struct PairKernel {
  void (*function)(Given);
  bool can_stage;
};

/// kernel.cuh has it. The files beside that build it, so that they can be compiled at once.
template <class Accumulator, bool Exact, class Given>
PairKernel<Given> pair_kernel_for(const PairParameters& pair);

}  // namespace nbtwin::cuda
