// Brings the atoms of all ranks to rank 0.
#pragma once

#include "distributed/group.hpp"
#include "nbtwin/system.hpp"

namespace nbtwin::mpi {

/// On rank 0, what each rank gave.
template <class T>
Mail<T> collect(Group& group, const std::function<std::vector<T>()>& own) {
  return group.exchange<T>([&](Mail<T>& mail) { mail[0] = own(); });
}

/// How rank 0 numbers all atoms. One rank keeps its own order. Several take that of the ids, which
/// stays when an atom changes its owner.
struct Numbering {
  std::vector<std::int32_t> ids;
  Mail<std::int32_t> places;  ///< Of each rank's atoms.

  [[nodiscard]] std::vector<Vec3> in_order(const Mail<Vec3>& of_ranks) const;
  /// Names atoms by their ids in the errors of `work`.
  void by_ids(const std::function<void()>& work) const;
};

/// Collective, with the arguments of `Engine::set_atoms`. Both results are empty but on rank 0.
[[nodiscard]] System collect_system(Group& group, std::span<const std::int32_t> ids,
                                    const System& system, Numbering& numbering);

/// For two results of `collect_system`.
[[nodiscard]] bool are_equal(const System& a, const System& b);

}  // namespace nbtwin::mpi
