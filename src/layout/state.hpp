#pragma once

#include <cstdint>

#include "layout/cell_grid.hpp"
#include "layout/list_policy.hpp"

namespace nbtwin {

inline constexpr std::int32_t nobody = 0x7FFFFFFF;

/// Why a step was void.
enum class Flaw : std::int32_t {
  position,
  charge,      ///< One from device memory is past the system's limit.
  atom_value,  ///< A potential, field or energy is out of range.
  unlisted,    ///< Extras met clusters without a list.
  outgrown,    ///< Atoms without a box have left the one that a captured graph has for them.
};

/// What has gone wrong since the host last looked.
struct Faults {
  std::int32_t bad_position = nobody;  ///< The first atom with one, or with another `flaw`.
  Flaw flaw = Flaw::position;
  std::int32_t first_bad_force = nobody;  ///< Not finite, or out of exact mode's range.
  std::int32_t last_bad_force = no_atom;
  std::int32_t grid_overflow = 0;
  std::int32_t tally_overflow = 0;
  std::int32_t inexact_step = 0;  ///< An exact step ran with unlisted clusters.
  bool operator==(const Faults&) const = default;
};

/// What the stages carry from step to step, beside the arrays.
struct State {
  // Gathered by `load`, cleared when the step ends.
  Movement since_search{}, since_prune{};
  std::int32_t bad_position = nobody;

  // Decided by `load`.
  Renewal renewal = Renewal::none;
  std::int32_t step_is_void = 0;

  // Made by `sort`.
  CellGrid grid{1, 1, 1};
  std::int32_t cluster_count = 0;
  float density = 1;  ///< Of atoms, around a typical atom.

  // Made by `list`: the chunks that the lists need, which may be more than there are.
  std::uint64_t list_chunks = 0;

  ListOrigin outer{}, inner{};
  std::int64_t steps = 0, searches = 0, prunes = 0;
};

NBTWIN_INLINE bool list_is_good(const State& state, const ListPolicy& policy, const Frame& frame,
                                bool outer) {
  const ListOrigin origin = outer ? state.outer : state.inner;
  const Movement moved = outer ? state.since_search : state.since_prune;
  return still_good(origin, moved, outer ? policy.outer : policy.inner, policy.cutoff,
                    state.density, frame);
}

NBTWIN_INLINE Renewal renewal_for(bool step_is_void, bool outer_is_good, bool inner_is_good) {
  if (step_is_void) return Renewal::none;
  if (!outer_is_good) return Renewal::search;
  return inner_is_good ? Renewal::none : Renewal::prune;
}

NBTWIN_INLINE void end_step(State& state, const Frame& frame) {
  if (state.renewal == Renewal::search) {
    state.outer = {frame.lattice.inverse, frame.outer_radius, 0};
    ++state.searches;
  }
  if (state.renewal != Renewal::none) {
    state.inner = {frame.lattice.inverse, frame.inner_radius, 0};
    ++state.prunes;
  }
  state.outer.age = clamped(state.outer.age + frame.aging, 1, +oldest_age);
  state.inner.age = clamped(state.inner.age + frame.aging, 1, +oldest_age);
  ++state.steps;
  state.since_search = state.since_prune = Movement{};
  state.bad_position = nobody;
}

}  // namespace nbtwin
