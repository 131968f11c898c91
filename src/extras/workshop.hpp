#pragma once

#include <cstddef>
#include <memory>

#include "nbtwin/buffers.hpp"

namespace nbtwin::extras {

struct AnyJob;

/// Runs jobs on an executor's processor, in order with its steps.
class Workshop {
 public:
  Workshop() = default;
  Workshop(const Workshop&) = delete;
  Workshop& operator=(const Workshop&) = delete;
  virtual ~Workshop() = default;

  /// The CPU threads, each with its own copy of a sum; 0 on a GPU, where jobs take device memory.
  [[nodiscard]] virtual int threads() const = 0;
  /// Zeroed.
  [[nodiscard]] virtual std::shared_ptr<void> allocate(std::size_t bytes, Stream stream) = 0;
  /// To or from host memory; waits for it.
  virtual void transfer(void* to, const void* from, std::size_t bytes, Stream stream) = 0;
  /// Throws an input error for a caller's buffer that jobs cannot use.
  virtual void require_reach(const void* /*buffer*/, const char* /*what*/) {}
  virtual void run(const AnyJob& job, int items, Stream stream) = 0;
};

}  // namespace nbtwin::extras
