// Replaces an OpenMM system's nonbonded forces by the engine's.
#pragma once

#include <openmm/Context.h>
#include <openmm/System.h>

#include "kernel.hpp"

namespace nbtwin::openmm {

/// Turns each NonbondedForce of the System, where it lies, into a subclass that nbtwin computes,
/// and likewise a CustomNonbondedForce that holds its LJ. A refusal leaves the System as it was.
void replace_forces(OpenMM::System& system, const Options& options);

/// Lets OpenMM serialise those subclasses.
void register_proxies();

/// Of the Context's first such force.
[[nodiscard]] Kernel& kernel_in(OpenMM::Context& context);

template <class Force, class System>
[[nodiscard]] std::vector<Force*> forces_of(System& system) {
  std::vector<Force*> found;
  for (int n = 0; n < system.getNumForces(); ++n) {
    if (auto* force = dynamic_cast<Force*>(&system.getForce(n))) found.push_back(force);
  }
  return found;
}

}  // namespace nbtwin::openmm
