// The direct Ewald sum of backend/ewald, on the card that holds `scratch`.
#pragma once

#include "backend/ewald/work.hpp"

namespace nbtwin::cuda {

/// As `CudaModule::sum_ewald`.
[[nodiscard]] ewald::Fault sum_ewald(const EwaldSum& sum, void* scratch, Stream given);

}  // namespace nbtwin::cuda
