// Chooses the PME settings, and chooses again when they are outgrown.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>

#include "engine/tuning.hpp"
#include "plan/pme_grid.hpp"

namespace nbtwin {

/// Makes the choices that the caller left to the engine: the PME grid, and with `tune` the
/// splitting and the cut-off. It makes them again when the box, the charges or the forces outgrow
/// them. A call that throws changes nothing.
class Planner {
 public:
  /// For settings that `validate` has accepted.
  Planner(const Settings& given, std::size_t atoms, bool may_be_charged);

  /// Tells that the charges have changed; see `typical_force`.
  void note_charges(double force) { typical_force_ = force; }
  /// The same for new parameters.
  void note_system(std::size_t atoms, bool may_be_charged, double force);
  [[nodiscard]] bool tunes() const { return tunes_; }

  /// Whether a tuned choice is as good in `box` as in the last.
  [[nodiscard]] bool is_tuned_near(const Box& box) const;

  /// Call it before each step, with an upright box. `trial` is empty while nothing can be measured,
  /// as in a CUDA capture; only the grid then follows the box.
  void prepare(const Box& box, const Lambdas& lambdas, const std::function<Trial()>& trial);

  /// Whether `prepare` would call its `trial`.
  [[nodiscard]] bool wants_trial(const Box& box) const;

  /// For the step that was last prepared.
  [[nodiscard]] const CoulombSettings& coulomb() const { return coulomb_; }
  /// The caller's settings with that choice, and with nothing left to tune.
  [[nodiscard]] Settings settings(const Lambdas& lambdas) const;
  /// `EngineInfo::force_error`.
  [[nodiscard]] double force_error() const;

 private:
  [[nodiscard]] bool review_is_due() const;
  void review(const Trial& trial, const Lambdas& lambdas);
  void tune(const Trial& trial, const Lambdas& lambdas);

  Settings given_;
  double atoms_ = 0;
  bool tunes_ = false;
  std::optional<GridFollower> grid_;
  CoulombSettings coulomb_;
  Box box_;

  std::optional<Tuning> tuning_;
  std::optional<GridFollower> given_grid_;  ///< That of the caller's own settings.
  double typical_force_ = 0;
  double tuned_force_ = 0, reviewed_force_ = 0;  ///< What `typical_force_` was at those times.
  Box reviewed_box_;
  std::int64_t steps_ = 0, next_review_ = 1;
};

}  // namespace nbtwin
