// Turns a force, where it lies, into a subclass whose Contexts ask nbtwin to compute it.
#pragma once

#include <openmm/Context.h>

#include "common.hpp"

namespace nbtwin::openmm {

/// Whether it is a NonbondedForce or a CustomNonbondedForce that no other plug-in has replaced.
[[nodiscard]] bool is_replaceable(const OpenMM::Force& force);

/// For such a force, which may have been replaced before.
void replace(OpenMM::Force& force, const Options& options);
void restore(OpenMM::Force& force);

/// Lets OpenMM serialise the subclasses.
void register_proxies();

[[nodiscard]] OpenMM::ContextImpl& inside_of(OpenMM::Context& context);

}  // namespace nbtwin::openmm
