// The pieces of OpenMM's forces that engines compute, and how several come to share one engine.
#pragma once

#include <cstdint>
#include <utility>

#include "common.hpp"

namespace nbtwin::openmm {

/// Ascending, and each with the lower atom first.
using Exclusions = std::vector<std::pair<std::int32_t, std::int32_t>>;

/// The most van der Waals types in an engine. Its table grows with their square.
inline constexpr int max_types = 4096;

/// The charges of a NonbondedForce, its LJ, or the pair potential of a CustomNonbondedForce.
struct Part {
  bool is_coulomb = false;
  unsigned direct_groups = 0, mesh_groups = 0;  ///< The bit of its force group, or 0 for none.
  bool periodic = false;
  Options options;
  const Exclusions* exclusions = nullptr;  ///< Its force's.
  CoulombSettings coulomb;                 ///< LJPME has its own grid in here.
  LjSettings lj;
  /// The charges and their limit, or else the types and what acts between them.
  System system;
  /// Whether it has only tables that are 0 at the cut-off, so that a shift does not change it.
  bool ends_at_zero = false;
  std::uint64_t version = 0;  ///< Counts the changes.
  /// Counts how often it has begun or ceased to rest, while its force does without an engine.
  std::uint64_t rest_changes = 0;

  [[nodiscard]] bool is_resting() const { return rest_changes % 2 == 1; }
  [[nodiscard]] bool is_present() const {
    return (is_coulomb || system.type_count > 0) && (direct_groups | mesh_groups) != 0 &&
           !is_resting();
  }
  /// Counts a change only if the new potential differs from the old.
  void set_potential(const LjSettings& settings, System potential);
};

/// A Coulomb part comes first.
using Parts = std::vector<const Part*>;

/// Deals the parts into as few sets as can each be one engine's.
[[nodiscard]] std::vector<Parts> share_engines(Parts parts);

/// These two are for one such set.
[[nodiscard]] System combined_system(const Parts& parts);
[[nodiscard]] Settings combined_settings(const Parts& parts);

}  // namespace nbtwin::openmm
