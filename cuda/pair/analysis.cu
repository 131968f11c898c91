// The pair kernels for the values of each atom and each group.
#include "cuda/pair/kernel.cuh"

namespace nbtwin::cuda {

template PairKernel<PairBuilds::Alone> pair_kernel_for<ValueAccumulator, false>(
    const PairParameters&);
template PairKernel<PairBuilds::Alone> pair_kernel_for<ValueAccumulator, true>(
    const PairParameters&);
template PairKernel<PairBuilds::Alone> pair_kernel_for<VirialAccumulator, false>(
    const PairParameters&);
template PairKernel<PairBuilds::Alone> pair_kernel_for<VirialAccumulator, true>(
    const PairParameters&);
template PairKernel<PairBuilds::Alone> pair_kernel_for<GroupAccumulator, false>(
    const PairParameters&);
template PairKernel<PairBuilds::Alone> pair_kernel_for<GroupAccumulator, true>(
    const PairParameters&);

}  // namespace nbtwin::cuda
