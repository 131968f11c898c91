// The groups that grompp makes without an index file.
#pragma once

#include <string_view>
#include <vector>

#include "gromacs/molecule.hpp"

namespace nbtwin::gromacs {

/// For each atom of the molecule, whether it is in one of the groups that grompp makes from the
/// names of residues and atoms. The group's name may have any case.
[[nodiscard]] std::vector<bool> in_default_group(std::string_view group, const Molecule& molecule);

}  // namespace nbtwin::gromacs
