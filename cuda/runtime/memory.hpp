// A card's memory, for the buffers of a step.
#pragma once

#include "backend/executor.hpp"
#include "cuda/runtime/current.hpp"

namespace nbtwin::cuda {

[[nodiscard]] std::shared_ptr<DeviceMemory> make_device_memory(const CardContext& card);

}  // namespace nbtwin::cuda
