// What every file that the tool writes is checked for, before any work is done.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace nbtwin::cli {

struct Output {
  std::string_view option;          ///< Such as "-o".
  std::optional<std::string> path;  ///< Empty if the option was not given.
  std::string_view formats;         ///< The extensions that it can write, between spaces.
};

/// In lower case, with its dot.
[[nodiscard]] std::string extension_of(const std::filesystem::path& path);

/// Throws if an output would replace an input or another output, or if its name promises a format
/// that it would not have.
void check_outputs(const std::vector<Output>& outputs,
                   const std::vector<std::filesystem::path>& inputs);

/// Occupies each standard descriptor that the caller left closed, with a file that cannot be read
/// or written. Otherwise the next file to be opened would take its number, and get the messages.
/// Call it first.
void hold_closed_streams();

}  // namespace nbtwin::cli
