// The dispersion correction: the mean-field share of what the cut-off and the modifier remove.
#pragma once

#include <cstdint>
#include <vector>

#include "layout/step_constants.hpp"
#include "plan/type_pairs.hpp"

namespace nbtwin {

/// For so many atoms, whose pairs have this mean tail.
[[nodiscard]] DispersionTail dispersion_tail(const Tail& mean, double atoms,
                                             DispersionCorrection kind);

/// GROMACS's `DispCorr`, for a validated system whose atoms have these `types`. All zeros without a
/// correction.
[[nodiscard]] DispersionTail dispersion_tail(const System& system,
                                             const std::vector<std::int32_t>& types,
                                             const TypePairs& pairs);

}  // namespace nbtwin
