// Runs a list of operations on the threads. Where two neighbours in the list work on the same data,
// one thread takes that data through both while it is in the cache.
#pragma once

#include "cpu/simd/kernels.hpp"

namespace nbtwin::cpu {

/// With `lends_grids`, `spread` ends in the first part's grid and `gather` starts at the padded
/// potential; see `Executor::lend_grids`.
void run_operations(Context& c, const Kernels& kernels, const OperationList& list,
                    const StepData& data, bool lends_grids);

}  // namespace nbtwin::cpu
