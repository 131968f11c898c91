// A system with its settings, positions and box.
#pragma once

#include <string_view>
#include <vector>

#include "nbtwin/engine.hpp"

namespace nbtwin::regression {

/// Everything that one step needs.
struct Scene {
  System system;
  Settings settings;
  std::vector<Vec3> positions;
  Box box;
};

/// A case at its first step. "pme" is small, and "large" fills a big GPU.
[[nodiscard]] Scene make_scene(std::string_view case_name);

}  // namespace nbtwin::regression
