// Estimates the time of a step, for the tuner.
#pragma once

#include "nbtwin/settings.hpp"

namespace nbtwin {

/// Nanoseconds, from `nbtwin bench` on water.
struct Rates {
  double entry;             ///< A j-atom of a list, with a screening polynomial of degree 11.
  double atom_by_order[3];  ///< Spreading and gathering.
  double point;             ///< The convolution, apart from its passes.
  double point_pass;        ///< One pass along one axis, there and back.
  double pass;              ///< The same, whatever the size.
  bool degree_matters;      ///< Or the screening comes from a table.
};

/// The time that a step with these PME settings takes, good for ranking them. It is a formula and
/// not a stopwatch, so that the same input is tuned the same way on every run. A
/// system that is some `share` of a batch bears that share of the costs that no size changes.
[[nodiscard]] double step_cost(const CoulombSettings& coulomb, int atoms, double density,
                               bool on_gpu, double share = 1);

}  // namespace nbtwin
