#include "engine/planner.hpp"

#include <algorithm>
#include <cmath>

#include "base/refusal.hpp"
#include "plan/validation.hpp"

namespace nbtwin {
namespace {

/// Reviews come at steps 1, 2, 4, 8 and so on, while a start relaxes, and then so far apart.
constexpr std::int64_t longest_review_interval = 16'384;

/// The tuner leaves a tenth of the asked error spare. Each of these changes could use that up.
constexpr double stretch_to_review = 1.02;
constexpr double charge_growth_to_review = 1.1;

/// Charges whose force has grown so much are no longer those that the tuner measured.
constexpr double charge_growth_to_tune = 3;

bool lengths_differ(const Box& one, const Box& other, double stretch) {
  const Double3 a = lengths_of(matrix_of(one));
  const Double3 b = lengths_of(matrix_of(other));
  return largest(a - stretch * b) > 0 || largest(b - stretch * a) > 0;
}

}  // namespace

Planner::Planner(const Settings& given, std::size_t atoms, bool may_be_charged)
    : given_(given), coulomb_(given.coulomb) {
  note_system(atoms, may_be_charged, 0);
  if (needs_grid(given)) grid_.emplace(given);
}

void Planner::note_system(std::size_t atoms, bool may_be_charged, double force) {
  atoms_ = may_be_charged ? static_cast<double>(atoms) : 0;
  tunes_ = given_.tune && given_.coulomb.method == CoulombMethod::pme && atoms_ > 0;
  typical_force_ = force;
}

bool Planner::is_tuned_near(const Box& box) const {
  return tuning_ && box != Box{} && !lengths_differ(box, box_, stretch_to_review);
}

void Planner::prepare(const Box& box, const Lambdas& lambdas, const std::function<Trial()>& trial) {
  if (!grid_) return;
  if (box != box_ || (tunes_ && trial && review_is_due())) {
    Planner next = *this;
    next.box_ = box;
    if (tunes_ && trial && !tuning_) {
      next.tune(trial(), lambdas);
    } else {
      next.coulomb_.pme.grid = next.grid_->grid_for(box);
      if (tunes_ && trial && next.review_is_due()) next.review(trial(), lambdas);
    }
    *this = std::move(next);
  }
  ++steps_;
}

bool Planner::wants_trial(const Box& box) const {
  if (!tunes_) return false;
  Planner next = *this;
  next.box_ = box;
  return !tuning_ || next.review_is_due();
}

bool Planner::review_is_due() const {
  if (typical_force_ > charge_growth_to_tune * tuned_force_) return true;
  if (given_.force_error == 0) return false;
  if (lengths_differ(box_, reviewed_box_, stretch_to_review)) return true;
  return steps_ >= next_review_ || typical_force_ > charge_growth_to_review * reviewed_force_ ||
         reviewed_force_ > charge_growth_to_review * typical_force_;
}

void Planner::review(const Trial& trial, const Lambdas& lambdas) {
  if (!tuning_) return;
  // Charges from device memory have changed unseen.
  typical_force_ = reviewed_force_ = typical_force(*trial.topology, lambdas.coulomb);
  reviewed_box_ = box_;
  if (steps_ >= next_review_) next_review_ = steps_ + std::min(steps_, longest_review_interval);
  if (typical_force_ > charge_growth_to_tune * tuned_force_) return tune(trial, lambdas);
  tuning_->relative_force = measure_relative_force(trial, settings(lambdas));
  if (given_.force_error > 0 && force_error() > given_.force_error) tune(trial, lambdas);
}

void Planner::tune(const Trial& trial, const Lambdas& lambdas) {
  Settings start = given_;
  start.free_energy.lambdas = lambdas;

  // A grid that the caller gave stands for an accuracy, which a larger box must keep.
  if (!given_grid_) {
    PmeSettings pme = given_.coulomb.pme;
    pme.grid = GridFollower(given_).grid_for(box_);
    given_grid_.emplace(pme, box_);
  }
  start.coulomb.pme.grid = given_grid_->grid_for(box_);

  typical_force_ = tuned_force_ = reviewed_force_ = typical_force(*trial.topology, lambdas.coulomb);
  reviewed_box_ = box_;
  std::optional<Tuning> found = tune_pme(trial, start);
  if (!found && !tuning_) {
    refuse(
        "no PME settings were found with a force error within {:g} of the RMS force; single "
        "precision reaches about 1e-5",
        given_.force_error);
  }
  // Forces that vanish, as at a minimum, leave no error small enough. The last choice then stays.
  if (!found) return;
  tuning_ = found;
  coulomb_ = found->coulomb;
  grid_.emplace(coulomb_.pme, box_);
}

Settings Planner::settings(const Lambdas& lambdas) const {
  Settings chosen = given_;
  chosen.coulomb = coulomb_;
  chosen.free_energy.lambdas = lambdas;
  chosen.tune = false;
  chosen.force_error = 0;
  return chosen;
}

double Planner::force_error() const {
  if (coulomb_.method != CoulombMethod::pme || atoms_ == 0 || box_ == Box{}) return 0;
  return tuning_.value_or(Tuning{}).force_error(PmeErrorModel(atoms_, box_)(coulomb_));
}

}  // namespace nbtwin
