// Opens the CPU twin.
#pragma once

#include <memory>

#include "backend/executor.hpp"

namespace nbtwin::cpu {

/// Throws an input error if this processor lacks `settings.simd`.
[[nodiscard]] std::unique_ptr<Processor> open_processor(const Settings& settings);

}  // namespace nbtwin::cpu
