// What a run of dynamics does, from the input and the options.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "nbtwin/gromacs.hpp"

namespace nbtwin::dynamics {

enum class Motion {
  md,       ///< Leap-frog under the forces.
  tethers,  ///< Seeded thermal swings that ignore the forces; for any system.
};

inline constexpr std::int64_t max_steps = 1'000'000'000'000;

/// The input can be read and computed, but the integrator cannot follow its motion.
class Unstable : public Error {
 public:
  explicit Unstable(const std::string& message) : Error(ErrorKind::input, message) {}
};

struct Thermostat {
  double temperature = 0;
  double time_constant = 0;  ///< 0 draws a new kinetic energy each time.
  std::int64_t interval = 0;
  std::int64_t seed = 0;
};

/// What a run does and when. Intervals are in steps, and 0 means never.
struct Plan {
  Motion motion = Motion::md;
  double dt = 0;
  std::int64_t steps = 0;
  std::optional<Thermostat> thermostat;
  std::optional<double> start_temperature;  ///< Without it, the velocities are the file's.
  std::int64_t start_seed = 0;
  std::int64_t com_interval = 0;
  std::int64_t sample_interval = 0;  ///< The first and the last step are sampled too.
  /// Molecules are put back in the box seldom, since the engine may take that for a jump and
  /// search.
  std::int64_t wrap_interval = 10'000;
  double drift_tolerance = 0;
  std::vector<std::string> notes;  ///< Where the run departs from the .mdp.
  /// Copies of the system, in one batch. Replica k has the seeds above plus k.
  std::size_t replicas = 1;
  /// None, or one for each replica. The energies of the input's other states are then sampled too.
  std::vector<Lambdas> lambdas{};
};

[[nodiscard]] inline std::int64_t seed_of(std::size_t replica, std::int64_t first_seed) {
  return static_cast<std::int64_t>(static_cast<std::uint64_t>(first_seed) + replica);
}

/// For each particle, whether it is constructed from others, before or after `enable_sites`.
[[nodiscard]] std::vector<bool> site_flags(const gromacs::Input& input);

[[nodiscard]] inline bool is_perturbed(const System& system) {
  return !system.perturbed_atoms.empty() || !system.perturbed_pairs.empty();
}

/// Why `Motion::md` cannot move this input, if it cannot.
[[nodiscard]] std::optional<std::string> obstacle_to_md(const gromacs::Input& input);

/// Throws an input error for whatever the motion cannot do. `Motion::md` then needs the input after
/// `enable_sites`.
[[nodiscard]] Plan make_plan(const gromacs::Input& input, Motion motion, std::int64_t steps);

/// Throws an input error if there would be too many atoms.
void replicate(Plan& plan, const gromacs::Input& input, std::size_t replicas);

/// Gives each of the input's lambda states that many replicas, and makes all its other states.
void plan_every_state(Plan& plan, gromacs::Input& input, std::size_t replicas_each);

}  // namespace nbtwin::dynamics
