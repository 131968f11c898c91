// The dispersion correction: the mean-field share of what the cut-off and the modifier remove.
#pragma once

#include <cstdint>
#include <vector>

#include "plan/type_pairs.hpp"

namespace nbtwin {

/// The dispersion correction of one system, as a function of its volume.
struct DispersionTail {
  double energy_times_volume = 0;
  double virial_times_volume = 0;  ///< Of each diagonal element.
  double constant_energy =
      0;  ///< Takes out the shift that the mean field gives an atom with itself.

  [[nodiscard]] double energy(double volume) const {
    return energy_times_volume / volume + constant_energy;
  }
  [[nodiscard]] double virial(double volume) const { return virial_times_volume / volume; }
};

/// For so many atoms, whose pairs have this mean tail.
[[nodiscard]] DispersionTail dispersion_tail(const Tail& mean, double atoms,
                                             DispersionCorrection kind);

/// GROMACS's `DispCorr`, for a validated system whose atoms have these `types`. All zeros without a
/// correction.
[[nodiscard]] DispersionTail dispersion_tail(const System& system,
                                             const std::vector<std::int32_t>& types,
                                             const TypePairs& pairs);

}  // namespace nbtwin
