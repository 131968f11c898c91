// Runs the systems of a batch on a card, from a table.
#pragma once

#include "backend/batch_executor.hpp"

namespace nbtwin::cuda {

/// For the executors of one call of `make_executors`.
[[nodiscard]] std::unique_ptr<BatchExecutor> join_executors(std::span<const BatchMember> members);

}  // namespace nbtwin::cuda
