#pragma once

#include <algorithm>
#include <atomic>
#include <cstring>

#include "cpu/simd/kernels.hpp"

namespace nbtwin::cpu {

class Workshop final : public extras::Workshop {
 public:
  Workshop(Team& team, const Kernels& kernels) : team_(team), kernels_(kernels) {}

  [[nodiscard]] int threads() const override { return team_.size(); }
  [[nodiscard]] std::shared_ptr<void> allocate(std::size_t bytes, Stream /*stream*/) override {
    const auto block = std::make_shared<Block>(bytes);
    return {block, block->as<void>()};
  }
  void transfer(void* to, const void* from, std::size_t bytes, Stream /*stream*/) override {
    if (bytes > 0) std::memcpy(to, from, bytes);
  }

  /// The work of some jobs lies in few of their items, so threads take them a run at a time.
  void run(const extras::AnyJob& job, int items, Stream /*stream*/) override {
    if (items <= least_run || team_.size() == 1) return kernels_.run_job(job, 0, 0, items);
    const int run = std::max(items / (8 * team_.size()), least_run);
    std::atomic<std::int64_t> next = 0;
    team_.together([&] {
      team_.each([&](int share) {
        for (std::int64_t first = next.fetch_add(run); first < items; first = next.fetch_add(run)) {
          kernels_.run_job(job, share, static_cast<int>(first),
                           static_cast<int>(std::min<std::int64_t>(first + run, items)));
        }
      });
    });
  }

 private:
  static constexpr int least_run = 32;
  Team& team_;
  const Kernels& kernels_;
};

}  // namespace nbtwin::cpu
