// Gives LAMMPS the engine's forces, through `fix external`.
#pragma once

#include <span>

#include "force_field.hpp"
#include "nbtwin/mpi.hpp"

namespace nbtwin::lammps {

inline constexpr const char* fix_id = "nbtwin";

/// Gives `fix external` the pair and kspace forces, energies and virial of one run.
class Provider {
 public:
  /// Collective.
  Provider(const Lammps& lammps, ForceField force_field);

  /// Collective. The arrays are LAMMPS's, of this rank's atoms.
  void provide(std::int64_t step, std::span<const int> ids, double** positions, double** forces);

  [[nodiscard]] const mpi::Engine& engine() const { return engine_; }

 private:
  void follow_atoms(std::span<const int> ids);
  /// Returns the id of an atom whose scaled partner is out of LAMMPS's sight, or 0.
  int add_special_pairs(System& system);
  void deliver_totals(const Energies& energies, const Virial& virial) const;

  const Lammps& lammps_;
  ForceField field_;
  mpi::Engine engine_;
  bool has_atoms_ = false;
  std::vector<int> ids_, types_;
  std::vector<double> charges_;
  std::vector<Vec3> positions_, forces_;
  double scaled_shift_ = 0;  ///< LAMMPS shifts the LJ of scaled pairs too.
};

}  // namespace nbtwin::lammps
