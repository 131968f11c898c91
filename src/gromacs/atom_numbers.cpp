#include "gromacs/atom_numbers.hpp"

#include <charconv>
#include <cstdint>

namespace nbtwin::gromacs {

std::string with_file_numbers(std::string_view message) {
  std::string text;
  while (!message.empty()) {
    text += message.front();
    message.remove_prefix(1);
    if (!text.ends_with("atom ") && !text.ends_with("1-4 pair ")) continue;
    std::uint32_t index = 0;
    const auto [end, error] =
        std::from_chars(message.data(), message.data() + message.size(), index);
    if (error != std::errc{}) continue;
    text += std::to_string(std::uint64_t{index} + 1);
    message.remove_prefix(end - message.data());
  }
  return text;
}

}  // namespace nbtwin::gromacs
