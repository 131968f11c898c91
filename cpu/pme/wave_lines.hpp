// The waves that one engine or rank solves.
#pragma once

#include <optional>

#include "cpu/runtime/arena.hpp"
#include "cpu/simd/quad.hpp"
#include "plan/plan.hpp"

namespace nbtwin::cpu {

/// The spectrum's lines along x for a run of y, and their influence function. A single engine has
/// all of them, and a rank of the distributed engine its share.
struct WaveLines {
  WaveLines(const Plan& plan, Complex<float>* given_waves, int given_first_y, int rows)
      : waves(given_waves),
        first_y(given_first_y),
        count(rows * plan.mesh.view.waves_z()),
        exact(plan.settings.exact),
        tally_rounding(plan.tally_rounding),
        influence(sizeof(float) * (count + widest_batch) * plan.mesh.view.size.x) {}

  Complex<float>* waves;  ///< [x][y - first_y][z]. Any rows past the grid's last are 0.
  int first_y;
  int count;
  bool exact;
  TallyRounding tally_rounding;
  Block influence;  ///< In the order in which the solve meets the waves.
  std::optional<InfluenceParameters> influence_is_for;
};

}  // namespace nbtwin::cpu
