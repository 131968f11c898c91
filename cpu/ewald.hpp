// The direct Ewald sum of backend/ewald, on the CPU's threads.
#pragma once

#include "backend/ewald/work.hpp"

namespace nbtwin::cpu {

[[nodiscard]] ewald::Fault sum_ewald(const EwaldSum& sum, void* scratch);

}  // namespace nbtwin::cpu
