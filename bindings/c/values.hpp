#pragma once

#include <vector>

#include "bindings/c/boundary.hpp"

// Between the C interface's structs and the C++ library's values.
namespace nbtwin::c {

inline constexpr std::int64_t most_types = 46'340;
inline constexpr std::int64_t most_pairs = 1'000'000'000;

/// Refused before any memory is taken or read for it.
std::size_t count_of(std::int64_t count, std::int64_t most, const char* what);

/// `make(first)` turns `width` numbers into an element.
template <class Number, class Make>
auto elements(const Number* numbers, std::size_t count, std::size_t width, const char* what,
              const Make& make) {
  if (count > 0) present(numbers, what);
  std::vector<decltype(make(numbers))> result;
  result.reserve(count);
  for (std::size_t k = 0; k < count; ++k) result.push_back(make(numbers + k * width));
  return result;
}

[[nodiscard]] System to_system(const nbtwin_system& s);
[[nodiscard]] Settings to_settings(const nbtwin_settings& given);
/// Its texts and states point into `settings`, or are null where those are empty.
[[nodiscard]] nbtwin_settings to_c(const Settings& settings);
[[nodiscard]] nbtwin_info to_c(const EngineInfo& where, const EngineStatistics& counts);

/// The arguments of `Engine::compute`.
struct Call {
  Positions positions;
  Box box;
  Outputs outputs;
  Stream stream;
};
[[nodiscard]] Call to_call(const nbtwin_step& step, std::size_t atoms);

}  // namespace nbtwin::c
