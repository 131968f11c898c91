// Launching a kernel for one system, or recording it for a batch.
#pragma once

#include <cuda_runtime.h>

#include <cstring>

#include "cuda/runtime/context.hpp"
#include "cuda/runtime/grid.cuh"

// Lets a kernel index its arguments, or pass them on, without a copy in local memory.
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ < 700
#define NBTWIN_ARGUMENTS const
#else
#define NBTWIN_ARGUMENTS const __grid_constant__
#endif

namespace nbtwin::cuda {

template <class Arguments>
void launch(void (*kernel)(Arguments), const char* doing, const Shape& shape, cudaStream_t stream,
            const Arguments& arguments) {
  launch(reinterpret_cast<const void*>(kernel), doing, shape, stream, &arguments);
}

/// The two builds of a kernel. The second may be null if nothing records it.
template <template <class> class Arguments, class Common = NothingCommon>
struct Kernel {
  using Alone = Arguments<WholeGrid>;
  using Together = Jobs<Arguments, Common>;
  void (*alone)(Alone);
  void (*together)(Together);
};

template <template <class> class Arguments, class Common>
void launch(const Launch& l, const Kernel<Arguments, Common>& kernel, const char* doing,
            const Shape& shape, const typename Arguments<WholeGrid>::Own& own,
            const Common& common = {}) {
  if (l.record == nullptr)
    return launch(kernel.alone, doing, shape, l.stream,
                  Arguments<WholeGrid>::of({}, own, l.row, common));
  if (shape.blocks == 0) return;
  using Together = Jobs<Arguments, Common>;
  RecordedLaunch& one = l.record->emplace_back();
  one = {reinterpret_cast<const void*>(kernel.together), doing, shape,
         std::vector<std::byte>(sizeof(Together))};
  static_assert(sizeof(JobTable) % alignof(Common) == 0, "`common` must follow the table at once");
  if constexpr (!std::is_empty_v<Common>)
    std::memcpy(one.arguments.data() + sizeof(JobTable), &common, sizeof(Common));
  static_assert(sizeof(own) <= sizeof(Job::own));
  std::memcpy(one.job.own, &own, sizeof(own));
}

/// Waits until the kernel before this one has ended, and lets the one after it get ready.
__device__ __forceinline__ void await_previous_kernel(bool next_may_start = true) {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 900
  cudaGridDependencySynchronize();
  if (next_may_start) cudaTriggerProgrammaticLaunchCompletion();
#endif
}

}  // namespace nbtwin::cuda
