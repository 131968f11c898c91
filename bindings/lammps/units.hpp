// LAMMPS's units in those of the engine.
#pragma once

#include <cmath>
#include <string_view>

#include "lammps.hpp"

namespace nbtwin::lammps {

inline constexpr double coulomb_constant = 138.935457644382;  // kJ/mol nm/e^2

/// One of LAMMPS's units in nm, kJ/mol and e.
struct Units {
  double length = 1, energy = 1, charge = 1;

  Units() = default;
  /// The engine chooses its buffers for atoms. So reduced units, and a cut-off of another scale,
  /// are mapped to those of a liquid.
  Units(const Lammps& lmp, double cutoff) {
    constexpr double boltzmann = 0.0083144626;
    const bool is_reduced = std::string_view(lmp.update->unit_style) == "lj";
    length = 0.1 / lmp.force->angstrom;
    if (cutoff > 0 && (is_reduced || cutoff * length < 0.2 || cutoff * length > 5))
      length = 0.9 / cutoff;
    energy = is_reduced ? 1 : boltzmann / lmp.force->boltz;
    // This carries LAMMPS's own Coulomb constant, and its dielectric.
    charge = std::sqrt(lmp.force->qqrd2e * energy * length / coulomb_constant);
  }
};

}  // namespace nbtwin::lammps
