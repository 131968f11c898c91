// The settings that the ranks of one engine have agreed on.
#pragma once

#include "distributed/group.hpp"
#include "nbtwin/settings.hpp"

namespace nbtwin::mpi {

/// Collective. Checks the settings, each rank's by itself and against the others'. Returns them
/// with the environment's, and with this rank's share of its node.
[[nodiscard]] Settings agree_on(Group& group, const Settings& given);

}  // namespace nbtwin::mpi
