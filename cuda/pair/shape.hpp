// The sizes of the pair kernel.
#pragma once

#include "layout/pair_list.hpp"

namespace nbtwin::cuda {

inline constexpr int pair_threads = 64;
/// That leaves a thread 128 registers; fewer were slower.
inline constexpr int pair_warps_per_multiprocessor = 16;

/// Excluded or 1-4 pairs that one lane takes, so that it has several loads in flight.
inline constexpr int special_pairs_per_lane = 2;
inline constexpr int special_pairs_per_warp = special_pairs_per_lane * chunk_size;

}  // namespace nbtwin::cuda
