// The box of a system that has none.
#pragma once

#include <vector>

#include "layout/extent.hpp"
#include "nbtwin/system.hpp"

namespace nbtwin {

/// A system without a box is computed in one so wide that no image is in reach, and that each
/// excluded or 1-4 pair is its own nearest image. It follows from the positions alone, in coarse
/// steps, so that both backends take the same and it seldom changes.
class OpenSpace {
 public:
  OpenSpace() = default;
  /// Throws an input error if the atoms are too far apart.
  OpenSpace(const Extent& extent, double cutoff);
  OpenSpace(const std::vector<Vec3>& positions, double cutoff);

  Double3 origin{};  ///< Taken off the positions, which puts them in the box.
  Box box;
};

}  // namespace nbtwin
