// Tasks on the caller's input: new charges, and the extent of a system along its open axes.
#pragma once

#include "backend/tasks/task.hpp"

namespace nbtwin {

/// An item is an atom. A bad charge is stored as 0, and voids the steps until the next call.
struct SetCharges : Task {
  double scale, limit;

  template <class Sums>
  NBTWIN_TASK void operator()(const TaskContext& c, int atom, Sums& /*sums*/) const {
    const Workspace& w = c.w;
    const double q = read_value(c.step.charges, atom);
    const bool is_good = is_within_limit(q, limit);
    const float charge = is_good ? static_cast<float>(q * scale) : 0;
    if (!is_good) lower_to(w.notes->bad_charge, atom);
    w.topology.charge[atom] = charge;
    const std::int32_t slot = w.slot_of[atom];
    if (w.anchor[slot].atom == atom) w.prune_anchor[slot].w = charge;
    announce(w.notes->gain_bits_seen[gain_bits(charge, limit * scale)], 1);
  }
};

/// Fits the grid's unit to the largest charge that `SetCharges` has seen. It has one item.
struct CloseCharges : Task {
  template <class Sums>
  NBTWIN_TASK void operator()(const TaskContext& c, int /*item*/, Sums& /*sums*/) const {
    Notes& notes = *c.w.notes;
    int least = most_gain_bits;
    for (int bits = most_gain_bits; bits >= 0; --bits) {
      if (notes.gain_bits_seen[bits] != 0) least = bits;
    }
    for (std::int32_t& seen : notes.gain_bits_seen) seen = 0;
    c.w.state->grid_gain = ldexpf(1, least);
    c.w.state->bad_charge = notes.bad_charge;
    notes.bad_charge = nobody;
  }
};

/// An item is `atoms_per_item` atoms.
struct MeasureExtent : Task {
  template <class Sums>
  NBTWIN_TASK void operator()(const TaskContext& c, int item, Sums& /*sums*/) const {
    Extent own;
    const int end = lesser((item + 1) * atoms_per_item, c.w.topology.atom_count);
    for (int atom = item * atoms_per_item; atom < end; ++atom) own.include(c.position(atom));
    for (int axis = 0; axis < 3; ++axis) {
      lower_to(c.w.notes->extent.low[axis], own.low[axis]);
      lower_to(c.w.notes->extent.minus_high[axis], own.minus_high[axis]);
    }
  }
};

/// For a captured step, whose box the host cannot change. It has one item.
struct CheckExtent : Task {
  template <class Sums>
  NBTWIN_TASK void operator()(const TaskContext& c, int /*item*/, Sums& /*sums*/) const {
    for (int axis = 0; axis < 3; ++axis) {
      const double room = c.step.room[axis];
      if (room > 0 && c.w.notes->extent.length(axis) > room) report(c.w, Flaw::spread_out, 0);
    }
    c.w.notes->extent = {};
  }
};

}  // namespace nbtwin
