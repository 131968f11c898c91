// A task is the work of a step that needs no kernel of its own: a plain struct, written once for
// both backends, and called as `task(context, item, sums)` for each of its items by some thread.
//
// `sums` is the backend's, and has:
//   add(plane, slot, four numbers)    tally(which, term)    wide(index, term)
//   group(g, h, scaled, coulomb, vdw)
// In exact mode none of them depends on the order of the items. Tasks always use exact mode's
// arithmetic.
#pragma once

#include <atomic>

#include "layout/step_data.hpp"
#include "plan/pair_plan.hpp"

#if defined(__CUDACC__)
#define NBTWIN_TASK __device__ __forceinline__
#else
#define NBTWIN_TASK [[gnu::always_inline]] inline
#endif

namespace nbtwin {

using TaskMath = ScalarMath<true>;

struct TaskContext {
  Workspace w;
  Request request;
  StepData step;
  PairPlan pairs;
  TallyRounding tally_rounding;

  [[nodiscard]] NBTWIN_TASK bool is_void() const { return w.state->step_is_void != 0; }
  /// Not wrapped, along the stages' axes.
  [[nodiscard]] NBTWIN_TASK Double3 position(int atom) const {
    return step.geometry.turn.from_caller(read_position(step.positions, atom));
  }
};

/// How a task uses the sums for each slot. A CPU must know, since each thread has sums of its own.
struct Task {
  static constexpr bool adds_to_slots = false;
  static constexpr bool takes_from_slots = false;
};

/// Where a task adds up many atoms, an item is so many.
inline constexpr int atoms_per_item = 16;

#if defined(__CUDACC__)
NBTWIN_TASK void lower_to(std::int32_t& shared, std::int32_t value) { atomicMin(&shared, value); }
template <class T>
NBTWIN_TASK void announce(T& shared, T value) {
  shared = value;
}
#else
NBTWIN_TASK void lower_to(std::int32_t& shared, std::int32_t value) {
  const std::atomic_ref least(shared);
  for (std::int32_t was = least; value < was && !least.compare_exchange_weak(was, value);) {
  }
}
template <class T>
NBTWIN_TASK void announce(T& shared, T value) {
  const std::atomic_ref all(shared);
  if (all.load(std::memory_order_relaxed) != value) all.store(value, std::memory_order_relaxed);
}
#endif

/// Makes the step void. The host hears of it as of a bad position.
NBTWIN_TASK void report(const Workspace& w, Flaw flaw, std::int32_t atom) {
  announce(w.faults->flaw, flaw);
  announce(w.state->step_is_void, 1);
  lower_to(w.state->bad_position, atom);
}

NBTWIN_INLINE Float4 with_fourth(const Float3& v, float fourth = 0) {
  return {v.x, v.y, v.z, fourth};
}

/// Adds to one atom's r (x) f.
template <class T, class Sums>
NBTWIN_TASK void add_to_atom_virial(Sums& sums, int slot, const Symmetric<T>& v) {
  const auto f = [&](int k) { return static_cast<float>(v[k]); };
  sums.add(diagonal_plane, slot, {f(0), f(1), f(2), f(3)});
  sums.add(across_plane, slot, {f(4), f(5), 0, 0});
}

}  // namespace nbtwin
