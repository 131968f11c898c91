#pragma once

#include "layout/mesh.hpp"

// Where the kernels change their way of working. The regression cases must lie on both sides.
namespace nbtwin::cuda {

inline constexpr int most_staged_types = 32;
inline constexpr int most_tile_points = 12'000;
inline constexpr int most_plane_bytes = 100 * 1024;

/// The lines that a block of the FFT's column kernel takes.
constexpr int lines_per_block(int size) { return size <= 256 ? 16 : (size <= 512 ? 8 : 4); }

}  // namespace nbtwin::cuda
