// The pair kernels that work from the table of systems.
#include "cuda/pair/kernel.cuh"

namespace nbtwin::cuda {

using BatchKernel = PairKernel<PairBuilds::Together>;
template BatchKernel pair_kernel_for<ForceAccumulator, false>(const PairParameters&);
template BatchKernel pair_kernel_for<ForceAccumulator, true>(const PairParameters&);
template BatchKernel pair_kernel_for<TotalsAccumulator, false>(const PairParameters&);
template BatchKernel pair_kernel_for<TotalsAccumulator, true>(const PairParameters&);
template BatchKernel pair_kernel_for<ValueAccumulator, false>(const PairParameters&);
template BatchKernel pair_kernel_for<ValueAccumulator, true>(const PairParameters&);
template BatchKernel pair_kernel_for<VirialAccumulator, false>(const PairParameters&);
template BatchKernel pair_kernel_for<VirialAccumulator, true>(const PairParameters&);
template BatchKernel pair_kernel_for<GroupAccumulator, false>(const PairParameters&);
template BatchKernel pair_kernel_for<GroupAccumulator, true>(const PairParameters&);

}  // namespace nbtwin::cuda
