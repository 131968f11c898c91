// What a trajectory holds of one step.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "nbtwin/system.hpp"

namespace nbtwin::trajectory {

struct SavedStep {
  std::int32_t step = 0;
  double time = 0;  ///< ps.
  Box box;
  std::vector<Vec3> positions;
  std::optional<double> lambda{};  ///< That of `fep-lambdas`; an .xtc file has none.
};

}  // namespace nbtwin::trajectory
