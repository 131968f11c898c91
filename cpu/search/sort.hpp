#pragma once

#include "cpu/runtime/context.hpp"

namespace nbtwin::cpu {

void sort(Context& c, const Frame& frame, const Positions& given);

}  // namespace nbtwin::cpu
