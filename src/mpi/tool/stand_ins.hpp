#pragma once

#include "mpi/tool/crew.hpp"

namespace nbtwin::mpi {

/// On rank 0: from now on, the tool's engines and movers are the crew's, and its reports tell of
/// the ranks.
void install_stand_ins(Crew& given);

}  // namespace nbtwin::mpi
