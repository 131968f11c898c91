// Allocations of host memory.
#pragma once

#include <algorithm>
#include <cstdlib>
#include <memory>
#include <new>
#include <vector>

namespace nbtwin::cpu {

/// Zeroed memory on a cache line. Pages that nobody touches take no room, so a thread can have an
/// array for the whole system and pay only for its own region.
class Block {
 public:
  Block() = default;
  explicit Block(std::size_t bytes) : raw_(std::calloc(bytes + line, 1)) {
    if (!raw_) throw std::bad_alloc();
    std::size_t space = bytes + line;
    data_ = raw_.get();
    std::align(line, bytes, data_, space);
  }
  /// For an array that is filled from its start. Huge pages spare it most of its page faults.
  [[nodiscard]] static Block dense(std::size_t bytes);

  template <class T>
  [[nodiscard]] T* as() const {
    return static_cast<T*>(data_);
  }

 private:
  static constexpr std::size_t line = 64;
  struct Free {
    std::size_t mapped_bytes;  ///< 0 for the heap.
    void operator()(void* memory) const;
  };
  std::unique_ptr<void, Free> raw_;
  void* data_ = nullptr;
};

/// Owns the arrays of a workspace; see `make_workspace`.
class Arena {
 public:
  template <class T>
  T* zeros(std::size_t count) {
    return blocks_.emplace_back(count * sizeof(T)).template as<T>();
  }
  template <class T>
  T* copy_of(const std::vector<T>& values) {
    T* copy = zeros<T>(values.size());
    std::ranges::copy(values, copy);
    return copy;
  }
  template <class T>
  static const T* constant(const std::vector<T>& values) {
    return values.data();
  }

 private:
  std::vector<Block> blocks_;
};

}  // namespace nbtwin::cpu
