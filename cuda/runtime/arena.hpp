// Allocations of device memory.
#pragma once

#include <algorithm>
#include <cstddef>
#include <string>
#include <vector>

#include "base/vector.hpp"
#include "cuda/runtime/check.hpp"

namespace nbtwin::cuda {

inline Error out_of_memory(const char* who_needs, std::size_t bytes) {
  std::size_t free = 0;
  std::size_t total = 0;
  cudaMemGetInfo(&free, &total);
  cudaGetLastError();
  const auto mebibytes = [](std::size_t n) {
    return std::to_string(divide_up(n, std::size_t{1} << 20U));
  };
  return {ErrorKind::device,
          std::string("out of GPU memory: ") + who_needs + " " + mebibytes(bytes) + " MiB, and " +
              mebibytes(free) + " of " + mebibytes(total) + " MiB are free",
          cudaErrorMemoryAllocation};
}

/// Host memory that kernels can write to, for `cudaFreeHost`.
inline void* allocate_mapped(std::size_t bytes) {
  void* memory = nullptr;
  check(cudaHostAlloc(&memory, bytes, cudaHostAllocMapped), "to allocate mapped host memory");
  return memory;
}

/// One allocation of device memory.
class Block {
 public:
  Block() = default;
  explicit Block(std::size_t bytes) : bytes_(bytes) {
    void* memory = nullptr;
    const cudaError_t status = cudaMalloc(&memory, std::max<std::size_t>(bytes, 1));
    if (status == cudaErrorMemoryAllocation) throw out_of_memory("a further buffer needs", bytes);
    check(status, "to allocate memory");
    memory_.reset(memory);
  }
  template <class T>
  [[nodiscard]] T* as() const {
    return static_cast<T*>(memory_.get());
  }
  [[nodiscard]] std::size_t bytes() const { return bytes_; }
  /// For `cudaFree`.
  [[nodiscard]] void* release() { return memory_.release(); }

 private:
  Owned<void*, cudaFree> memory_;
  std::size_t bytes_ = 0;
};

/// Owns the arrays of a workspace; see `make_workspace`. They are ready once `stream` is.
class Arena {
 public:
  explicit Arena(cudaStream_t stream) : stream_(stream) {}

  template <class T>
  T* zeros(std::size_t count) {
    T* array = allocate<T>(count);
    check(cudaMemsetAsync(array, 0, count * sizeof(T), stream_), "to clear memory");
    return array;
  }
  template <class T>
  T* copy_of(const std::vector<T>& values) {
    T* array = allocate<T>(values.size());
    check(cudaMemcpyAsync(array, values.data(), values.size() * sizeof(T), cudaMemcpyHostToDevice,
                          stream_),
          "to upload the system");
    return array;
  }
  template <class T>
  const T* constant(const std::vector<T>& values) {
    return copy_of(values);
  }
  [[nodiscard]] std::size_t bytes() const { return bytes_; }

 private:
  template <class T>
  T* allocate(std::size_t count) {
    bytes_ += count * sizeof(T);
    return blocks_.emplace_back(count * sizeof(T)).template as<T>();
  }

  cudaStream_t stream_;
  std::vector<Block> blocks_;
  std::size_t bytes_ = 0;
};

/// In place of an `Arena`, adds up what that would allocate.
struct Counter {
  std::size_t bytes = 0;

  template <class T>
  T* zeros(std::size_t count) {
    bytes += count * sizeof(T);
    return nullptr;
  }
  template <class T>
  T* copy_of(const std::vector<T>& values) {
    return zeros<T>(values.size());
  }
  template <class T>
  const T* constant(const std::vector<T>& values) {
    return copy_of(values);
  }
};

}  // namespace nbtwin::cuda
