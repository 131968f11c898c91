// Finds the files that a topology includes.
#pragma once

#include <filesystem>
#include <string_view>
#include <vector>

#include "gromacs/text.hpp"

namespace nbtwin::gromacs {

/// Where #include looks: beside the including file, in the given directories, in GMXLIB, and in
/// the library of an installed GROMACS.
class IncludePath {
 public:
  explicit IncludePath(std::vector<std::filesystem::path> directories);

  /// The file that `#include "name"` at `where` means. Fails with the places that were tried.
  [[nodiscard]] std::filesystem::path find(std::string_view name, const Location& where) const;

 private:
  std::vector<std::filesystem::path> directories_;
};

}  // namespace nbtwin::gromacs
