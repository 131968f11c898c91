// The last checks and notes of an input, whatever files it came from.
#pragma once

#include "nbtwin/gromacs.hpp"

namespace nbtwin::gromacs {

/// The last step of loading, from any kind of file: chooses the periodic images that a dipole term
/// needs, and adds the notes on the system as a whole.
void conclude(Input& input);

}  // namespace nbtwin::gromacs
