// The backend in double precision that the others are compared with.
#pragma once

#include <memory>

#include "backend/backend.hpp"

namespace nbtwin {

/// Double precision, all pairs and a converged Ewald sum, from code that shares no physics with the
/// other backends. It takes validated input in host memory, and its results do not depend on the
/// number of threads. Throws an input error for a system that would take it more than minutes.
[[nodiscard]] std::unique_ptr<Backend> make_reference_backend(const System& system,
                                                              const Settings& settings);

/// For such a backend; see `compute_nearby`.
void continue_from(Backend& reference, const std::vector<Vec3>& positions, const Box& box);

}  // namespace nbtwin
