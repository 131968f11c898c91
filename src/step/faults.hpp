// The messages for what goes wrong in a step.
#pragma once

#include <map>
#include <string>
#include <string_view>

#include "layout/state.hpp"
#include "nbtwin/error.hpp"

namespace nbtwin {

inline constexpr std::string_view grid_overflow_text =
    "one point of the PME grid holds more charge than it can count: many charges of one sign "
    "overlap, or the grid is far too coarse";

[[nodiscard]] std::string describe(const Faults& faults, bool exact);

/// The input errors of some systems of a batch, which become one error.
class SystemErrors {
 public:
  /// A system's first message stays.
  void add(std::size_t system, const std::string& message) { messages_.emplace(system, message); }

  /// Adds an input error from `work`, and lets the other kinds pass. Returns whether it succeeded.
  template <class Work>
  bool attempt(std::size_t system, const Work& work) {
    try {
      work();
      return true;
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::input) throw;
      add(system, error.what());
      return false;
    }
  }

  [[nodiscard]] bool has(std::size_t system) const { return messages_.contains(system); }
  [[nodiscard]] bool empty() const { return messages_.empty(); }

  /// Throws if there is any. A system that is in no batch has no number.
  void throw_any(bool is_batch) const;

 private:
  std::map<std::size_t, std::string> messages_;
};

}  // namespace nbtwin
