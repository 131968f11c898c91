#pragma once

#include <cuda_runtime_api.h>

#include <memory>
#include <stdexcept>

#include "backend/executor.hpp"

// For tests that play a program with a CUDA runtime of its own.
namespace nbtwin::test {

inline void check(cudaError_t status) {
  if (status != cudaSuccess) throw std::runtime_error(cudaGetErrorString(status));
}

inline std::shared_ptr<void> allocate(std::size_t bytes, Stream /*stream*/ = {}) {
  void* memory = nullptr;
  check(cudaMalloc(&memory, bytes));
  return {memory, cudaFree};
}

/// In either direction, after the stream's work.
inline void transfer(void* to, const void* from, std::size_t bytes, Stream stream) {
  check(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault,
                        static_cast<cudaStream_t>(stream.handle)));
  check(cudaStreamSynchronize(static_cast<cudaStream_t>(stream.handle)));
}

/// Lets a `Staging` keep the program's buffers on the device.
class ProgramMemory final : public DeviceMemory {
 public:
  std::shared_ptr<void> allocate(std::size_t bytes, bool mapped) override {
    if (!mapped) return test::allocate(bytes);
    void* memory = nullptr;
    check(cudaHostAlloc(&memory, bytes, cudaHostAllocMapped));
    return {memory, cudaFreeHost};
  }
  void copy(void* to, const void* from, std::size_t bytes, Stream stream) override {
    transfer(to, from, bytes, stream);
  }
  void synchronize(Stream stream) override {
    check(cudaStreamSynchronize(static_cast<cudaStream_t>(stream.handle)));
  }
  void require_reach(const void* /*buffer*/, const char* /*what*/) override {}
};

inline std::shared_ptr<CUstream_st> make_stream() {
  cudaStream_t stream = nullptr;
  check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
  return {stream, cudaStreamDestroy};
}

}  // namespace nbtwin::test
