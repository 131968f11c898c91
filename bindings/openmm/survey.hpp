// Goes through the forces of a System or a Context, and those inside an ATMForce or a
// CustomCVForce, and reports on the nonbonded ones.
#pragma once

#include <openmm/Context.h>

#include "engines.hpp"
#include "takeover.hpp"

namespace nbtwin::openmm {

struct ForceReport {
  std::vector<int> place;  ///< Its index in the System, and then in each force that holds it.
  std::string name;
  Verdict verdict;
};

/// Replaces the forces that nbtwin can compute. A refusal leaves the System as it was.
[[nodiscard]] std::vector<ForceReport> replace_forces(OpenMM::System& system,
                                                      const Options& options);

struct ContextReport {
  std::vector<ForceReport> forces;
  std::vector<EngineDescription> engines;
};

[[nodiscard]] ContextReport describe(OpenMM::Context& context);

}  // namespace nbtwin::openmm
