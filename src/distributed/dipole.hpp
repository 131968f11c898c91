// The slab and surface terms, whose moments are sums over all ranks.
#pragma once

#include "distributed/group.hpp"
#include "distributed/totals.hpp"
#include "plan/plan.hpp"

namespace nbtwin::mpi {

/// Collective. `own` has the rank's charges, and `whole` is the plan of the whole system. The
/// positions are in host memory, as the caller gave them.
void add_dipole_terms(const Group& group, const Plan& whole, const Topology& own,
                      const Positions& positions, const Box& box, std::span<Float3> forces,
                      Totals& totals);

}  // namespace nbtwin::mpi
