// A batch of the FFT's lines, and the `solve` stage on it.
#pragma once

#include "cpu/simd/level.hpp"
#include "cpu/simd/pack_math.hpp"

namespace nbtwin::cpu::NBTWIN_SIMD_LEVEL {

/// One point of a batch of lines, with a line in each lane.
using Point = Complex<Lanes>;

/// Lines along x or y are neighbours in memory, and lie in the lanes as the cheapest shuffle puts
/// them.
NBTWIN_INLINE constexpr int line_in_lane(int lane) {
  return lane / 4 * 2 + lane % 2 + (lane % 4 < 2 ? 0 : width / 2);
}

/// Takes the `batch`-th batch of lines along x from charge waves to potential waves. Wave k is at
/// `position[k]`, or at k if that is null.
void solve_lines(const MeshView& mesh, const WaveLines& all, const InfluenceParameters& parameters,
                 Part& part, int batch, Point* line, const std::int32_t* position, bool totals);

}  // namespace nbtwin::cpu::NBTWIN_SIMD_LEVEL
