// Reads the numbers of GROMACS's binary files.
#pragma once

#include <cstdint>
#include <cstdio>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "gromacs/text.hpp"

namespace nbtwin::gromacs {

/// Reads the big-endian values of GROMACS's binary files from a file or a pipe. It starts in XDR,
/// where nothing is narrower than four bytes.
class BinaryReader {
 public:
  explicit BinaryReader(const std::filesystem::path& path);

  /// From here on, flags and small numbers have their own widths, and strings have no padding.
  void stop_padding() { padded_ = false; }
  void set_real_bytes(int bytes) { real_bytes_ = bytes; }
  [[nodiscard]] int real_bytes() const { return real_bytes_; }
  /// Names what comes next, for messages: "the topology".
  void enter(std::string part) { part_ = std::move(part); }

  std::int32_t int32() { return static_cast<std::int32_t>(bits(4)); }
  std::int64_t int64() { return static_cast<std::int64_t>(bits(8)); }
  std::uint8_t uint8() { return static_cast<std::uint8_t>(bits(padded_ ? 4 : 1)); }
  std::uint16_t uint16() { return static_cast<std::uint16_t>(bits(padded_ ? 4 : 2)); }
  bool flag();
  float float32();
  double float64();
  /// A number of the file's precision.
  double real() { return real_bytes_ == 4 ? float32() : float64(); }
  /// The same, and finite. A float becomes the shortest decimal that it stands for, which is what
  /// was typed: 0.9 and not 0.89999998.
  double decimal();
  /// A double that was a number of the file's precision before, treated as by `decimal`.
  double widened_decimal();
  std::string string();
  /// The next `length` as they are.
  std::string raw(std::uint64_t length);
  /// A number of items that follow. It is checked against what is left of the file.
  std::int32_t count();
  /// A number in [0, size), of `what`.
  std::int32_t index(std::size_t size, std::string_view what);

  void skip(std::int64_t bytes);
  void skip_ints(std::int64_t n) { skip_items(n, 4); }
  void skip_doubles(std::int64_t n) { skip_items(n, 8); }
  void skip_reals(std::int64_t n) { skip_items(n, real_bytes_); }
  void skip_flags(std::int64_t n) { skip_items(n, padded_ ? 4 : 1); }

  /// The first bytes of the file, or all of a shorter one. They stay unread.
  [[nodiscard]] std::string_view start() const { return start_; }
  [[nodiscard]] bool at_end();
  [[nodiscard]] std::int64_t offset() const { return offset_; }
  /// Empty for a pipe.
  [[nodiscard]] std::optional<std::int64_t> size() const { return size_; }
  [[nodiscard]] Location where() const { return {name_}; }
  /// Fails with the part, the offset and `cause`.
  [[noreturn]] void damaged(std::string_view cause) const;

 private:
  struct Close {
    void operator()(std::FILE* file) const { std::fclose(file); }
  };

  std::uint64_t bits(int bytes);
  [[nodiscard]] double as_typed(double value) const;
  void read(char* bytes, std::size_t n);
  void skip_items(std::int64_t n, int bytes);
  /// Replaces the buffer, which has been read, by the next block. False at the end of the file.
  bool fill();
  [[noreturn]] void truncated() const;

  std::string name_;
  std::unique_ptr<std::FILE, Close> file_;
  std::optional<std::int64_t> size_;
  std::string start_;
  std::string buffer_;
  std::size_t next_ = 0;  ///< In `buffer_`.
  std::int64_t offset_ = 0;
  std::string part_ = "the header";
  int real_bytes_ = 4;
  bool padded_ = true;
};

}  // namespace nbtwin::gromacs
