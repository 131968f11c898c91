// The reference's perturbed pairs and soft cores.
#pragma once

#include <vector>

#include "reference/continuation.hpp"
#include "reference/sums.hpp"

namespace nbtwin::reference {

/// Adds every pair with a perturbed atom, excluded or not, those atoms' self terms, and the
/// perturbed 1-4 pairs.
void add_perturbed_pairs(const Model& model, const std::vector<Vector>& x, const Lattice& lattice,
                         const Continuation& continued, Sums& sums);

}  // namespace nbtwin::reference
