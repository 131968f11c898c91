// Tells a misspelt .mdp key from one that does not matter.
#pragma once

#include "gromacs/mdp_file.hpp"
#include "nbtwin/gromacs.hpp"

namespace nbtwin::gromacs {

/// Looks for keys that GROMACS does not know. One that seems meant for the nonbonded forces is an
/// error; one that seems meant for `Dynamics` joins its problems; each of the others gets a note.
void check_spelling(const MdpFile& file, Dynamics& dynamics, Notes& notes);

}  // namespace nbtwin::gromacs
