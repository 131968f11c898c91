// Where the commands of nbtwin-mpi compute.
#pragma once

#include "tool/md/venue.hpp"
#include "tool/mpi/rank_group.hpp"

namespace nbtwin::mpi {

/// On rank 0. One rank is the single engine. With more, engines and movers pass their work on to
/// all ranks, which must outlive them.
[[nodiscard]] std::unique_ptr<dynamics::Venue> make_venue(RankGroup& ranks);

}  // namespace nbtwin::mpi
