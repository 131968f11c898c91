// Reads one virtual site of a topology.
#pragma once

#include "gromacs/molecule.hpp"

namespace nbtwin::gromacs {

/// Adds one line of [ virtual_sitesN ] to the molecule, where N is `from`, and 0 stands for "n".
/// Forces do not need it, so a fault after the site's number goes to `Molecule::site_problem`.
void read_site(const Record& line, std::size_t from, Molecule& molecule, Notes& notes);

}  // namespace nbtwin::gromacs
