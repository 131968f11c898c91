#pragma once

#include <cstdint>

#include "nbtwin/buffers.hpp"
#include "tool/md/vector3.hpp"

// What needs the whole system: the thermostat, the centre of mass and energy samples.
namespace nbtwin::dynamics {

inline constexpr double boltzmann = 0.00831446261815324;
inline constexpr std::int32_t no_atom = INT32_MAX;

/// Kinetic energy and momentum in fixed point, so that the order of a sum is of no account.
struct Tally {
  static constexpr double scale = 0x1p22;

  long long kinetic = 0;
  long long px = 0;
  long long py = 0;
  long long pz = 0;
  std::int32_t runaway = no_atom;  ///< The first atom that is too fast to count, or not finite.

  /// The most that each of `atoms` may add without overflow.
  [[nodiscard]] static double limit(std::size_t atoms) {
    return 0x1p62 / scale / static_cast<double>(atoms);
  }

  NBTWIN_TWINNED void count(std::int32_t atom, double mass, Float3 velocity, double limit) {
    const Double3 p = mass * widen(velocity);
    const double energy = 0.5 * dot(p, widen(velocity));
    if (energy < limit && dot(p, p) < limit * limit) {
      add({std::llrint(scale * energy), std::llrint(scale * p.x), std::llrint(scale * p.y),
           std::llrint(scale * p.z), no_atom});
    } else {
      add({0, 0, 0, 0, atom});
    }
  }

  NBTWIN_TWINNED void add(const Tally& other) {
    kinetic += other.kinetic;
    px += other.px;
    py += other.py;
    pz += other.pz;
    runaway = other.runaway < runaway ? other.runaway : runaway;
  }
};

/// One use of the thermostat, of centre-of-mass removal, or of both. The thermostat (Bussi,
/// Donadio and Parrinello 2007) takes K to (sqrt(decay K) + kick)^2 + heat. Its random numbers do
/// not depend on K, so the host draws them without waiting for the device.
struct Coupling {
  double decay = 1;
  double kick = 0;
  double heat = 0;
  double inverse_total_mass = 0;  ///< 0 leaves the centre of mass alone.
};

/// v -> factor (v - drift).
struct Rescaling {
  float factor = 1;
  Float3 drift;

  NBTWIN_TWINNED Float3 operator()(Float3 v) const { return factor * (v - drift); }
};

/// Of one replica.
struct Sample {
  std::int64_t step = 0;
  Energies potential;
  double kinetic = 0;  ///< The mean of the half steps on either side.
  double work = 0;     ///< What all couplings so far have added to the energy.
  std::int32_t runaway = no_atom;
  Lambdas dv_dlambda;

  [[nodiscard]] double conserved() const { return potential.total() + kinetic - work; }
};

/// The accounts of one replica. They live where the atoms do. Each member function uses up `tally`,
/// which must have been summed over the present velocities.
struct Ledger {
  Tally tally;
  Rescaling rescaling;
  double work = 0;
  double kinetic_before = 0;

  NBTWIN_TWINNED void couple(const Coupling& coupling) {
    const Double3 momentum =
        (1 / Tally::scale) * Double3{static_cast<double>(tally.px), static_cast<double>(tally.py),
                                     static_cast<double>(tally.pz)};
    const Double3 drift = coupling.inverse_total_mass * momentum;
    const double kinetic = take_kinetic();
    const double thermal = kinetic - 0.5 * dot(drift, momentum);
    rescaling = {1, narrow(drift)};
    if (thermal > 0) {
      const double root = std::sqrt(coupling.decay * thermal) + coupling.kick;
      rescaling.factor = static_cast<float>(std::sqrt((root * root + coupling.heat) / thermal));
    }
    const double factor = rescaling.factor;
    work += factor * factor * thermal - kinetic;
  }

  NBTWIN_TWINNED void open_sample() { kinetic_before = take_kinetic(); }

  NBTWIN_TWINNED Sample close_sample(std::int64_t step, const Energies& potential,
                                     const Lambdas& dv_dlambda) {
    return {step, potential,     0.5 * (kinetic_before + take_kinetic()),
            work, tally.runaway, dv_dlambda};
  }

 private:
  NBTWIN_TWINNED double take_kinetic() {
    const double kinetic = static_cast<double>(tally.kinetic) / Tally::scale;
    tally = {0, 0, 0, 0, tally.runaway};
    return kinetic;
  }
};

}  // namespace nbtwin::dynamics
