// The small kernels that go around a `Program`: they write its rows, and read its extents.
#pragma once

#include "cuda/runtime/launch.hpp"

namespace nbtwin::cuda {

struct Preparation {
  SystemRow* rows;
  int count;
  const StepState* states;
  StepBuffers buffers;
  Boxes boxes;          ///< In place of those of the states, unless they are null.
  std::uint64_t stamp;  ///< Stands for all that. A row that already has it is left alone.
};

/// Works out each row's `StepData`.
void launch_preparation(const Preparation& preparation, cudaStream_t stream);
/// Gives one row the host's.
void launch_store(SystemRow* row, const StepData& data, cudaStream_t stream);
/// Moves each system's `Notes::extent` to `extents`.
void launch_extents(const SystemRow* rows, int count, Extent* extents, cudaStream_t stream);

}  // namespace nbtwin::cuda
