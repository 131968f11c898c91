#pragma once

#include "io/mdp_free_energy.hpp"
#include "io/topology.hpp"

namespace nbtwin::gromacs {

/// Gives the molecule types that couple-moltype names their two states, as grompp does. `where` is
/// that option's line.
void decouple(const Decoupling& decoupling, const Location& where, Topology& topology);

}  // namespace nbtwin::gromacs
