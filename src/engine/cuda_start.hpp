// The process's CUDA module, for work that needs no engine.
#pragma once

#include "backend/cuda_module.hpp"

namespace nbtwin {

/// Throws a device error, with its cause, if CUDA does not start.
[[nodiscard]] CudaModule& started_cuda();

}  // namespace nbtwin
