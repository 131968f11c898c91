#pragma once

#include <algorithm>
#include <vector>

#include "cuda/runtime/current.hpp"
#include "cuda/runtime/order.hpp"
#include "cuda/runtime/staging.hpp"

namespace nbtwin::cuda {

class Workshop final : public extras::Workshop {
 public:
  Workshop(const CardContext& device, StreamOrder& order) : device_(device), order_(order) {}

  [[nodiscard]] int threads() const override { return 0; }

  [[nodiscard]] std::shared_ptr<void> allocate(std::size_t bytes, Stream given) override {
    const CardScope scope(device_);
    auto* stream = uncaptured(given);
    // The executor frees them, while it has its card selected.
    std::erase_if(blocks_, [](const auto& block) { return block.use_count() == 1; });
    const auto& block = blocks_.emplace_back(std::make_shared<Block>(bytes));
    check(cudaMemsetAsync(block->as<void>(), 0, bytes, stream), "to clear memory");
    order_.leave();
    return {block, block->as<void>()};
  }

  void transfer(void* to, const void* from, std::size_t bytes, Stream given) override {
    const CardScope scope(device_);
    auto* stream = uncaptured(given);
    if (bytes > 0) {
      check(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, stream), "to copy a buffer");
    }
    check(cudaStreamSynchronize(stream), "in a step");
  }

  void require_reach(const void* buffer, const char* what) override {
    const CardScope scope(device_);
    require_device_memory(buffer, what);
  }

  void run(const extras::AnyJob& job, int items, Stream given) override {
    const CardScope scope(device_);
    auto* stream = static_cast<cudaStream_t>(given.handle);
    if (is_capturing(stream)) return launch_job(job, items, stream);
    order_.enter(stream);
    launch_job(job, items, stream);
    order_.leave();
  }

  [[nodiscard]] std::size_t device_bytes() const {
    std::size_t bytes = 0;
    for (const auto& block : blocks_) bytes += block->bytes();
    return bytes;
  }

 private:
  cudaStream_t uncaptured(Stream given) {
    auto* stream = static_cast<cudaStream_t>(given.handle);
    if (is_capturing(stream)) throw not_capturable();
    order_.enter(stream);
    return stream;
  }

  CardContext device_;
  StreamOrder& order_;
  std::vector<std::shared_ptr<Block>> blocks_;
};

}  // namespace nbtwin::cuda
