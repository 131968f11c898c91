// One rank's share of an input.
#pragma once

#include "distributed/group.hpp"
#include "tool/md/bodies.hpp"

namespace nbtwin::mpi {

/// The atoms that one rank of the tool owns. Their ids are their places in the input.
struct Share {
  std::vector<std::int32_t> ids;
  System system;            ///< An exclusion or pair is by id, and stays with its first atom.
  dynamics::Bodies bodies;  ///< By place in `ids`; none if the atoms do not move.

  /// Collective. Sends each atom to its rank in `owners`; the atoms of a body go together.
  void migrate(Group& group, const std::vector<int>& owners);

  /// Collective. On rank 0, a copy of the bodies of all ranks, by id.
  [[nodiscard]] dynamics::Bodies collect_bodies(Group& group, const dynamics::Bodies& own) const;
};

}  // namespace nbtwin::mpi
