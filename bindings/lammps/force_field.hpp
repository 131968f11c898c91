// Reads the force field out of a running LAMMPS.
#pragma once

#include "lammps.hpp"
#include "nbtwin/settings.hpp"
#include "nbtwin/system.hpp"

namespace nbtwin::lammps {

inline constexpr const char* pair_style = "lj/cut/coul/long";

/// Why nbtwin cannot compute a run, to follow "because".
struct Obstacle : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// What `kspace_style` and `kspace_modify force` ask for: an RMS error of the forces.
struct Accuracy {
  double relative = 0;  ///< To the force between two unit charges 1 angstrom apart.
  double absolute = 0;  ///< It counts if it is above 0.
};

/// One of LAMMPS's units, in nbtwin's.
struct Units {
  double length, charge, energy;
};

/// LAMMPS's pair and kspace styles, as they are now, in nbtwin's terms.
struct ForceField {
  /// Collective. `where` gives the backend, device and threads. Throws `Obstacle`.
  ForceField(const Lammps& lammps, const Accuracy& accuracy, Settings where);

  [[nodiscard]] Box box(const Lammps& lammps) const;

  Units units{};
  Settings settings;
  std::int32_t type_count = 0;
  std::vector<LjPair> lj_table;
};

}  // namespace nbtwin::lammps
