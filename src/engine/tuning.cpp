#include "engine/tuning.hpp"

#include <algorithm>
#include <cmath>

#include "physics/spline.hpp"
#include "plan/pme_candidates.hpp"
#include "step/pipeline.hpp"

namespace nbtwin {
namespace {

struct Evaluation {
  std::vector<Float3> forces;
  double energy = 0;
  double virial = 0;  ///< Its trace, which gives the pressure.
};

Evaluation evaluate(const Trial& trial, Settings settings, const CoulombSettings& coulomb) {
  settings.coulomb = coulomb;
  settings.list = {.inner_buffer = 1e-3, .outer_buffer = 1e-3};
  const Step& step = trial.step;
  std::vector<Float3> forces(trial.topology->atom_count());
  Energies energies;
  Virial virial{};
  Pipeline(trial.processor, make_plan(trial.topology, settings, trial.box()))
      .compute({step.positions,
                step.box,
                {.forces = Forces(&forces.front().x, forces.size()),
                 .energies = &energies,
                 .virial = &virial},
                step.stream,
                step.upright});
  return {std::move(forces), energies.total(), virial[0][0] + virial[1][1] + virial[2][2]};
}

/// Averages over the atoms that are in no clash. The few that are would set the RMS force, and
/// their rounding would set the error.
class OrdinaryAtoms {
 public:
  explicit OrdinaryAtoms(const std::vector<Float3>& forces) {
    std::vector<double> sizes;
    for (const Float3& f : forces) {
      if (f != Float3{}) sizes.push_back(norm2(f.as<double>()));
    }
    double limit = 0;
    if (!sizes.empty()) {
      // A clash is ten times the force that nine in ten atoms stay below.
      const auto ninth = sizes.begin() + 9 * std::ssize(sizes) / 10;
      std::nth_element(sizes.begin(), ninth, sizes.end());
      limit = 100 * *ninth;
    }
    for (const Float3& f : forces) is_ordinary_.push_back(norm2(f.as<double>()) <= limit);
  }

  [[nodiscard]] double mean_square(const std::vector<Float3>& forces,
                                   const std::vector<Float3>* less = nullptr) const {
    double sum = 0;
    for (std::size_t atom = 0; atom < forces.size(); ++atom) {
      if (!is_ordinary_[atom]) continue;
      sum += norm2((less != nullptr ? forces[atom] - (*less)[atom] : forces[atom]).as<double>());
    }
    return sum / static_cast<double>(forces.size());
  }

 private:
  std::vector<bool> is_ordinary_;
};

/// The error model, corrected by what has been measured. The corrections depend on the system's
/// structure near the cut-off, so each holds only for cut-offs near its own.
class Calibration {
 public:
  double real_factor = 1;

  /// `excess` is by how many times the energy or the pressure was off by too much.
  void note(const Candidate& c, double error, double excess) {
    notes_.push_back({c.coulomb, factor(error - real_factor * c.error.real, c.error.mesh), excess});
  }

  /// Where nothing was measured, it hopes for the best that was, so that such settings get a try.
  [[nodiscard]] PmeError factors(double cutoff, int order) const {
    double least = INFINITY;
    const Note* nearest = nullptr;
    for (const Note& note : notes_) {
      least = std::min(least, note.mesh_factor);
      if (note.coulomb.pme.order == order && note.distance(cutoff) < 0.06 &&
          (nearest == nullptr || note.distance(cutoff) <= nearest->distance(cutoff)))
        nearest = &note;
    }
    return {real_factor, nearest != nullptr ? nearest->mesh_factor : least};
  }

  /// The errors of the totals come from past the cut-off, and so go as the tolerance.
  [[nodiscard]] bool may_keep_totals(double cutoff, double tolerance) const {
    return std::ranges::none_of(notes_, [&](const Note& note) {
      if (note.excess <= 1) return false;
      const double expected = note.excess * tolerance / note.coulomb.pme.tolerance;
      return expected > 1 + 50 * note.distance(cutoff);
    });
  }

  /// A perfect lattice has almost no error until its atoms move, so the model is not overruled
  /// without limit.
  static double factor(double measured, double modelled) {
    return std::max(measured / modelled, 0.02);
  }

 private:
  struct Note {
    CoulombSettings coulomb;
    double mesh_factor, excess;

    [[nodiscard]] double distance(double cutoff) const {
      return std::abs(cutoff / coulomb.cutoff - 1);
    }
  };
  std::vector<Note> notes_;
};

/// Errors and forces are squared here, and in units of the `typical_force`.
class Tuner {
 public:
  Tuner(const Trial& trial, const Settings& settings)
      : trial_(trial),
        settings_(settings),
        typical_(typical_force(*trial.topology, settings.free_energy.lambdas.coulomb)),
        candidates_(settings.exact ? exact_mode_rates() : trial.processor.rates(), *trial.topology,
                    settings_, trial.box(), trial.share),
        given_(evaluate(trial, settings, settings.coulomb)),
        atoms_(given_.forces) {}

  std::optional<Tuning> choose() {
    const Candidate given = candidates_.rate(settings_.coulomb);
    const bool has_target = settings_.force_error > 0;
    force2_ = typical_ > 0 ? atoms_.mean_square(given_.forces) / (typical_ * typical_) : 1;
    // Forces above the typical one may relax at any step, so they earn no larger error. The rest
    // of the target is for the yardstick's error.
    const double target = 0.9 * settings_.force_error;
    const double capped = std::max(target, finest_error);
    limit_ = has_target ? std::min(target * target * force2_, capped * capped)
                        : given.error.real + given.error.mesh;
    const Tuning untuned{settings_.coulomb, share_in_molecules, std::sqrt(force2_)};
    const std::optional<Tuning> failure = has_target ? std::nullopt : std::optional(untuned);

    if (typical_ == 0 || limit_ < rounding_error * rounding_error * force2_) {
      // The charges are too weak for their error to show beside LJ's rounding.
      if (!has_target || target < rounding_error) return failure;
      const std::optional<Candidate> modelled = cheapest_within(limit_);
      if (!modelled) return failure;
      return Tuning{modelled->coulomb, share_in_molecules, std::sqrt(force2_)};
    }

    // The yardstick's error is to be under a tenth of the limit, and less in its totals.
    const std::optional<Candidate> yardstick =
        cheapest_within(limit_ / (has_target ? 100 : 400), 0.1);
    if (!yardstick) return failure;
    converged_ = evaluate(trial_, settings_, yardstick->coulomb);
    if (!has_target) limit_ = error_of(given_);
    limit_totals(has_target);
    calibrate_real_part(*yardstick);

    consider(given, given_);
    double aim = 0.98 * limit_;
    for (int attempt = 0; attempt < most_attempts; ++attempt) {
      // Where the totals keep failing, only a smaller error of every kind will do.
      if (!best_ && attempt >= most_attempts / 2) aim /= 2;
      const std::optional<Candidate> next = candidates_.cheapest(
          [&](const PmeError& error, const CoulombSettings& c) {
            return predicted(error, c) < aim &&
                   calibration_.real_factor * error.real < most_real_share * aim &&
                   calibration_.may_keep_totals(c.cutoff, c.pme.tolerance);
          },
          0.995 * least_cost_);
      if (!next) break;
      consider(*next, evaluate(trial_, settings_, next->coulomb));
    }
    return best_.value_or(Tuning{yardstick->coulomb, share_in_molecules, std::sqrt(force2_)});
  }

 private:
  /// Of two evaluations of the same forces in single precision.
  static constexpr double rounding_error = 2e-6;
  /// What any system reaches, over the typical force.
  static constexpr double finest_error = 2e-5;
  /// The error past the cut-off is noise in the pressure, of which one step says little.
  static constexpr double most_real_share = 0.12;
  static constexpr int most_attempts = 20;

  /// With at most this share of the error past the cut-off, as far as the tolerances go.
  [[nodiscard]] std::optional<Candidate> cheapest_within(double limit,
                                                         double real_share = 1) const {
    return candidates_.cheapest([&](const PmeError& e, const CoulombSettings& c) {
      return e.real + e.mesh < limit && (e.real < real_share * limit || c.pme.tolerance <= 1e-7);
    });
  }

  /// The energy and the pressure may be off by as much as with the given settings. Those may be
  /// right by luck, so the limit is at least what Ewald's usual settings miss in water at this
  /// force error.
  void limit_totals(bool has_target) {
    const double atoms = trial_.topology->atom_count();
    const double force_error = std::sqrt(limit_) * typical_;
    const auto limit = [&](double Evaluation::*total, double bias, double noise) {
      const double rounding =
          1e-6 * std::abs(converged_.*total) + 2e-7 * atoms * typical_ * liquid_distance;
      return std::max(force_error * (bias * atoms + noise * std::sqrt(atoms)) + rounding,
                      has_target ? 0 : std::abs(given_.*total - converged_.*total));
    };
    energy_limit_ = limit(&Evaluation::energy, 2e-4, 0.012);
    virial_limit_ = limit(&Evaluation::virial, 1.2e-3, 0.07);
  }

  /// On the yardstick's fine mesh, with a tolerance whose error is near the limit.
  void calibrate_real_part(const Candidate& yardstick) {
    CoulombSettings probe = yardstick.coulomb;
    probe.pme.tolerance =
        std::min(probe.pme.tolerance * std::sqrt(limit_ / yardstick.error.real), 0.01);
    calibration_.real_factor = Calibration::factor(error_of(evaluate(trial_, settings_, probe)),
                                                   candidates_.rate(probe).error.real);
  }

  void consider(const Candidate& c, const Evaluation& found) {
    const double error = error_of(found);
    const double excess = std::max(std::abs(found.energy - converged_.energy) / energy_limit_,
                                   std::abs(found.virial - converged_.virial) / virial_limit_);
    calibration_.note(c, error, c.coulomb.pme.splitting == Splitting::prolate ? excess : 0);
    if (error > limit_ || excess > 1) return;
    const PmeError factors = calibration_.factors(c.coulomb.cutoff, c.coulomb.pme.order);
    const double share = error / predicted(c.error, c.coulomb);
    best_ = {c.coulomb, {share * factors.real, share * factors.mesh}, std::sqrt(force2_)};
    least_cost_ = c.cost;
  }

  [[nodiscard]] double predicted(const PmeError& modelled, const CoulombSettings& c) const {
    const PmeError factors = calibration_.factors(c.cutoff, c.pme.order);
    return factors.real * modelled.real + factors.mesh * modelled.mesh;
  }

  [[nodiscard]] double error_of(const Evaluation& found) const {
    return atoms_.mean_square(found.forces, &converged_.forces) / (typical_ * typical_);
  }

  const Trial& trial_;
  Settings settings_;
  double typical_;
  PmeCandidates candidates_;
  Evaluation given_, converged_;
  OrdinaryAtoms atoms_;
  double force2_ = 1;
  double limit_ = 0, energy_limit_ = 0, virial_limit_ = 0;
  Calibration calibration_;
  std::optional<Tuning> best_;
  double least_cost_ = INFINITY;
};

}  // namespace

double Tuning::force_error(const PmeError& modelled) const {
  const double error2 = calibration.real * modelled.real + calibration.mesh * modelled.mesh;
  return error2 > 0 ? std::sqrt(error2) / relative_force : 0;
}

std::optional<Tuning> tune_pme(const Trial& trial, const Settings& settings) {
  return Tuner(trial, settings).choose();
}

double measure_relative_force(const Trial& trial, const Settings& settings) {
  const double typical = typical_force(*trial.topology, settings.free_energy.lambdas.coulomb);
  if (typical == 0) return 1;
  const std::vector<Float3> forces = evaluate(trial, settings, settings.coulomb).forces;
  return std::sqrt(OrdinaryAtoms(forces).mean_square(forces)) / typical;
}

}  // namespace nbtwin
