#pragma once

#include <fmt/format.h>

#include <cmath>
#include <limits>
#include <string_view>
#include <utility>

#include "nbtwin/error.hpp"
#include "nbtwin/fields.hpp"

// What the checks of a caller's input share.
namespace nbtwin {

// This keeps the products and powers that the kernels form inside the range of a float.
inline constexpr double max_charge = 1e12;

inline constexpr double unbounded = std::numeric_limits<double>::max();

template <class... Args>
[[noreturn]] void refuse(fmt::format_string<Args...> message, Args&&... args) {
  throw Error(ErrorKind::input, fmt::format(message, std::forward<Args>(args)...));
}

// An ordered comparison with NaN would trap in a host that has unmasked invalid operations.
inline bool within(double value, double low, double high) {
  return std::isfinite(value) && low <= value && value <= high;
}

inline bool fits(double value, double limit) { return within(value, -limit, limit); }

inline void check_range(std::string_view setting, double value, double low, double high) {
  if (within(value, low, high)) return;
  if (high == unbounded) refuse("{} is {}; it must be finite and at least {}", setting, value, low);
  refuse("{} is {}; it must lie between {} and {}", setting, value, low, high);
}

template <class Enum>
void check_choice(std::string_view setting, Enum value) {
  const int number = static_cast<int>(value);
  if (number < 0 || number >= std::ssize(choice_names<Enum>))
    refuse("{} has the unknown value {}", setting, number);
}

}  // namespace nbtwin
