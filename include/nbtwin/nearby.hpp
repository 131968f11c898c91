// Steps whose differences are second derivatives.
#pragma once

#include <vector>

#include "nbtwin/buffers.hpp"
#include "nbtwin/error.hpp"
#include "nbtwin/export.hpp"

namespace nbtwin {

/// A step of the reference backend, very near to `from`. Each pair's potential is continued from
/// there, so that a pair which crosses a cut-off on the way adds no jump to a finite difference.
/// The outputs are in host memory.
NBTWIN_API void compute_nearby(const System& system, const Settings& settings,
                               const std::vector<Vec3>& from, const Box& from_box,
                               const std::vector<Vec3>& positions, const Box& box,
                               const Outputs& outputs);

}  // namespace nbtwin
