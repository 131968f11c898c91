#pragma once

#include "cpu/runtime/context.hpp"

// The parts of `sort` that only uneven systems and wide boxes need; see layout/occupancy.hpp and
// layout/resolution.hpp.
namespace nbtwin::cpu {

/// Sets the state's origin.
void choose_origin(Context& c, const Geometry& geometry, const Positions& positions);

/// Fills `slice_start`, and returns the share of each box vector that is left.
[[nodiscard]] Double3 squeeze(Context& c, const Geometry& geometry,
                              const ShiftedPositions& positions);

/// For sorted atoms.
void check_resolution(Context& c, const Geometry& geometry);

}  // namespace nbtwin::cpu
