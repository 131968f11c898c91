// Runs a test in a child process, which may crash or hang.
#pragma once

#include <functional>
#include <string>

namespace nbtwin::doctor {

/// Sends one line of text to the parent, and gives the child so many seconds from now on.
using Publish = std::function<void(const std::string& line, double seconds)>;

struct ChildEnd {
  std::string last_line;  ///< The last that was published.
  bool timed_out = false;
  std::string how;     ///< The process ended, in words.
  double seconds = 0;  ///< Since the last line.
};

/// Runs `work` in a forked process, which has `seconds` to publish its first line. The caller must
/// have no threads, and must not have started CUDA.
[[nodiscard]] ChildEnd run_in_child(double seconds,
                                    const std::function<void(const Publish&)>& work);

}  // namespace nbtwin::doctor
