// The numbers that the pair kernels take, worked out from the settings.
#pragma once

#include <optional>

#include "layout/step_constants.hpp"
#include "nbtwin/settings.hpp"
#include "physics/prolate.hpp"
#include "physics/soft_core.hpp"
#include "physics/special_pairs.hpp"

namespace nbtwin {

struct PairPlan {
  PairParameters pair;
  ExclusionParameters exclusion;
  SoftCoreParameters soft_core;
  double self_factor;  ///< An atom's self term, over its squared charge.
  ChargeSplit split;
};

/// The Gaussian's splitting parameter, times the cut-off.
[[nodiscard]] double beta_times_cutoff(double tolerance);

/// The Coulomb potential of unit charges is 1/r - s(r), less `shift` if they are not excluded.
class CoulombScreening {
 public:
  explicit CoulombScreening(const CoulombSettings& coulomb);

  [[nodiscard]] elementary::Screening operator()(double r2) const;
  [[nodiscard]] double shift() const { return shift_; }
  /// See `ExclusionParameters`.
  [[nodiscard]] double far_beta() const;
  [[nodiscard]] ChargeSplit split() const;

 private:
  double cutoff_;
  std::optional<Prolate> prolate_;
  double beta_ = 0;
  double k_rf_ = 0;
  double c_rf_ = 0;
  double shift_ = 0;
};

/// The one of `screening_degrees` that these settings need.
[[nodiscard]] int screening_degree(const CoulombSettings& coulomb);

[[nodiscard]] PairPlan make_pair_plan(const Settings& settings, const VdwParameters& vdw);

}  // namespace nbtwin
