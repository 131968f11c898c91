#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

// Words and numbers of text files. Nothing here depends on the locale.
namespace nbtwin::gromacs {

using Words = std::vector<std::string_view>;

[[nodiscard]] constexpr bool is_space(char c) { return c == ' ' || (c >= '\t' && c <= '\r'); }
[[nodiscard]] constexpr bool is_digit(char c) { return c >= '0' && c <= '9'; }
[[nodiscard]] constexpr bool is_letter(char c) {
  return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z');
}

[[nodiscard]] constexpr std::string_view trim(std::string_view text) {
  while (!text.empty() && is_space(text.front())) text.remove_prefix(1);
  while (!text.empty() && is_space(text.back())) text.remove_suffix(1);
  return text;
}

[[nodiscard]] constexpr std::string_view without_comment(std::string_view line) {
  return trim(line.substr(0, line.find(';')));
}

[[nodiscard]] Words split(std::string_view text);
[[nodiscard]] std::string lower_case(std::string_view text);
/// In lower case and without '-' or '_', which is how GROMACS compares keywords.
[[nodiscard]] std::string folded(std::string_view text);
/// In quotes for a message, and cut short if it is long.
[[nodiscard]] std::string quote(std::string_view text);

/// Empty unless all of `word` is one finite number.
[[nodiscard]] std::optional<double> to_real(std::string_view word);
/// Empty unless all of `word` is a whole number. "3.0" is one.
[[nodiscard]] std::optional<std::int64_t> to_integer(std::string_view word);

/// A place in a file. It does not own the name.
struct Location {
  std::string_view file;
  std::int64_t line = 0;  ///< 0 stands for the file as a whole.

  /// "file:line: text".
  [[nodiscard]] std::string says(std::string_view text) const;
  [[noreturn]] void fail(std::string_view cause) const;
  /// Adds what errno says to the cause.
  [[noreturn]] void fail_with_errno(std::string_view cause) const;
};

/// Remarks on the input. A file that earns thousands shows only the first.
class Notes {
 public:
  void add(const Location& where, std::string_view text);
  [[nodiscard]] std::vector<std::string> lines() const;

 private:
  std::vector<std::string> lines_;
  std::int64_t left_out_ = 0;
};

/// The words of one line. The accessors fail with the line's location and `what` was expected.
struct Record {
  Location where;
  Words words;

  [[nodiscard]] std::string_view word(std::size_t index, std::string_view what) const;
  [[nodiscard]] double real(std::size_t index, std::string_view what) const;
  [[nodiscard]] std::int64_t integer(std::size_t index, std::string_view what) const;
  /// Whether an optional number stands at `index`. Like grompp, this takes plain text there for
  /// the end of the line; it leaves a note, since the text may be a macro that nothing defined.
  [[nodiscard]] bool has_number(std::size_t index, Notes& notes) const;
};

}  // namespace nbtwin::gromacs
