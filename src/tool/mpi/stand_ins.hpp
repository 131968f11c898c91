// An engine and a mover that pass their work on to all ranks.
#pragma once

#include "tool/mpi/rank_group.hpp"

namespace nbtwin::mpi {

/// On rank 0: from now on, the tool's engines and movers are the ranks's, and its reports tell of
/// the ranks.
void install_stand_ins(RankGroup& given);

}  // namespace nbtwin::mpi
