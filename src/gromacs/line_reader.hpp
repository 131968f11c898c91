// Reads a text file by lines, and knows where it is.
#pragma once

#include <cstdint>
#include <cstdio>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "gromacs/text.hpp"

namespace nbtwin::gromacs {

/// Fails if a file that begins with `start` is compressed.
void refuse_compressed(std::string_view start, const Location& where);

/// Reads a text file or pipe line by line in bounded memory. It drops a byte-order mark, takes
/// LF, CRLF or CR for the end of a line, and a no-break space for a space.
class LineReader {
 public:
  explicit LineReader(const std::filesystem::path& path);

  /// The next line without its end, valid until the next call; empty at the end of the file.
  [[nodiscard]] std::optional<std::string_view> next();
  /// Of the line that `next` returned last.
  [[nodiscard]] Location where() const { return {name_, line_}; }

 private:
  struct Close {
    void operator()(std::FILE* file) const { std::fclose(file); }
  };

  /// Appends a block to what is unread. False at the end of the file.
  bool fill();

  std::string name_;
  std::unique_ptr<std::FILE, Close> file_;
  std::string buffer_;
  std::string respaced_;   ///< The last line, if it had no-break spaces.
  std::size_t start_ = 0;  ///< Of the unread part of `buffer_`.
  std::int64_t line_ = 0;
  char line_end_ = '\n';
};

}  // namespace nbtwin::gromacs
