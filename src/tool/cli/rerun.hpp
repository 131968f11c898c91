// `nbtwin forces --rerun`: every frame of a trajectory.
#pragma once

#include <optional>
#include <string>

#include "tool/cli/frames.hpp"

namespace nbtwin::cli {

/// The files of `-o`, `-e` and `--dhdl`.
struct RerunOutputs {
  std::optional<std::string> forces, table, dhdl;
};

/// `nbtwin forces --rerun`.
[[nodiscard]] ExitStatus rerun_forces(const CommonOptions& common, const RerunOptions& options,
                                      const RerunOutputs& paths);

}  // namespace nbtwin::cli
