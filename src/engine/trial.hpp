// A short test of a card before an engine trusts it.
#pragma once

#include <string>

#include "backend/executor.hpp"

namespace nbtwin::doctor {

/// Takes one PME step of a small salt on `gpu` and on the twin, and says how they differ; empty if
/// they agree. In exact mode they must agree in every bit. A `grid_edge` with a prime factor above
/// 13 goes through cuFFT.
[[nodiscard]] std::string try_against_twin(Processor& gpu, bool exact, int grid_edge = 24);

}  // namespace nbtwin::doctor
