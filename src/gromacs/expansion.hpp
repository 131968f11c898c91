// Expands a topology's molecules into a system.
#pragma once

#include "gromacs/mdp_free_energy.hpp"
#include "gromacs/topology.hpp"

namespace nbtwin::gromacs {

/// Lays out every molecule: the system, the masses, the settles and the sites.
void expand(const Topology& topology, const Perturbation& perturbation, const Location& where,
            Input& input);

}  // namespace nbtwin::gromacs
