// The PME settings among which the tuner chooses, with their modelled errors and costs.
#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "plan/pme_error.hpp"
#include "plan/step_cost.hpp"

namespace nbtwin {

struct Candidate {
  CoulombSettings coulomb;
  PmeError error;
  double cost;
};

/// Every cut-off, tolerance, order and grid of the prolate splitting that is worth a thought. They
/// are too many to rate each, so a search uses that a finer grid has less error.
class PmeCandidates {
 public:
  /// `settings` have their grid. `share` is as for `StepCost`.
  PmeCandidates(const Rates& rates, const Topology& topology, const Settings& settings,
                const Box& box, double share);

  [[nodiscard]] Candidate rate(const CoulombSettings& coulomb) const;

  /// The cheapest that costs less than `most_cost`, and whose error `is_small`. That is asked of
  /// settings that still lack their grid.
  [[nodiscard]] std::optional<Candidate> cheapest(
      const std::function<bool(const PmeError&, const CoulombSettings&)>& is_small,
      double most_cost = INFINITY) const;

 private:
  struct Split {
    double cutoff, tolerance, cost;
  };
  struct Grid {
    std::array<int, 3> size;
    StepCost::Grid cost;
    double spacing;
  };

  void list_splits(const Box& box);
  void list_grids(const Box& box, bool in_batch);
  [[nodiscard]] CoulombSettings settings_for(double cutoff, double tolerance) const;

  const Settings& settings_;
  StepCost cost_;
  PmeErrorModel model_;
  std::vector<Split> splits_;               ///< From cheap to dear.
  std::vector<Grid> grids_;                 ///< From coarse to fine.
  std::array<double, 3> widest_spacing_{};  ///< For each order.
};

}  // namespace nbtwin
