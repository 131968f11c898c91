// Makes the executor on a card.
#pragma once

#include <memory>

#include "backend/executor.hpp"

namespace nbtwin::cuda {

[[nodiscard]] std::unique_ptr<Executor> make_executor(const std::shared_ptr<const Plan>& plan,
                                                      int device);

}  // namespace nbtwin::cuda
