// Lays out a table of text.
#pragma once

#include <algorithm>
#include <string>
#include <vector>

namespace nbtwin::doctor {

/// The rows as lines, with their columns aligned. `clean` makes a cell fit for a terminal.
template <class Clean>
[[nodiscard]] std::string format_table(std::vector<std::vector<std::string>> rows, Clean clean) {
  constexpr std::size_t widest = 64;  // One long cell does not push every row aside.
  std::vector<std::size_t> widths;
  for (std::vector<std::string>& row : rows) {
    widths.resize(std::max(widths.size(), row.size()));
    for (std::size_t k = 0; k < row.size(); ++k) {
      row[k] = clean(row[k]);
      widths[k] = std::max(widths[k], std::min(row[k].size(), widest));
    }
  }
  std::string text;
  for (const std::vector<std::string>& row : rows) {
    for (std::size_t k = 0; k < row.size(); ++k) {
      text.append(row[k]).append(2 + widths[k] - std::min(widths[k], row[k].size()), ' ');
    }
    text.erase(text.find_last_not_of(' ') + 1).push_back('\n');
  }
  return text;
}

}  // namespace nbtwin::doctor
