#include "engine/tuning.hpp"

#include <algorithm>
#include <cmath>

#include "physics/spline.hpp"
#include "plan/step_cost.hpp"
#include "step/pipeline.hpp"

namespace nbtwin {
namespace {

struct Candidate {
  CoulombSettings coulomb;
  PmeError error;  ///< As the model has it.
  double cost;
};

/// The first size from `least` on that the FFT is quick at. A batch pays for every point of its
/// small grids, so it takes odd sizes too.
int quick_size(int least, bool in_batch) {
  for (int size = std::max(least, 6);; ++size) {
    if (size % 2 != 0 && (size > 32 || !in_batch)) continue;
    int rest = size;
    for (const int prime : {2, 3, 5, 7}) {
      while (rest % prime == 0) rest /= prime;
    }
    if (rest == 1) return size;
  }
}

/// From coarse to fine, each with about the same spacing along all three vectors.
std::vector<std::array<int, 3>> grids_for(const Trial& trial, double cutoff,
                                          const Settings& settings) {
  const Box box = trial.box();
  std::vector<std::array<int, 3>> grids;
  double spacing = 0.3 * cutoff;
  for (int step = 0; step < 80; ++step, spacing *= 0.975) {
    std::array<int, 3> grid{};
    for (std::size_t axis = 0; axis < 3; ++axis) {
      const auto [x, y, z] = box.vectors[axis];
      const double points = std::ceil(std::sqrt(x * x + y * y + z * z) / spacing);
      if (points > (settings.exact ? max_fft_size : max_grid_edge)) return grids;
      grid[axis] = quick_size(static_cast<int>(points), trial.share < 1);
    }
    if (1LL * grid[0] * grid[1] * grid[2] > max_grid_points) break;
    if (grids.empty() || grid != grids.back()) grids.push_back(grid);
  }
  return grids;
}

std::vector<Float3> forces_with(const Trial& trial, Settings settings,
                                const CoulombSettings& coulomb) {
  settings.coulomb = coulomb;
  settings.list = {.inner_buffer = 1e-3, .outer_buffer = 1e-3};
  const Step& step = trial.step;
  std::vector<Float3> result(trial.topology->atom_count());
  Pipeline(trial.processor, make_plan(trial.topology, settings, trial.box()))
      .compute({step.positions,
                step.box,
                {Forces(&result.front().x, result.size())},
                step.stream,
                step.upright});
  return result;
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

/// Errors and forces are squared here, and in units of the `typical_force`.
class Tuner {
 public:
  Tuner(const Trial& trial, const Settings& settings)
      : trial_(trial),
        // Exact mode must make the same choice on both backends.
        on_gpu_(trial.on_gpu || settings.exact),
        settings_(settings),
        typical_(typical_force(*trial.topology, settings.free_energy.lambdas.coulomb)),
        model_(trial.topology->atom_count(), trial.box()),
        given_forces_(forces_with(trial, settings, settings.coulomb)),
        atoms_(given_forces_) {
    list_candidates();
  }

  std::optional<Tuning> choose() {
    const Candidate given = rate(settings_.coulomb, CoulombScreening(settings_.coulomb).beta());
    const bool has_target = settings_.force_error > 0;
    const double force2 =
        typical_ > 0 ? atoms_.mean_square(given_forces_) / (typical_ * typical_) : 1;
    // Forces above the typical one may relax at any step, so they earn no larger error. The rest
    // of the target is for the yardstick's error.
    const double target = 0.9 * settings_.force_error;
    const double capped = std::max(target, finest_error);
    double limit = has_target ? std::min(target * target * force2, capped * capped)
                              : given.error.real + given.error.mesh;
    const Tuning untuned{settings_.coulomb, share_in_molecules, std::sqrt(force2)};
    const std::optional<Tuning> failure = has_target ? std::nullopt : std::optional(untuned);

    if (typical_ == 0 || limit < rounding_error * rounding_error * force2) {
      // The charges are too weak for their error to show beside LJ's rounding.
      if (!has_target || target < rounding_error) return failure;
      const Candidate* modelled =
          cheapest([&](const Candidate& c) { return c.error.real + c.error.mesh < limit; });
      if (modelled == nullptr) return failure;
      return Tuning{modelled->coulomb, share_in_molecules, std::sqrt(force2)};
    }

    // The yardstick's error is to be under a tenth of the limit.
    const Candidate* yardstick = cheapest([&](const Candidate& c) {
      return c.error.real + c.error.mesh < limit / (has_target ? 100 : 400);
    });
    if (yardstick == nullptr) return failure;
    converged_ = forces_with(trial_, settings_, yardstick->coulomb);
    const double given_error = error_of(given_forces_);
    if (!has_target) limit = given_error;
    calibrate_real_part(*yardstick, limit);
    mesh_factor_.fill(factor(given_error - real_factor_ * given.error.real, given.error.mesh));

    std::optional<Tuning> best;
    double least_cost = INFINITY;
    const auto consider = [&](const Candidate& c, double error) {
      mesh_factor_[c.coulomb.pme.order] = factor(error - real_factor_ * c.error.real, c.error.mesh);
      if (error > limit) return;
      const double share = error / predicted(c);
      best = {c.coulomb,
              {share * real_factor_, share * mesh_factor_[c.coulomb.pme.order]},
              std::sqrt(force2)};
      least_cost = c.cost;
    };
    consider(given, given_error);
    for (int attempt = 0; attempt < 8; ++attempt) {
      const Candidate* next = cheapest([&](const Candidate& c) {
        return c.cost < 0.995 * least_cost && predicted(c) < 0.98 * limit;
      });
      if (next == nullptr) break;
      consider(*next, error_of(forces_with(trial_, settings_, next->coulomb)));
    }
    return best;
  }

 private:
  /// Of two evaluations of the same forces in single precision.
  static constexpr double rounding_error = 2e-6;
  /// What any system reaches, over the typical force.
  static constexpr double finest_error = 2e-5;

  [[nodiscard]] Candidate rate(const CoulombSettings& coulomb, double beta) const {
    const int atoms = trial_.topology->atom_count();
    return {
        coulomb,
        {model_.real(beta, coulomb.cutoff), model_.mesh(beta, coulomb.pme.order, coulomb.pme.grid)},
        step_cost(coulomb, atoms, atoms / trial_.box().volume(), on_gpu_, trial_.share)};
  }

  void list_candidates() {
    CoulombSettings c = settings_.coulomb;
    for (const double stretch : {1.0, 1.1, 1.2, 1.4}) {
      c.cutoff = std::max(settings_.lj.cutoff, 0.7 * settings_.coulomb.cutoff) * stretch;
      if (stretch > 1 && !has_room_for(trial_.box(), c.cutoff)) break;
      const auto grids = grids_for(trial_, c.cutoff, settings_);
      for (const double tolerance : {1e-3, 5e-4, 3e-4, 2e-4, 1.4e-4, 1e-4, 7e-5, 5e-5, 3e-5, 2e-5,
                                     1e-5, 3e-6, 1e-6, 3e-7, 1e-7, 1e-8}) {
        c.pme.tolerance = tolerance;
        const double beta = CoulombScreening(c).beta();
        for (c.pme.order = min_spline_order; c.pme.order <= max_spline_order; ++c.pme.order) {
          for (const std::array<int, 3>& grid : grids) {
            c.pme.grid = grid;
            candidates_.push_back(rate(c, beta));
          }
        }
      }
    }
    std::ranges::stable_sort(candidates_, {}, &Candidate::cost);
  }

  template <class Accept>
  const Candidate* cheapest(const Accept& accept) const {
    const auto found = std::ranges::find_if(candidates_, accept);
    return found == candidates_.end() ? nullptr : &*found;
  }

  /// On the yardstick's fine mesh, with a cut-off whose error is near the limit.
  void calibrate_real_part(const Candidate& yardstick, double limit) {
    const Candidate* probe = cheapest([&](const Candidate& c) {
      return c.coulomb.pme.grid == yardstick.coulomb.pme.grid &&
             c.coulomb.pme.order == max_spline_order && c.error.real < limit &&
             c.error.real > limit / 20 && c.error.mesh < c.error.real / 10;
    });
    if (probe == nullptr) return;
    real_factor_ =
        factor(error_of(forces_with(trial_, settings_, probe->coulomb)), probe->error.real);
  }

  /// A perfect lattice has almost no error until its atoms move, so the model is not overruled
  /// without limit.
  static double factor(double measured, double modelled) {
    return std::max(measured / modelled, 0.02);
  }

  [[nodiscard]] double predicted(const Candidate& c) const {
    return real_factor_ * c.error.real + mesh_factor_[c.coulomb.pme.order] * c.error.mesh;
  }

  [[nodiscard]] double error_of(const std::vector<Float3>& forces) const {
    return atoms_.mean_square(forces, &converged_) / (typical_ * typical_);
  }

  const Trial& trial_;
  bool on_gpu_;
  Settings settings_;
  double typical_;
  PmeErrorModel model_;
  std::vector<Float3> given_forces_;
  OrdinaryAtoms atoms_;
  std::vector<Candidate> candidates_;
  std::vector<Float3> converged_;
  double real_factor_ = 1;
  std::array<double, max_spline_order + 1> mesh_factor_{};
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
  const std::vector<Float3> forces = forces_with(trial, settings, settings.coulomb);
  return std::sqrt(OrdinaryAtoms(forces).mean_square(forces)) / typical;
}

}  // namespace nbtwin
