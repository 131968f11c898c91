// The base of the simulated GPUs.
#pragma once

#include "backend/batch_executor.hpp"

namespace nbtwin::test {

/// A processor that takes the systems of a batch one after the other.
class SerialProcessor : public Processor {
 public:
  [[nodiscard]] Rates rates() const override { return rates_of_core(Simd::avx2); }
  [[nodiscard]] std::vector<std::unique_ptr<Executor>> load_all(
      std::span<const std::shared_ptr<const Plan>> plans) override {
    std::vector<std::unique_ptr<Executor>> executors;
    executors.reserve(plans.size());
    for (const std::shared_ptr<const Plan>& plan : plans) executors.push_back(load(plan));
    return executors;
  }
  [[nodiscard]] std::unique_ptr<BatchExecutor> join(std::span<const BatchMember> members) override {
    return std::make_unique<HostBatch>(members);
  }
};

}  // namespace nbtwin::test
