// What acts between types, which all ranks have alike.
#pragma once

#include <memory>

#include "distributed/group.hpp"
#include "plan/vdw_table.hpp"

namespace nbtwin::mpi {

/// A system's potentials, with no atoms.
[[nodiscard]] System potentials_of(const System& system);
[[nodiscard]] bool have_same_potentials(const System& a, const System& b);
/// Collective. Throws on all ranks unless they have the same.
void require_same_potentials(Group& group, const System& system);

/// One table of coefficients for all parts. It outlasts their atoms, since tabulated potentials
/// take far longer to fit than a step takes.
class SharedPotentials {
 public:
  /// Collective, for a rank's system whose types are valid.
  void follow(Group& group, const System& own, const Settings& settings);

  /// It has one atom of each type that some rank has.
  [[nodiscard]] const System& system() const { return system_; }
  [[nodiscard]] const VdwTable& table() const { return *table_; }

 private:
  System system_;
  std::unique_ptr<const VdwTable> table_;
};

}  // namespace nbtwin::mpi
