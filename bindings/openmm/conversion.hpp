// A System's NonbondedForce as plain values, for an engine without a Context.
#pragma once

#include <openmm/System.h>

#include "common.hpp"

namespace nbtwin::openmm {

struct Conversion {
  System system;
  Settings settings;
  std::vector<std::string> left_out;  ///< The names of the other forces.
};

/// If the particles have no LJ, it takes the first CustomNonbondedForce that fits the same engine.
[[nodiscard]] Conversion convert(const OpenMM::System& given);

}  // namespace nbtwin::openmm
