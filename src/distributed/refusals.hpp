#pragma once

#include "base/refusal.hpp"
#include "nbtwin/engine.hpp"

namespace nbtwin::mpi {

// Each throws an input error that names a feature which only a single engine has.
void refuse_undistributed(const Settings& settings);
void refuse_undistributed(const System& system);
void refuse_undistributed(const Outputs& outputs);
/// Returns the box as the stages take it.
[[nodiscard]] Box distributed_box(const Box& box, double cutoff);

/// Under `MPI_THREAD_SINGLE`, makes one thread the default and refuses more.
void fit_threads_to_mpi(Settings& settings);

}  // namespace nbtwin::mpi
