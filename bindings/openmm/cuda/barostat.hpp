// A quicker kernel for the moves of OpenMM's Monte Carlo barostats.
#pragma once

#include <openmm/cuda/CudaContext.h>

namespace nbtwin::openmm {

/// OpenMM moves each molecule with one thread, which for a protein takes as long as several steps
/// do with nbtwin. This gives the Context's barostats a kernel that takes a warp for such a one.
void speed_up_barostats(OpenMM::CudaContext& card);

}  // namespace nbtwin::openmm
