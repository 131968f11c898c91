#pragma once

#include "extras/common.hpp"

// Jobs on the caller's arrays, before the stages of a step.
namespace nbtwin::extras {

/// Where a job adds up many atoms, an item is so many.
inline constexpr int atoms_per_item = 16;

NBTWIN_JOB double read_value(const Charges& from, int atom) {
  return from.precision == Precision::float32 ? static_cast<const float*>(from.data)[atom]
                                              : static_cast<const double*>(from.data)[atom];
}
NBTWIN_JOB void write_value(const AtomValues& to, int atom, double value) {
  if (to.data == nullptr) return;
  if (to.precision == Precision::float32) {
    static_cast<float*>(to.data)[atom] = static_cast<float>(value);
  } else {
    static_cast<double*>(to.data)[atom] = value;
  }
}

/// A limit that was rounded to a float, as the charges were, still holds them.
NBTWIN_INLINE bool is_within_limit(double charge, double limit) {
  return fabs(charge) <= limit * (1 + 1e-6);
}

/// An item is an atom. A bad charge becomes NaN, which `SumMoments` reports.
struct SetCharges {
  Workspace w;
  Charges given;
  double scale, limit;
  std::int32_t* gain_bits_seen;  ///< A flag for each result of `gain_bits`.

  NBTWIN_JOB void operator()(int atom, int /*worker*/) const {
    const double q = read_value(given, atom);
    const float charge = is_within_limit(q, limit) ? static_cast<float>(q * scale) : NAN;
    // NOLINTNEXTLINE(cppcoreguidelines-pro-type-const-cast): each workspace has its own copy
    const_cast<float*>(w.topology.charge)[atom] = charge;
    const std::int32_t slot = w.slot_of[atom];
    if (w.anchor[slot].atom == atom) w.prune_anchor[slot].w = charge;
    raise_flag(gain_bits_seen[is_within_limit(q, limit) ? gain_bits(charge, limit * scale) : 0]);
  }
};

/// Fits the grid's unit to the largest charge that `SetCharges` has seen. It has one item.
struct SetGridGain {
  State* state;
  std::int32_t* gain_bits_seen;

  NBTWIN_JOB void operator()(int /*item*/, int /*worker*/) const {
    int least = most_gain_bits;
    for (int bits = most_gain_bits; bits >= 0; --bits) {
      if (gain_bits_seen[bits] != 0) least = bits;
    }
    for (int bits = 0; bits <= most_gain_bits; ++bits) gain_bits_seen[bits] = 0;
    state->grid_gain = ldexpf(1, least);
  }
};

/// The `Moments` of each state.
struct SumMoments {
  Workspace w;
  AtomStates atoms;
  int states;
  Positions positions;  ///< Empty unless the dipole is needed.
  WideSums sums;

  NBTWIN_JOB void operator()(int item, int worker) const {
    const int end = lesser((item + 1) * atoms_per_item, w.topology.atom_count);
    for (int state = 0; state < states; ++state) {
      Moments m{};
      for (int atom = item * atoms_per_item; atom < end; ++atom) {
        const double q = atoms.charge[state][atom];
        const Double3 x = positions.data != nullptr ? read_position(positions, atom) : Double3{};
        if (!(fabs(q) < INFINITY)) report(w, Flaw::charge, atom);
        m = {m.charge + q, m.squared_charge + q * q, m.dipole + q * x, m.qzz + q * x.z * x.z};
      }
      const double values[]{m.charge, m.squared_charge, m.dipole.x, m.dipole.y, m.dipole.z, m.qzz};
      for (int k = 0; k < Moments::count; ++k)
        sums.add(worker, state * Moments::count + k, values[k]);
    }
  }
};

/// An item is a sum.
struct TakeSums {
  WideSums sums;
  double* values;

  NBTWIN_JOB void operator()(int index, int /*worker*/) const { values[index] = sums.take(index); }
};

/// An item is an atom.
struct CopyPositions {
  Positions from;
  Double3 origin;
  Double3* to;

  NBTWIN_JOB void operator()(int atom, int /*worker*/) const {
    to[atom] = read_position(from, atom) - origin;
  }
};

/// In whole nanometres, the least of each coordinate and of its negative.
struct Extent {
  static constexpr std::int32_t farthest = 1'000'000'000;
  std::int32_t low[3]{farthest, farthest, farthest};
  std::int32_t minus_high[3]{farthest, farthest, farthest};

  /// Leaves out what `load` will refuse.
  NBTWIN_INLINE void include(const Double3& x) {
    for (int axis = 0; axis < 3; ++axis) {
      if (!(fabs(x[axis]) < INFINITY)) continue;
      const auto cell =
          static_cast<std::int32_t>(floor(clamped<double>(x[axis], -farthest, +farthest)));
      low[axis] = lesser(low[axis], cell);
      minus_high[axis] = lesser(minus_high[axis], -cell - 1);
    }
  }
  [[nodiscard]] NBTWIN_INLINE double length(int axis) const {
    return greater(-1.0 * minus_high[axis] - low[axis], 0.0);
  }
};

struct MeasureExtent {
  Positions positions;
  Extent* extent;

  NBTWIN_JOB void operator()(int item, int /*worker*/) const {
    Extent own;
    const int end = lesser((item + 1) * atoms_per_item, static_cast<int>(positions.count));
    for (int atom = item * atoms_per_item; atom < end; ++atom)
      own.include(read_position(positions, atom));
    for (int axis = 0; axis < 3; ++axis) {
      lower_to(extent->low[axis], own.low[axis]);
      lower_to(extent->minus_high[axis], own.minus_high[axis]);
    }
  }
};

/// For a captured step, whose box the host cannot change. It has one item.
struct CheckExtent {
  Workspace w;
  Extent* extent;
  Double3 longest;

  NBTWIN_JOB void operator()(int /*item*/, int /*worker*/) const {
    for (int axis = 0; axis < 3; ++axis) {
      if (extent->length(axis) > longest[axis]) report(w, Flaw::outgrown, 0);
    }
    *extent = {};
  }
};

}  // namespace nbtwin::extras
