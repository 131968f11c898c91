// The pair kernels for forces in fast mode.
#include "cuda/pair/kernel.cuh"

namespace nbtwin::cuda {

template PairKernel<PairBuilds::Alone> pair_kernel_for<ForceAccumulator, false>(
    const PairParameters&);

}  // namespace nbtwin::cuda
