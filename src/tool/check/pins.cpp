#include "tool/check/pins.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <sstream>

namespace nbtwin::regression {
namespace {

constexpr std::string_view preamble =
    "# Exact mode's checksum of every stage, and its totals, with a column for each step.\n"
    "# Written by nbtwin-pin; see docs/regression.md. Do not edit.\n";
constexpr std::string_view format_line = "nbtwin-pins 2";

constexpr std::string_view origin_key = "origin ";
constexpr std::string_view case_key = "case ";

/// Calls `visit(name, member)` for each row of a case, where `member(step)` is the row's cell.
template <class Visit>
void for_each_row(const Visit& visit) {
  visit(
      "input", [](auto& step) -> auto& { return step.input; });
  for (std::size_t k = 0; k < stage_count; ++k) {
    visit(
        stage_names[k], [k](auto& step) -> auto& { return step.stages[k]; });
  }
  for (const EnergyTerm& term : energy_terms) {
    visit(
        term.name, [&](auto& step) -> auto& { return step.energies.*term.member; });
  }
  for (std::size_t row = 0; row < 3; ++row) {
    for (std::size_t column = row; column < 3; ++column) {
      visit(
          fmt::format("virial_{}{}", "xyz"[row], "xyz"[column]), [=](auto& step) -> auto& {
            return step.virial[row][column];
          });
    }
  }
}

std::string cell_text(double value) { return fmt::format("{}", value); }
std::string cell_text(std::uint64_t value) { return checksum_text(value); }
std::string cell_text(std::optional<std::uint64_t> value) { return checksum_text(value); }

template <class Number, class... Base>
bool read_number(const std::string& word, Number& value, Base... base) {
  const char* end = word.data() + word.size();
  const auto [stop, error] = std::from_chars(word.data(), end, value, base...);
  return error == std::errc{} && stop == end;
}
bool read_cell(const std::string& word, double& value) { return read_number(word, value); }
bool read_cell(const std::string& word, std::uint64_t& value) {
  return read_number(word, value, 16);
}
bool read_cell(const std::string& word, std::optional<std::uint64_t>& value) {
  return word == "-" || read_cell(word, value.emplace());
}

class Parser {
 public:
  explicit Parser(std::string_view text) : lines_(std::string(text)) {}

  Pins parse() {
    if (!next_line() || line_ != format_line) {
      refuse(fmt::format("'{}'", format_line));
    }

    Pins pins;
    while (next_line()) {
      if (line_.starts_with(origin_key)) {
        pins.origin.push_back(line_.substr(origin_key.size()));
        continue;
      }
      if (!line_.starts_with(case_key)) refuse("an origin or a case");
      const auto [entry, is_new] = pins.cases.try_emplace(line_.substr(case_key.size()));
      if (!is_new) refuse("a case that has no pins yet");
      read_case(entry->second);
    }
    return pins;
  }

 private:
  bool next_line() {
    while (++number_, std::getline(lines_, line_)) {
      if (!line_.empty() && line_[0] != '#') return true;
    }
    return false;
  }

  void read_case(CasePins& steps) {
    for_each_row([&](std::string_view name, const auto& member) {
      std::istringstream words(next_line() ? line_ : "");
      std::string word;
      bool good = words >> word && word == name;
      for (StepPins& step : steps) good = good && words >> word && read_cell(word, member(step));
      if (!good || words >> word) refuse(fmt::format("'{}' and {} values", name, step_count));
    });
    for (StepPins& step : steps) {
      for (std::size_t row = 1; row < 3; ++row) {
        for (std::size_t k = 0; k < row; ++k) step.virial[row][k] = step.virial[k][row];
      }
    }
  }

  [[noreturn]] void refuse(const std::string& expected) const {
    throw Error(ErrorKind::input, fmt::format("pins.txt:{}: expected {}", number_, expected));
  }

  std::istringstream lines_;
  std::string line_;
  int number_ = 0;
};

}  // namespace

std::string checksum_text(std::optional<std::uint64_t> checksum) {
  return checksum ? fmt::format("{:016x}", *checksum) : "-";
}

std::string format_pins(const Pins& pins) {
  std::string text = fmt::format("{}{}\n", preamble, format_line);
  for (std::string line : pins.origin) {
    std::ranges::replace(line, '\n', ' ');
    text += fmt::format("{}{}\n", origin_key, line);
  }
  for (const auto& entry : pins.cases) {
    text += fmt::format("\n{}{}\n", case_key, entry.first);
    for_each_row([&](std::string_view name, const auto& member) {
      text += fmt::format("{:<21}", name);
      for (const StepPins& step : entry.second) {
        text += fmt::format(" {:>20}", cell_text(member(step)));
      }
      text += '\n';
    });
  }
  return text;
}

Pins parse_pins(std::string_view text) { return Parser(text).parse(); }

}  // namespace nbtwin::regression
