// The van der Waals coefficients that the kernels read.
#pragma once

#include <cstdint>
#include <vector>

#include "plan/type_pairs.hpp"

namespace nbtwin {

/// It drops a system's unused types and merges equal ones, so that it is as small as it can be.
struct VdwTable {
  VdwTable(const System& system, TypePairs& pairs);

  std::vector<std::int32_t> number;  ///< For each of the system's types, its type here.
  std::int32_t type_count = 1;
  VdwParameters parameters{};

  // See `TopologyView`.
  std::vector<Coefficients<float>> coefficients;
  std::vector<Float4> pieces;
  std::vector<std::uint32_t> table_partners;

  // For each type.
  std::vector<Radial> strength;  ///< See `Strength`.
  std::vector<float> root;       ///< LJ-PME's source.

  double mean_at_cutoff = 0;  ///< The size of the bare potential there, over all pairs of atoms.
};

}  // namespace nbtwin
