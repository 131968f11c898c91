// Finds the fastest PME settings of a given accuracy.
#pragma once

#include <memory>
#include <optional>

#include "backend/executor.hpp"
#include "plan/pme_error.hpp"

namespace nbtwin {

/// One step's positions, on which PME settings can be tried out.
struct Trial {
  Processor& processor;
  std::shared_ptr<const Topology> topology;  ///< With the present charges.
  Step step;                                 ///< With its upright box.
  double share = 1;                          ///< Of a batch's atoms.

  [[nodiscard]] Box box() const { return box_of(*step.upright); }
};

/// What the tuner chose, and what it measured of that choice.
struct Tuning {
  CoulombSettings coulomb;
  PmeError calibration = share_in_molecules;  ///< The measured error over the model's.
  double relative_force = 1;                  ///< The RMS force over the `typical_force`.

  /// The RMS force error over the RMS force, given what the model says of some box and grid.
  [[nodiscard]] double force_error(const PmeError& modelled) const;
};

/// The fastest PME settings whose force error, measured against a far more accurate sum, is within
/// `settings.force_error` or else that of `settings` themselves. There may be none within the
/// first. The errors of the energy and the pressure are held too.
[[nodiscard]] std::optional<Tuning> tune_pme(const Trial& trial, const Settings& settings);

/// `Tuning::relative_force`, from one evaluation with these settings.
[[nodiscard]] double measure_relative_force(const Trial& trial, const Settings& settings);

}  // namespace nbtwin
