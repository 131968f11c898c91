// The screening force's polynomial, cut into cubic pieces in r^2. Where registers hold a whole row,
// that takes half the multiplications, whatever the degree.
#pragma once

#include "physics/pair.hpp"

namespace nbtwin::cpu {

struct ScreeningTable {
  static constexpr int pieces = 32;
  static constexpr int terms = 4;

  explicit ScreeningTable(const PairParameters& given);

  alignas(64) float coefficient[terms][pieces]{};
  PairParameters pair;
  float to_piece;  ///< r^2 times this rounds to its piece.
};

}  // namespace nbtwin::cpu
