// Launching a kernel, whose arguments are one struct.
#pragma once

#include <cuda_runtime.h>

#include "cuda/runtime/context.hpp"

// Lets a kernel index its arguments, or pass them on, without a copy in local memory.
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ < 700
#define NBTWIN_ARGUMENTS const
#else
#define NBTWIN_ARGUMENTS const __grid_constant__
#endif

namespace nbtwin::cuda {

struct Shape {
  int blocks, threads;
  int shared_bytes = 0;
  bool cooperative = false;
  /// The kernel calls `await_previous_kernel` before it touches anything that changes.
  bool overlapped = false;
  int channels = 1;  ///< Of the mesh. Each has all the blocks, with its number as `blockIdx.y`.
};

template <class Arguments>
void launch(void (*kernel)(Arguments), const char* doing, const Shape& shape, cudaStream_t stream,
            const Arguments& arguments) {
  if (shape.blocks == 0) return;
  cudaLaunchAttribute attribute{};
  if (shape.cooperative) {
    attribute.id = cudaLaunchAttributeCooperative;
    attribute.val.cooperative = 1;
  } else if (shape.overlapped) {
    attribute.id = cudaLaunchAttributeProgrammaticStreamSerialization;
    attribute.val.programmaticStreamSerializationAllowed = 1;
  }
  const cudaLaunchConfig_t config{dim3(shape.blocks, shape.channels),
                                  dim3(shape.threads),
                                  static_cast<std::size_t>(shape.shared_bytes),
                                  stream,
                                  &attribute,
                                  shape.cooperative || shape.overlapped ? 1U : 0U};
  check(cudaLaunchKernelEx(&config, kernel, arguments), doing);
}

/// Waits until the kernel before this one has ended, and lets the one after it get ready.
__device__ __forceinline__ void await_previous_kernel() {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 900
  cudaGridDependencySynchronize();
  cudaTriggerProgrammaticLaunchCompletion();
#endif
}

}  // namespace nbtwin::cuda
