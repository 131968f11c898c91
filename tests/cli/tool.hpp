#pragma once

#include <map>
#include <string>
#include <vector>

#include "io/scratch.hpp"

namespace nbtwin::test {

struct ToolRun {
  int status = 0;  ///< The exit status, or 128 plus the signal.
  std::string out;
  std::string err;
  long peak_mebibytes = 0;  ///< Resident; at least those of this program.
};

using Variables = std::map<std::string, std::string>;

/// Runs the `nbtwin` that lies beside this program, in `folder`. It sees no GPU, no GMXLIB or
/// GMXDATA and no NBTWIN_EMULATE_GPU, unless `variables` say otherwise. It starts without the
/// descriptors in `closed`.
ToolRun run_tool(const Scratch& folder, std::vector<std::string> arguments,
                 Variables variables = {}, const std::vector<int>& closed = {});

}  // namespace nbtwin::test
