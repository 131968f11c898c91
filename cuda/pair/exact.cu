// The pair kernels for forces and totals in exact mode.
#include "cuda/pair/kernel.cuh"

namespace nbtwin::cuda {

template PairKernel<PairBuilds::Alone> pair_kernel_for<ForceAccumulator, true>(
    const PairParameters&);
template PairKernel<PairBuilds::Alone> pair_kernel_for<TotalsAccumulator, true>(
    const PairParameters&);

}  // namespace nbtwin::cuda
