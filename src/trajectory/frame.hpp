#pragma once

#include <cstdint>
#include <vector>

#include "nbtwin/system.hpp"

namespace nbtwin::trajectory {

struct Frame {
  std::int32_t step = 0;
  double time = 0;  ///< ps.
  Box box;
  std::vector<Vec3> positions;
};

}  // namespace nbtwin::trajectory
