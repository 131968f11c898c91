// What a workspace remembers between steps, and what has gone wrong in them.
#pragma once

#include <cstdint>

#include "layout/cell_grid.hpp"
#include "layout/list_policy.hpp"

namespace nbtwin {

inline constexpr std::int32_t nobody = 0x7FFFFFFF;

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

/// How the present lists were made.
struct ListRecord {
  ListOrigin outer{}, inner{};
  Int3 sorted_slices{};  ///< This and the next are of the geometry at the last search.
  std::int32_t sorted_as_wide = 0;
};

/// What the stages carry from step to step, beside the arrays.
struct State : ListRecord {
  // Gathered by `load`, cleared when the step ends.
  Motion motion{};
  std::int32_t bad_position = nobody;

  // Decided by `load`.
  Renewal renewal = Renewal::none;
  std::int32_t step_is_void = 0;

  // Made by `sort`.
  CellGrid grid{1, 1, 1};
  std::int32_t cluster_count = 0;
  float density = 1;  ///< Of atoms, around a typical atom.
  Double3 origin{};   ///< In fractions of a wide box; see resolution.hpp.

  // Made by `list`: the chunks that the lists need, which may be more than there are.
  std::uint64_t list_chunks = 0;
  Images images;
  std::uint64_t weighted_entries =
      0;  ///< Each atom's weight times its cluster's entries within the Coulomb radius.

  /// A power of two by which the charges have room to grow. The mesh counts them finer by as much.
  float grid_gain = 1;
  std::int32_t bad_charge = nobody;  ///< The first atom for which `set_charges` had one.
  std::int32_t generation = 0;       ///< Of the newest `TopologyView`.

  Triangular<float> last_inverse_box{};
  float weighted_density = 1;  ///< A `listed_density`, from `weighted_entries`.
  std::int64_t steps = 0, searches = 0, prunes = 0;
};

NBTWIN_INLINE EscapeRule escape_rule(const ListRecord& state, const Geometry& geometry,
                                     int most_escaped) {
  constexpr EscapeRule none{INFINITY, INFINITY, 0};
  // The task finds an atom's neighbours in the sort's cells, and at the nearest image alone.
  if (most_escaped == 0 || geometry.has_other_images || !geometry.images.are_neighbours() ||
      state.sorted_slices != geometry.slices ||
      (state.sorted_as_wide != 0) != geometry.resolution.box_is_wide)
    return none;
  const float width = 1 / greater(geometry.inverse_width.x,
                                  greater(geometry.inverse_width.y, geometry.inverse_width.z));
  const float farthest = lesser(geometry.cutoff, 0.48F * (width - geometry.cutoff));
  const float outer = room_in(state.outer, geometry);
  const float inner = room_in(state.inner, geometry);
  if (!(outer > 0 && outer < 2 * farthest)) return none;
  return {outer, inner > 0 ? inner : INFINITY, farthest};
}

NBTWIN_INLINE ListLimits list_limits(const State& state, const ListPolicy& policy,
                                     const Geometry& geometry, bool outer) {
  if (state.images != geometry.images) return {};
  const ListOrigin origin = outer ? state.outer : state.inner;
  const Allowance& allowance = outer ? policy.outer : policy.inner;
  const float room = room_in(origin, geometry);
  const EscapeRule rule = escape_rule(state, geometry, policy.most_escaped);
  if (rule.outer_room < INFINITY)
    return {room, 0, policy.most_escaped, outer ? rule.farthest : INFINITY};
  const float cutoff = geometry.cutoff;
  const float density = state.weighted_density * cutoff * cutoff * cutoff;
  return {room, allowance.spread_at(origin.age, density) * lesser(room, allowance.buffer), 0, 0};
}

NBTWIN_INLINE bool list_is_good(const State& state, const ListLimits& limits,
                                const Geometry& geometry, bool outer, int scale = 1) {
  return limits.allow(outer ? state.motion.since_search : state.motion.since_prune,
                      state.motion.has_jump != 0, geometry.cutoff, scale);
}

NBTWIN_INLINE ShiftedPositions shifted(const Positions& positions, const State& state,
                                       const Geometry& geometry) {
  return {positions, geometry.turn,
          geometry.resolution.box_is_wide ? geometry.offset + geometry.box.apply(state.origin)
                                          : geometry.offset};
}

NBTWIN_INLINE Renewal renewal_for(bool step_is_void, bool outer_is_good, bool inner_is_good) {
  if (step_is_void) return Renewal::none;
  if (!outer_is_good) return Renewal::search;
  return inner_is_good ? Renewal::none : Renewal::prune;
}

NBTWIN_INLINE void end_step(State& state, const Geometry& geometry, int atoms) {
  if (state.renewal == Renewal::search) {
    // What the search found wrong, the next step must find again.
    state.outer = {geometry.lattice.inverse, state.step_is_void != 0 ? 0 : geometry.outer_radius, 0,
                   geometry.shortfall};
    state.sorted_slices = geometry.slices;
    state.sorted_as_wide = geometry.resolution.box_is_wide ? 1 : 0;
    const float entries = static_cast<float>(state.weighted_entries) /
                          (mean_weight * static_cast<float>(greater(atoms, 1)));
    state.weighted_density =
        listed_density(greater(entries, 1.0F), geometry.outer_radius - geometry.shortfall);
    ++state.searches;
  }
  if (state.renewal != Renewal::none) {
    state.inner = {geometry.lattice.inverse, geometry.inner_radius, 0, geometry.shortfall};
    ++state.prunes;
  }
  state.outer.age = clamped(state.outer.age + geometry.aging, 1, +oldest_age);
  state.inner.age = clamped(state.inner.age + geometry.aging, 1, +oldest_age);
  ++state.steps;
  // A void step renews nothing, so a jump in it counts for the next one.
  state.motion = {{}, {}, state.step_is_void != 0 ? state.motion.has_jump : 0};
  state.last_inverse_box = geometry.lattice.inverse;
  state.bad_position = nobody;
}

}  // namespace nbtwin
