// The `sort` stage: atoms into columns, cells and clusters.
#pragma once

#include "cpu/runtime/context.hpp"

namespace nbtwin::cpu {

void sort(Context& c, const Geometry& geometry, const Positions& given);

}  // namespace nbtwin::cpu
