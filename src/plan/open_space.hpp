// The length of a box along its open axes.
#pragma once

#include <vector>

#include "layout/extent.hpp"
#include "plan/box.hpp"

namespace nbtwin {

/// Makes the open axes so long that no image is in reach, and that each excluded or 1-4 pair is its
/// own nearest image. That follows from the positions alone, in coarse steps, so that both backends
/// take the same and it seldom changes. Throws an input error if the atoms are too far apart.
[[nodiscard]] UprightBox enclosing(UprightBox u, const Extent& extent, const Settings& settings);

/// The same from the caller's box, with its checks.
[[nodiscard]] UprightBox enclosing(const Box& box, const std::vector<Vec3>& positions,
                                   const Settings& settings);

}  // namespace nbtwin
