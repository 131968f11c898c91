// The stages of a step, which can be run and compared one at a time.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include "base/vector.hpp"

namespace nbtwin {

/// The stages of one step, in order.
enum class Stage {
  load,        ///< Positions into sorted order; decides whether the lists are still good.
  sort,        ///< Atoms into clusters.
  list,        ///< The outer pair list.
  prune,       ///< The inner pair list.
  pairs,       ///< Forces between listed pairs.
  exclusions,  ///< The screening of excluded pairs, and 1-4 pairs.
  perturbed,   ///< Pairs with a perturbed atom.
  moments,     ///< Terms of the net charge and the dipole.
  spread,      ///< Charges onto the grid.
  fft,
  solve,  ///< Charge waves to potential waves.
  ifft,
  gather,       ///< Forces from the grid.
  corrections,  ///< Virtual sites hand on their forces; the mesh's share of each atom's virial.
  reduce,       ///< Forces and totals to the caller.
};

inline constexpr int stage_count = 15;
inline constexpr std::array<std::string_view, stage_count> stage_names = {
    "load",   "sort", "list",  "prune", "pairs",  "exclusions",  "perturbed", "moments",
    "spread", "fft",  "solve", "ifft",  "gather", "corrections", "reduce"};

[[nodiscard]] constexpr std::string_view name(Stage stage) {
  return stage_names[static_cast<std::size_t>(stage)];
}

/// The stages from `first` to `last`. A backend may fuse those that it is given together.
struct Stages {
  Stage first = Stage::load;
  Stage last = Stage::reduce;

  [[nodiscard]] NBTWIN_INLINE constexpr bool has(Stage stage) const {
    return first <= stage && stage <= last;
  }
  [[nodiscard]] NBTWIN_INLINE constexpr bool has_any(Stage from, Stage to) const {
    return first <= to && from <= last;
  }
  bool operator==(const Stages&) const = default;
};

}  // namespace nbtwin
