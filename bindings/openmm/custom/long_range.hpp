// The long-range correction of a CustomNonbondedForce, as OpenMM defines it.
#pragma once

#include "custom/division.hpp"

namespace nbtwin::openmm {

/// The correction times the volume, for `force.energy` or for its derivative by a global parameter.
/// `switched` is that function times the switch. Throws `Unfit` if the integral diverges.
[[nodiscard]] double long_range_coefficient(const PairPotential& force, PairFunction& switched);

}  // namespace nbtwin::openmm
