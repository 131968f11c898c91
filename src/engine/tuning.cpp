#include "engine/tuning.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <optional>

#include "engine/pipeline.hpp"
#include "engine/pme_error.hpp"
#include "engine/pme_grid.hpp"
#include "engine/step_cost.hpp"
#include "engine/validation.hpp"
#include "physics/spline.hpp"

namespace nbtwin {
namespace {

struct Candidate {
  CoulombSettings coulomb;
  PmeError error;  ///< As the model has it.
  double cost;
};

/// The first size from `least` on that the FFT is quick at.
int quick_size(int least) {
  for (int size = round_up(std::max(least, 6), 2);; size += 2) {
    int rest = size;
    for (const int prime : {2, 3, 5, 7}) {
      while (rest % prime == 0) rest /= prime;
    }
    if (rest == 1) return size;
  }
}

/// From coarse to fine, each with about the same spacing along all three vectors.
std::vector<std::array<int, 3>> grids_for(const Box& box, double cutoff, const Settings& settings) {
  std::vector<std::array<int, 3>> grids;
  double spacing = 0.3 * cutoff;
  for (int step = 0; step < 80; ++step, spacing *= 0.975) {
    std::array<int, 3> grid{};
    for (std::size_t axis = 0; axis < 3; ++axis) {
      const auto [x, y, z] = box.vectors[axis];
      const double points = std::ceil(std::sqrt(x * x + y * y + z * z) / spacing);
      if (points > (settings.exact ? max_fft_size : max_grid_edge)) return grids;
      grid[axis] = quick_size(static_cast<int>(points));
    }
    if (1LL * grid[0] * grid[1] * grid[2] > max_grid_points) break;
    if (grids.empty() || grid != grids.back()) grids.push_back(grid);
  }
  return grids;
}

bool fits(const Box& box, double cutoff) {
  try {
    validate(box, cutoff);
  } catch (const Error&) {
    return false;
  }
  return true;
}

class Tuner {
 public:
  Tuner(Processor& processor, bool on_gpu, std::shared_ptr<const Topology> topology,
        const Settings& settings, const Step& step)
      : processor_(processor),
        // Exact mode must make the same choice on both backends.
        on_gpu_(on_gpu || settings.exact),
        topology_(std::move(topology)),
        settings_(settings),
        step_(step),
        model_(*topology_, step.box) {
    settings_.coulomb.pme.grid = choose_pme_grid(settings.coulomb.pme, step.box);
    list_candidates();
  }

  CoulombSettings choose() {
    const Candidate given = rate(settings_.coulomb, CoulombScreening(settings_.coulomb).beta());
    const bool has_target = settings_.force_error > 0;
    const double target = 0.9 * settings_.force_error;  // The rest is for the yardstick's error.
    const std::vector<Float3> given_forces = forces(given.coulomb);
    double limit = has_target ? target * target * mean_square(given_forces, nullptr)
                              : given.error.real + given.error.mesh;

    // Errors are squared here: the yardstick's is to be under a tenth of the limit.
    const Candidate* yardstick = cheapest([&](const Candidate& c) {
      return c.error.real + c.error.mesh < limit / (has_target ? 100 : 400);
    });
    if (yardstick == nullptr) return give_up();
    converged_ = forces(yardstick->coulomb);
    const double given_error = mean_square(given_forces, &converged_);
    if (!has_target) limit = given_error;
    std::optional<Candidate> best;
    if (given_error <= limit) best = given;

    calibrate_real_part(*yardstick, limit);
    mesh_factor_.fill(factor(given_error - real_factor_ * given.error.real, given.error.mesh));
    for (int trial = 0; trial < 8; ++trial) {
      const Candidate* next = cheapest([&](const Candidate& c) {
        return (!best || c.cost < 0.995 * best->cost) && predicted(c) < 0.98 * limit;
      });
      if (next == nullptr) break;
      const double error = mean_square(forces(next->coulomb), &converged_);
      if (error <= limit) best = *next;
      mesh_factor_[next->coulomb.pme.order] =
          factor(error - real_factor_ * next->error.real, next->error.mesh);
    }
    return best ? best->coulomb : give_up();
  }

 private:
  Candidate rate(const CoulombSettings& coulomb, double beta) const {
    const int atoms = topology_->atom_count();
    return {
        coulomb,
        {model_.real(beta, coulomb.cutoff), model_.mesh(beta, coulomb.pme.order, coulomb.pme.grid)},
        step_cost(coulomb, atoms, atoms / step_.box.volume(), on_gpu_)};
  }

  void list_candidates() {
    CoulombSettings c = settings_.coulomb;
    for (const double stretch : {1.0, 1.1, 1.2, 1.4}) {
      c.cutoff = std::max(settings_.lj.cutoff, 0.7 * settings_.coulomb.cutoff) * stretch;
      if (!fits(step_.box, c.cutoff)) break;
      const auto grids = grids_for(step_.box, c.cutoff, settings_);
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
    real_factor_ = factor(mean_square(forces(probe->coulomb), &converged_), probe->error.real);
  }

  /// A perfect lattice has almost no error until its atoms move, so the model is not overruled
  /// without limit.
  static double factor(double measured, double modelled) {
    return std::max(measured / modelled, 0.02);
  }

  [[nodiscard]] double predicted(const Candidate& c) const {
    return real_factor_ * c.error.real + mesh_factor_[c.coulomb.pme.order] * c.error.mesh;
  }

  [[nodiscard]] std::vector<Float3> forces(const CoulombSettings& coulomb) const {
    Settings trial = settings_;
    trial.coulomb = coulomb;
    trial.list = {.inner_buffer = 1e-3, .outer_buffer = 1e-3};
    std::vector<Float3> result(topology_->atom_count());
    Pipeline(processor_, make_plan(topology_, trial, step_.box))
        .compute(
            {step_.positions, step_.box, {Forces(&result.front().x, result.size())}, step_.stream});
    return result;
  }

  static double mean_square(const std::vector<Float3>& forces, const std::vector<Float3>* less) {
    double sum = 0;
    for (std::size_t atom = 0; atom < forces.size(); ++atom) {
      sum += norm2((less != nullptr ? forces[atom] - (*less)[atom] : forces[atom]).as<double>());
    }
    return sum / static_cast<double>(forces.size());
  }

  [[nodiscard]] CoulombSettings give_up() const {
    if (settings_.force_error == 0) return settings_.coulomb;
    throw Error(ErrorKind::input,
                fmt::format("no PME settings were found with a force error within {:g} of the RMS "
                            "force; single precision reaches about 1e-5",
                            settings_.force_error));
  }

  Processor& processor_;
  bool on_gpu_;
  std::shared_ptr<const Topology> topology_;
  Settings settings_;
  Step step_;
  PmeErrorModel model_;
  std::vector<Candidate> candidates_;
  std::vector<Float3> converged_;
  double real_factor_ = 1;
  std::array<double, max_spline_order + 1> mesh_factor_{};
};

}  // namespace

CoulombSettings tune_pme(Processor& processor, bool on_gpu,
                         const std::shared_ptr<const Topology>& topology, const Settings& settings,
                         const Step& step) {
  if (settings.coulomb.method != CoulombMethod::pme || topology->squared_charge == 0) {
    return settings.coulomb;
  }
  return Tuner(processor, on_gpu, topology, settings, step).choose();
}

}  // namespace nbtwin
