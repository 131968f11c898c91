// The .trr format.
#pragma once

#include <cstdint>
#include <iosfwd>
#include <string_view>
#include <vector>

#include "gromacs/trajectory/saved_step.hpp"
#include "nbtwin/buffers.hpp"

namespace nbtwin::trajectory {

/// The first two values of every frame of a .trr file.
inline constexpr std::int32_t trr_magic = 1993;
inline constexpr std::string_view trr_mark = "GMX_trn_file";

/// Appends a frame with box, positions and forces.
void write_trr(std::ostream& out, const SavedStep& frame, const std::vector<Vec3>& forces,
               Precision precision);

}  // namespace nbtwin::trajectory
