// Allocations of device memory.
#pragma once

#include <algorithm>
#include <cstddef>
#include <string>
#include <unordered_map>
#include <utility>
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

/// Cuts the many small arrays of a batch from few allocations, which it clears on `stream`. Each
/// lives as long as some piece of it does.
class Slabs {
 public:
  explicit Slabs(cudaStream_t stream) : stream_(stream) {}

  [[nodiscard]] std::shared_ptr<void> take(std::size_t bytes) {
    constexpr std::size_t mebibyte = 1 << 20;
    bytes = round_up<std::size_t>(bytes, 128);
    if (!slab_ || used_ + bytes > slab_->bytes()) {
      slab_ =
          std::make_shared<Block>(std::max(bytes, std::clamp(taken_ / 8, mebibyte, 64 * mebibyte)));
      check(cudaMemsetAsync(slab_->as<void>(), 0, slab_->bytes(), stream_), "to clear memory");
      used_ = 0;
    }
    taken_ += bytes;
    return {slab_, slab_->as<std::byte>() + std::exchange(used_, used_ + bytes)};
  }

  /// By their address on the host, so that replicas share them.
  std::unordered_map<const void*, std::shared_ptr<void>> constants;

 private:
  cudaStream_t stream_;
  std::shared_ptr<Block> slab_;
  std::size_t used_ = 0, taken_ = 0;
};

/// Owns the arrays of a workspace; see `make_workspace`. They are ready once `stream` is. Without
/// slabs each is an allocation of its own, whose ends compute-sanitizer knows.
class Arena {
 public:
  explicit Arena(cudaStream_t stream, const std::shared_ptr<Slabs>& slabs = nullptr)
      : stream_(stream), slabs_(slabs) {}

  template <class T>
  T* zeros(std::size_t count) {
    T* array = allocate<T>(count);
    if (slabs_.expired())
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
    const std::shared_ptr<Slabs> slabs = slabs_.lock();
    if (!slabs) return copy_of(values);
    std::shared_ptr<void>& known = slabs->constants[values.data()];
    if (known) return static_cast<const T*>(arrays_.emplace_back(known).get());
    const T* array = copy_of(values);
    known = arrays_.back();
    return array;
  }

  [[nodiscard]] std::size_t bytes() const { return bytes_; }

 private:
  template <class T>
  T* allocate(std::size_t count) {
    if (const std::shared_ptr<Slabs> slabs = slabs_.lock()) {
      arrays_.push_back(slabs->take(count * sizeof(T)));
    } else {
      const auto block = std::make_shared<Block>(count * sizeof(T));
      arrays_.emplace_back(block, block->as<void>());
    }
    bytes_ += count * sizeof(T);
    return static_cast<T*>(arrays_.back().get());
  }

  cudaStream_t stream_;
  std::weak_ptr<Slabs> slabs_;  ///< They serve only while the batch is being loaded.
  std::vector<std::shared_ptr<void>> arrays_;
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
