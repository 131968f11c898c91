// Runs a plan, and times its steady part.
#pragma once

#include <functional>
#include <optional>

#include "tool/md/averages.hpp"
#include "tool/md/simulation.hpp"

namespace nbtwin::dynamics {

/// The wall time of whole steps, and what the lists did in them.
struct Timing {
  std::int64_t steps = 0;
  double seconds = 0;
  std::int64_t searches = 0;
  std::int64_t prunes = 0;

  [[nodiscard]] double us_per_step() const { return 1e6 * seconds / static_cast<double>(steps); }
  [[nodiscard]] double ns_per_day(double dt) const { return dt * 86'400e3 / us_per_step(); }
};

/// Called a few times a second, with the device at rest.
using Progress = std::function<void(const Sample& latest)>;

/// Runs `steps` more steps and times them. An input error on the way is thrown as `Unstable`.
Timing run_timed(Simulation& simulation, std::int64_t steps, const Progress& progress = {});

/// Runs a new simulation's whole plan, and times what follows a warm-up of a quarter of it.
Timing run_plan(Simulation& simulation, const Progress& progress = {});

/// After a warm-up, times at least a second, and eight searches unless they take over ten seconds.
Timing run_until_steady(Simulation& simulation);

struct Summary {
  Mean temperature;
  Mean potential;
  /// The slope of the conserved energy, in kJ/mol/ps for each atom. It needs two samples.
  std::optional<double> energy_drift;
  Mean coulomb_dv_dlambda;
  Mean lj_dv_dlambda;
};

/// Over all samples of an integrator that has taken a step: those of one replica, or else their
/// means over the replicas.
[[nodiscard]] Summary summarize(Integrator& integrator, std::optional<std::size_t> replica = {});

}  // namespace nbtwin::dynamics
