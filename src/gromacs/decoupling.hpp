// The states A and B that `couple-moltype` asks for.
#pragma once

#include "gromacs/mdp_free_energy.hpp"
#include "gromacs/topology.hpp"

namespace nbtwin::gromacs {

/// Gives the molecule types that couple-moltype names their two states, as grompp does. `where` is
/// that option's line.
void decouple(const Decoupling& decoupling, const Location& where, Topology& topology);

}  // namespace nbtwin::gromacs
