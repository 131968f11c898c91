// Makes an input of run parameters, a topology and coordinates.
#pragma once

#include "gromacs/coordinates.hpp"
#include "gromacs/mdp.hpp"
#include "gromacs/topology.hpp"

namespace nbtwin::gromacs {

/// Joins the three parts of an input, from any kind of file, but for its energy groups. `top` and
/// `frame_file` name where the last two came from.
[[nodiscard]] Input assemble(RunParameters run, const Topology& topology, std::string_view top,
                             Coordinates coordinates, std::string_view frame_file,
                             const Notes& notes);

}  // namespace nbtwin::gromacs
