// What stands for a replaced force inside a Context.
#pragma once

#include "evaluator.hpp"

namespace nbtwin::openmm {

[[nodiscard]] OpenMM::ForceImpl* make_impl(const OpenMM::NonbondedForce& force,
                                           const Options& options);
[[nodiscard]] OpenMM::ForceImpl* make_impl(const OpenMM::CustomNonbondedForce& force,
                                           const Options& options);

/// Null unless the force has been replaced. All such forces of a Context have the same.
[[nodiscard]] const Evaluator* evaluator_of(const OpenMM::ForceImpl& impl);

void set_warning_handler(Warn warn);

}  // namespace nbtwin::openmm
