// `neigh_modify exclude type` and `group`, as properties of the engine's types.
#pragma once

#include "lammps.hpp"
#include "nbtwin/system.hpp"

namespace nbtwin::lammps {

/// The real-space Coulomb sum among some kinds, which counts `weight` times.
struct ChargeSubset {
  std::vector<bool> has_kind;
  double weight = 0;
};

/// A kind is a LAMMPS type within one combination of the groups that exclusions name. The last kind
/// is that of massless sites, and has no potential.
class Kinds {
 public:
  /// Collective.
  explicit Kinds(const Lammps& lmp);

  [[nodiscard]] int of(int atom) const;
  [[nodiscard]] int of_massless_sites() const { return types_ * static_cast<int>(masks_.size()); }
  [[nodiscard]] bool are_excluded(int a, int b) const;

  /// From tables between LAMMPS's types to those between kinds.
  [[nodiscard]] System tables_for(const System& of_types) const;

  /// Collective. The Coulomb sum is bilinear, so adding these sums to that of all atoms takes the
  /// excluded pairs out of it.
  [[nodiscard]] std::vector<ChargeSubset> coulomb_corrections() const;

 private:
  const Lammps& lmp_;
  int types_;
  int named_groups_ = 0;
  std::vector<int> masks_;  ///< The combinations that some atom has, ascending.
};

}  // namespace nbtwin::lammps
