// The pairs that `special_bonds` and `neigh_modify exclude molecule/intra` single out.
#pragma once

#include "force_field.hpp"
#include "kinds.hpp"
#include "sites.hpp"

namespace nbtwin::lammps {

/// One rank's share of a style's energies and virial.
struct Totals {
  double vdw = 0, coulomb = 0;
  Stress stress{};
};

/// The engine excludes these pairs, and this adds what LAMMPS leaves of them. Each owner computes
/// the force on its own atom. They hold until LAMMPS reneighbors.
class Partners {
 public:
  Partners() = default;
  Partners(Lammps& lmp, const ForceField& field, const Kinds& kinds, const ChargeSites& sites);

  void compute(Lammps& lmp, const ForceField& field, const AtomArrays& arrays,
               Totals& totals) const;

  std::vector<Exclusion> exclusions;  ///< By the engine's ids.

 private:
  struct Remainder {
    Site own, other;
    double vdw = 0, coulomb = 0;  ///< The weights of the whole potentials.
    /// The engine takes an excluded pair out of the mesh too, and `neigh_modify` does not.
    bool stays_on_mesh = false;
  };
  class Finder;

  std::vector<Remainder> remainders_;
};

}  // namespace nbtwin::lammps
