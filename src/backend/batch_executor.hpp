// Runs the operations of many systems together.
#pragma once

#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "backend/executor.hpp"
#include "layout/step_setup.hpp"
#include "layout/system_place.hpp"

namespace nbtwin {

struct BatchMember {
  Executor* executor;
  const StepConstants* constants;  ///< Of its present plan.
  SystemPlace place;
};

/// The spans have an element for each system.
struct BatchWork {
  std::span<const OperationList* const> lists;  ///< All have one purpose.
  std::span<const StepState> states;
  StepBuffers buffers;
  std::optional<Boxes> device_boxes;  ///< In a captured step, in place of those of the states.
};

class BatchExecutor {
 public:
  BatchExecutor() = default;
  BatchExecutor(const BatchExecutor&) = delete;
  BatchExecutor& operator=(const BatchExecutor&) = delete;
  virtual ~BatchExecutor() = default;

  /// May return before the work is done.
  virtual void run(const BatchWork& work, Stream stream) = 0;
  /// Waits, and returns and clears each system's `Notes::extent`.
  [[nodiscard]] virtual std::vector<Extent> take_extents(Stream stream) = 0;
  [[nodiscard]] virtual std::size_t device_bytes() const { return 0; }
};

/// Gives each system's work to its own executor.
class HostBatch : public BatchExecutor {
 public:
  explicit HostBatch(std::span<const BatchMember> members)
      : members_(members.begin(), members.end()) {}

  void run(const BatchWork& work, Stream stream) override {
    for_each_system([&](std::size_t k) {
      const auto& [executor, constants, place] = members_[k];
      const Request& request = work.lists[k]->request;
      StepData data{};
      set_up_step(data, place.part_of(work.buffers), *constants, request, work.states[k],
                  make_geometry(*constants, work.states[k].box), executor->workspace());
      executor->run(*work.lists[k], data, stream);
    });
  }

  [[nodiscard]] std::vector<Extent> take_extents(Stream /*stream*/) override {
    std::vector<Extent> extents;
    extents.reserve(members_.size());
    for (const BatchMember& member : members_) extents.push_back(member.executor->take_extent());
    return extents;
  }

 protected:
  virtual void for_each_system(const std::function<void(std::size_t)>& work) {
    for (std::size_t k = 0; k < members_.size(); ++k) work(k);
  }

 private:
  std::vector<BatchMember> members_;
};

}  // namespace nbtwin
