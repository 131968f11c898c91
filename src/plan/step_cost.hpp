// Estimates the time of a step, for the tuner. It is a formula and not a stopwatch, so that the
// same input is tuned the same way on every run.
#pragma once

#include "plan/topology.hpp"

namespace nbtwin {

/// What a processor takes for each part of a step, in nanoseconds.
struct Rates {
  double instruction;       ///< Of the pair loop, for the 32 lanes of a chunk.
  double chunk;             ///< So many instructions fetch a chunk's atoms and add their forces.
  double atom_by_order[3];  ///< Spreading and gathering.
  double point;             ///< The convolution, apart from its passes.
  double point_pass;        ///< One pass along one axis, there and back.
  bool mesh_runs_beside;    ///< On a GPU, where a small system waits for the longer of two chains.
};

/// `fp32_lanes` are those of all multiprocessors. A card `adds_vectors` if one atomic takes a
/// force. The rates were measured on an H200, and are scaled by that of arithmetic.
[[nodiscard]] inline Rates rates_of_card(int fp32_lanes, int megahertz, bool adds_vectors) {
  const double slower = 132.0 * 128 * 1980 / (static_cast<double>(fp32_lanes) * megahertz);
  return {0.001 * slower,
          adds_vectors ? 45.0 : 110.0,
          {0.12 * slower, 0.16 * slower, 0.25 * slower},
          0.02 * slower,
          0.003 * slower,
          true};
}

[[nodiscard]] Rates rates_of_core(Simd simd);
/// Those of an H100. Exact mode takes them everywhere, so that all backends make the same choice.
[[nodiscard]] Rates exact_mode_rates();

/// The times are good only for ranking PME settings.
class StepCost {
 public:
  /// A system may be some `share` of a batch's atoms.
  StepCost(const Rates& rates, const Topology& topology, const Settings& settings, double volume,
           double share);

  [[nodiscard]] double of_pairs(const CoulombSettings& coulomb) const;

  struct Grid {
    double work;     ///< Its share of the processor's time.
    double latency;  ///< From the start of `spread` to the end of `ifft`.
  };
  [[nodiscard]] Grid of_grid(const std::array<int, 3>& size) const;

  [[nodiscard]] double of_step(double pairs, const Grid& grid, int order) const;

 private:
  Rates rates_;
  const Topology& topology_;
  const Settings& settings_;
  double density_, share_;
  int channels_;
};

}  // namespace nbtwin
