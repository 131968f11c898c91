// Files that are written whole or not at all.
#pragma once

#include <filesystem>
#include <fstream>
#include <ostream>

namespace nbtwin {

/// Whether two names lead to one file, through links too, and even if it does not exist yet. A
/// device such as /dev/null is not counted, since nothing in it can be lost.
[[nodiscard]] bool are_one_file(const std::filesystem::path& first,
                                const std::filesystem::path& second);

/// A file that appears whole or not at all: it is written beside its place and renamed by
/// `commit`. A pipe or a device, such as /dev/stdout, is written directly.
///
/// Make it before the work, so that a path that cannot be written is reported at once.
class OutputFile {
 public:
  explicit OutputFile(std::filesystem::path path);
  OutputFile(const OutputFile&) = delete;
  OutputFile(OutputFile&&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;
  OutputFile& operator=(OutputFile&&) = delete;
  ~OutputFile();

  [[nodiscard]] std::ostream& stream();
  /// Throws if any write failed. With several files, call it on each before the first `commit`.
  void flush();
  /// Throws if any write failed.
  void commit();

 private:
  void open_temporary();
  void discard();
  [[noreturn]] void fail(int error) const;

  std::filesystem::path path_;
  std::filesystem::path target_;  ///< `path_` with its links followed; empty if written directly.
  std::filesystem::path temporary_;  ///< Exists from the first `stream` until `commit`.
  std::ofstream file_;
  bool is_stdout_ = false;
};

}  // namespace nbtwin
