#pragma once

#include "backend/cuda_module.hpp"

// See `CudaModule`. Each works on the current device.
namespace nbtwin::cuda {

[[nodiscard]] MemoryErrors test_copies();
[[nodiscard]] MemoryErrors test_memory();
[[nodiscard]] std::vector<int> test_arithmetic();

/// Those that this module's kernels were compiled for.
[[nodiscard]] std::vector<int> built_capabilities();

}  // namespace nbtwin::cuda
