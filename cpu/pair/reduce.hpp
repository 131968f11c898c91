// The `reduce` stage.
#pragma once

#include "cpu/runtime/context.hpp"

namespace nbtwin::cpu {

/// The `reduce` stage for some slots.
void deliver_forces(const Context& c, Part& part, const StepData& data, int first_slot,
                    int end_slot);

/// The rest of it, once the parts' notes are collected.
void finish_step(Context& c, const Request& request, const StepData& data);

}  // namespace nbtwin::cpu
