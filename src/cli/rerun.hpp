#pragma once

#include <optional>
#include <string>

#include "cli/frames.hpp"

namespace nbtwin::cli {

/// `nbtwin forces --rerun`, with the files of `-o` and `-e`.
[[nodiscard]] ExitStatus rerun_forces(const CommonOptions& common, const RerunOptions& options,
                                      const std::optional<std::string>& forces_path,
                                      const std::optional<std::string>& table_path);

}  // namespace nbtwin::cli
