// The tests of one card.
#pragma once

#include "backend/cuda_module.hpp"
#include "backend/evidence.hpp"

namespace nbtwin::doctor {

/// Runs one test of `card` in this process, and adds to the card what it learns.
[[nodiscard]] Test run_test(DeviceTest kind, CudaModule& module, Card& card, double soak_seconds);

}  // namespace nbtwin::doctor
