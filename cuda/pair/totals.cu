// The pair kernels for totals in fast mode.
#include "cuda/pair/kernel.cuh"

namespace nbtwin::cuda {

template PairKernel<PairBuilds::Alone> pair_kernel_for<TotalsAccumulator, false>(
    const PairParameters&);

}  // namespace nbtwin::cuda
