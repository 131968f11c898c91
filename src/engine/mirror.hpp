#pragma once

#include <array>
#include <functional>
#include <memory>

#include "engine/executor.hpp"

namespace nbtwin {

/// How long a step's arrays of totals are.
struct TotalsShape {
  std::size_t groups = 0, other_states = 0;
};

/// Stands in for those of a step's buffers that are not in the `home` memory of whoever computes.
class Mirror {
 public:
  using Allocate = std::function<std::shared_ptr<void>(std::size_t bytes, Stream)>;
  using Transfer = std::function<void(void* to, const void* from, std::size_t bytes, Stream)>;

  Mirror(Memory home, const TotalsShape& shape, Allocate allocate, Transfer transfer)
      : home_(home),
        shape_(shape),
        allocate_(std::move(allocate)),
        transfer_(std::move(transfer)) {}
  /// Lets a CPU backend take a program's device buffers.
  Mirror(const TotalsShape& shape, const std::shared_ptr<Processor>& gpu);

  /// The same step with every buffer at home. With `fill` it copies those that the step reads, and
  /// waits for the step's stream if there are any.
  [[nodiscard]] Step fetch(const Step& step, bool fill = true);
  /// Copies the results of the step that `fetch` returned to where `step` wants them.
  void deliver(Step step);

  /// Calls `use(name, buffer)` for those that are at home already.
  void for_each_at_home(Step step, const std::function<void(const char*, const void*)>& use) const;

 private:
  struct Copy {
    std::shared_ptr<void> data;
    std::size_t bytes = 0;
  };

  Memory home_;
  TotalsShape shape_;
  Allocate allocate_;
  Transfer transfer_;
  std::array<Copy, 10> copies_;
};

}  // namespace nbtwin
