// The styles of one run, in the engine's terms.
#pragma once

#include "potentials.hpp"

namespace nbtwin::lammps {

/// The engine takes splittings whose g_ewald times the cut-off is in this range.
inline constexpr double least_screening = 1.17, most_screening = 5;

struct ForceField {
  /// Collective. `own_style` is LAMMPS's style behind the plug-in's; without one, there is only a
  /// mesh.
  ForceField(Lammps& lmp, LAMMPS_NS::Pair* own_style, RangeReader& reader);

  /// As it is now.
  [[nodiscard]] Box box(const Lammps& lmp) const;
  /// The Ewald sum's self term of a unit charge, in LAMMPS's units.
  [[nodiscard]] double self_energy(const Lammps& lmp) const;

  LAMMPS_NS::Pair* style;
  Units units;
  std::vector<Range> ranges;  ///< At least one.
  Settings settings;          ///< Where to compute, and Coulomb.
  double coulomb_cutoff = 0;  ///< In LAMMPS's units; 0 without charges.
  double g_ewald = 0;         ///< The same; 0 without an Ewald sum.
};

}  // namespace nbtwin::lammps
