// Thermal motion without forces, for systems whose bonds the integrator lacks. Over the life of a
// pair list, atoms travel about as far as those of liquid water, yet never run into each other:
// the fast mode is each atom's own and small, and the slow mode, which stands for diffusion, is a
// smooth field that neighbours share.
#include <algorithm>
#include <array>

#include "tool/md/random.hpp"
#include "tool/md/start.hpp"

namespace nbtwin::dynamics {
namespace {

// At 300 K. Amplitudes are RMS along one axis.
constexpr double fast_amplitude = 0.02;
constexpr double slow_amplitude = 0.05;
constexpr double slow_frequency = 4;  // rad/ps
constexpr double shortest_wavelength = 2.5;
/// A hydrogen on a rigid bond moves like a free atom of about this mass.
constexpr double least_mass = 1.8;

/// Within 6% of sin(2 pi turns), and the same on every machine. Its mean square is 8/15.
double parabolic_sine(double turns) {
  const double x = 2 * (turns - std::floor(turns)) - 1;
  return 4 * x * (std::abs(x) - 1);
}

/// A sum of random plane waves that fit the box. Each component has a variance near 1.
class SmoothField {
 public:
  SmoothField(const Cell<double>& cell, Random& random) {
    const double volume = cell.a.x * cell.b.y * cell.c.z;
    double power = 0;
    for (Wave& wave : waves_) {
      const auto along = [&](Double3 u, Double3 v) {
        const Double3 reciprocal = 1 / volume * cross(u, v);
        const double most_waves = std::max(1.0, 1 / (length(reciprocal) * shortest_wavelength));
        return std::round(most_waves * (2 * random.uniform() - 1)) * reciprocal;
      };
      const Double3 ka = along(cell.b, cell.c);
      const Double3 kb = along(cell.c, cell.a);
      const Double3 kc = along(cell.a, cell.b);
      wave = {ka + kb + kc, random.uniform(), random.normal3()};
      power += dot(wave.amplitude, wave.amplitude) * 8 / 15;
    }
    for (Wave& wave : waves_) wave.amplitude = std::sqrt(3 / power) * wave.amplitude;
  }

  Double3 operator()(Double3 r) const {
    Double3 sum;
    for (const Wave& w : waves_) sum = sum + parabolic_sine(dot(w.k, r) + w.phase) * w.amplitude;
    return sum;
  }

 private:
  struct Wave {
    Double3 k;
    double phase = 0;
    Double3 amplitude;
  };
  std::array<Wave, 32> waves_;
};

/// Leap-frog is stable for the result at any time step.
double stable_frequency(double omega, double dt) { return std::min(omega, 0.5 / dt); }

}  // namespace

Bodies start_tethers(const gromacs::Input& input, const Plan& plan) {
  const Cell<double> cell = wrapping_cell(input);
  // Without a box, any period will do for the waves.
  const Cell<double> period =
      to_cell(input.frame.box != Box{} ? input.frame.box : Box::rectangular(10, 10, 10));
  const double temperature = plan.start_temperature.value_or(300);
  Random random(plan.start_seed, Random::Use::tethers);
  const SmoothField displacement(period, random);
  const SmoothField flow(period, random);
  const double slow_omega =
      stable_frequency(slow_frequency * std::sqrt(temperature / 300), plan.dt);

  Bodies bodies{.atom_count = input.masses.size(), .dt = static_cast<float>(plan.dt)};
  for (std::size_t atom = 0; atom < bodies.atom_count; ++atom) {
    const int lane = append(bodies.tethers, static_cast<std::int32_t>(atom));
    TetherTile& tile = bodies.tethers.back();
    const double mass = std::max(least_mass, input.masses[atom]);
    const double speed = std::sqrt(boltzmann * temperature / mass);
    // Unequal frequencies keep the atoms from all coming back at once.
    const double omega =
        stable_frequency(speed / fast_amplitude * (0.5 + random.uniform()), plan.dt);
    const Double3 site = cell.wrap(to_double3(input.frame.positions[atom]));
    tile.position.set(lane, narrow(site));
    tile.fast.set(lane, narrow(fast_amplitude * random.normal3()));
    tile.velocity[0].set(lane, narrow(fast_amplitude * omega * random.normal3()));
    tile.slow.set(lane, narrow(slow_amplitude * displacement(site)));
    tile.slow_velocity.set(lane, narrow(slow_amplitude * slow_omega * flow(site)));
    tile.masses[lane] = static_cast<float>(mass);
    tile.fast_pull[lane] = static_cast<float>(omega * omega * plan.dt);
    tile.slow_pull = static_cast<float>(slow_omega * slow_omega * plan.dt);
  }
  return bodies;
}

}  // namespace nbtwin::dynamics
