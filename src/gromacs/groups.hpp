// Energy groups, from an index file or by default.
#pragma once

#include <filesystem>

#include "gromacs/mdp_file.hpp"
#include "gromacs/topology.hpp"

namespace nbtwin::gromacs {

/// Sets the groups of `energygrps`: those of the index file `ndx`, or without one, grompp's own.
/// Atoms in none of them make a last group, "rest".
void add_energy_groups(const MdpFile& mdp, const std::filesystem::path& ndx,
                       const Topology& topology, Input& input);

/// If `comm-grps` names one group that leaves atoms out, adds the group "rest", as grompp does.
void complete_motion_groups(const MdpFile& mdp, const std::filesystem::path& ndx,
                            const Topology& topology, Dynamics& dynamics);

}  // namespace nbtwin::gromacs
