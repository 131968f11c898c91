// What the ranks cannot divide among themselves, and what they cannot do at all.
#pragma once

#include "backend/backend.hpp"
#include "base/refusal.hpp"
#include "nbtwin/engine.hpp"

namespace nbtwin::mpi {

// Each names a feature that a `Domain` lacks and a `Gathering` has, or returns null.
[[nodiscard]] const char* undivided_feature(const Settings& settings);
[[nodiscard]] const char* undivided_feature(const Outputs& outputs);
[[nodiscard]] const char* undivided_feature(const Box& box, const Settings& settings);

// Each throws an input error for a feature that both lack.
void refuse_undistributed(const System& system);
void refuse_undistributed(const Outputs& outputs);

/// Throws an input error unless the arrays of the step have so many atoms.
void check_arrays(const Step& step, std::size_t atoms);

/// Under `MPI_THREAD_SINGLE`, makes one thread the default and refuses more.
void fit_threads_to_mpi(Settings& settings);

}  // namespace nbtwin::mpi
