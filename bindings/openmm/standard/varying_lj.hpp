// Where parameter offsets change the LJ of a few particles, each new value would cost an engine
// new parameters and a search. As a custom force, the same LJ has those particles as its solute.
#pragma once

#include <openmm/CustomNonbondedForce.h>

#include <memory>

#include "standard/force.hpp"

namespace nbtwin::openmm {

[[nodiscard]] bool has_few_varying_lj(const StandardForce& force);

/// Its LJ between the particles, without the long-range correction.
[[nodiscard]] std::unique_ptr<OpenMM::CustomNonbondedForce> lj_as_custom(
    const StandardForce& force);

}  // namespace nbtwin::openmm
