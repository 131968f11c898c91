// A launch of any kernel, and its record for a batch.
#pragma once

#include <functional>
#include <vector>

#include "cuda/runtime/check.hpp"
#include "cuda/runtime/table.hpp"

namespace nbtwin::cuda {

struct Shape {
  int blocks, threads;
  int shared_bytes = 0;
  bool cooperative = false;
  /// The kernel calls `await_previous_kernel` before it touches anything that changes.
  bool overlapped = false;
  int channels = 1;  ///< Of the mesh. Each has all the blocks, with its number as `blockIdx.y`.
  int teams = 1;     ///< In a block. Each has all the threads, with its number as `threadIdx.y`.
};

/// The kernel's arguments are one struct.
inline void launch(const void* kernel, const char* doing, const Shape& shape, cudaStream_t stream,
                   const void* arguments) {
  if (shape.blocks == 0) return;
  cudaLaunchAttribute attributes[2]{};
  unsigned count = 0;
  if (shape.cooperative) {
    attributes[count].id = cudaLaunchAttributeCooperative;
    attributes[count++].val.cooperative = 1;
  }
  if (shape.overlapped) {
    attributes[count].id = cudaLaunchAttributeProgrammaticStreamSerialization;
    attributes[count++].val.programmaticStreamSerializationAllowed = 1;
  }
  const cudaLaunchConfig_t config{dim3(shape.blocks, shape.channels),
                                  dim3(shape.threads, shape.teams),
                                  static_cast<std::size_t>(shape.shared_bytes),
                                  stream,
                                  attributes,
                                  count};
  void* list[]{const_cast<void*>(arguments)};
  check(cudaLaunchKernelExC(&config, kernel, list), doing);
}

/// What one system would launch, for program.hpp to merge with the launches of others.
struct RecordedLaunch {
  const void* kernel = nullptr;
  const char* doing = nullptr;
  Shape shape{};
  std::vector<std::byte> arguments;  ///< They start with room for the `JobTable`.
  Job job{};
  std::function<void(cudaStream_t)> library_call;  ///< In place of all that.
};

}  // namespace nbtwin::cuda
