#include "gromacs/text.hpp"

#include <fmt/format.h>
#include <cerrno>
#include <system_error>

#include <charconv>
#include <cmath>

#include "nbtwin/error.hpp"

namespace nbtwin::gromacs {
namespace {

std::string_view without_plus(std::string_view word) {
  if (word.starts_with('+') && !word.starts_with("+-")) word.remove_prefix(1);
  return word;
}

/// False for anything that may be a mistyped number: "0,5", "nan", a typographic minus.
bool is_plain_text(std::string_view word) {
  const char first = word.front();
  const bool ascii = static_cast<unsigned char>(first) < 0x80;
  const bool numeric = is_digit(first) || first == '+' || first == '-' || first == '.';
  const std::string name = lower_case(word);
  return ascii && !numeric && name != "nan" && name != "inf" && name != "infinity";
}

}  // namespace

Words split(std::string_view text) {
  Words words;
  for (text = trim(text); !text.empty(); text = trim(text)) {
    std::size_t length = 0;
    while (length < text.size() && !is_space(text[length])) ++length;
    words.push_back(text.substr(0, length));
    text.remove_prefix(length);
  }
  return words;
}

std::string lower_case(std::string_view text) {
  std::string result(text);
  for (char& c : result) {
    if (c >= 'A' && c <= 'Z') c = static_cast<char>(c - 'A' + 'a');
  }
  return result;
}

std::string folded(std::string_view text) {
  std::string result = lower_case(text);
  std::erase_if(result, [](char c) { return c == '-' || c == '_'; });
  return result;
}

std::string quote(std::string_view text) {
  constexpr std::size_t longest = 100;
  return fmt::format("'{}{}'", text.substr(0, longest), text.size() > longest ? "..." : "");
}

std::optional<double> to_real(std::string_view word) {
  word = without_plus(word);
  double value = 0;
  const auto [end, error] = std::from_chars(word.data(), word.data() + word.size(), value);
  const bool whole = end == word.data() + word.size();
  if (error != std::errc{} || !whole || !std::isfinite(value)) return std::nullopt;
  return value;
}

std::optional<std::int64_t> to_integer(std::string_view word) {
  word = without_plus(word);
  std::int64_t value = 0;
  const auto [end, error] = std::from_chars(word.data(), word.data() + word.size(), value);
  if (error != std::errc{}) return std::nullopt;
  const std::string_view rest = word.substr(end - word.data());
  if (rest.empty() || (rest[0] == '.' && rest.find_first_not_of('0', 1) == std::string::npos)) {
    return value;
  }
  return std::nullopt;
}

std::string Location::says(std::string_view text) const {
  return line > 0 ? fmt::format("{}:{}: {}", file, line, text) : fmt::format("{}: {}", file, text);
}

void Location::fail_with_errno(std::string_view cause) const {
  const std::string reason = std::generic_category().message(errno);
  fail(std::string(cause) + ": " + reason);
}

void Location::fail(std::string_view cause) const { throw Error(ErrorKind::input, says(cause)); }

void Notes::add(const Location& where, std::string_view text) {
  constexpr std::size_t most = 20;
  if (lines_.size() < most) {
    lines_.push_back(where.says(text));
  } else {
    ++left_out_;
  }
}

std::vector<std::string> Notes::lines() const {
  std::vector<std::string> result = lines_;
  if (left_out_ > 0) result.push_back(fmt::format("{} more notes are left out", left_out_));
  return result;
}

std::string_view Record::word(std::size_t index, std::string_view what) const {
  if (index >= words.size()) where.fail(fmt::format("the line ends before {}", what));
  return words[index];
}

double Record::real(std::size_t index, std::string_view what) const {
  const std::optional<double> value = to_real(word(index, what));
  if (!value) where.fail(fmt::format("{} is {}, not a finite number", what, quote(words[index])));
  return *value;
}

std::int64_t Record::integer(std::size_t index, std::string_view what) const {
  const std::optional<std::int64_t> value = to_integer(word(index, what));
  if (!value) where.fail(fmt::format("{} is {}, not a whole number", what, quote(words[index])));
  return *value;
}

bool Record::has_number(std::size_t index, Notes& notes) const {
  if (index >= words.size()) return false;
  if (!is_plain_text(words[index])) return true;
  notes.add(where, quote(words[index]) + " is not a number, so the rest of the line is ignored");
  return false;
}

}  // namespace nbtwin::gromacs
