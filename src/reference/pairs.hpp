#pragma once

#include <vector>

#include "reference/continuation.hpp"
#include "reference/sums.hpp"

// The pairs that are not perturbed.
namespace nbtwin::reference {

/// Adds every pair of atoms, excluded or not, and the self terms.
void add_all_pairs(const Model& model, const std::vector<Vector>& x, const Lattice& lattice,
                   const Continuation& continued, Sums& sums);

void add_scaled_pairs(const Model& model, const std::vector<Vector>& x, const Lattice& lattice,
                      Sums& sums);

}  // namespace nbtwin::reference
