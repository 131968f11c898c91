// The reference's reciprocal, background and dipole terms.
#pragma once

#include <vector>

#include "reference/sums.hpp"

namespace nbtwin::reference {

/// Adds the two reciprocal terms: the Ewald sums, the background of a net charge, and the dipole.
void add_long_range(const Model& model, const std::vector<Vector>& x, const Box& box, Sums& sums);

}  // namespace nbtwin::reference
