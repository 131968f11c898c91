#pragma once

#include <cmath>

#include "layout/workspace.hpp"

// The `reduce` stage: sums to the caller's buffers.
namespace nbtwin {

/// Writes a slot's force plus `more`, and clears the slot's sum. Returns false, and writes NaN, if
/// the force is out of range. A void step writes NaN for every atom.
template <bool Exact>
NBTWIN_INLINE bool deliver_force(const Workspace& w, const Forces& to, bool add, int slot,
                                 std::int32_t atom, const Float3& more, bool is_void) {
  using Sum = Vector3<std::conditional_t<Exact, double, float>>;
  Sum force;
  bool good = false;
  if constexpr (Exact) {
    std::int64_t sum[exact_force_arrays];
    NBTWIN_UNROLL
    for (int k = 0; k < exact_force_arrays; ++k) {
      sum[k] = w.exact_force[static_cast<std::size_t>(k) * w.slot_capacity + slot];
    }
    NBTWIN_UNROLL
    for (int k = 0; k < exact_force_arrays; ++k) {
      w.exact_force[static_cast<std::size_t>(k) * w.slot_capacity + slot] = 0;
    }
    good = sum[3] == 0 && within(more, largest_exact_force);
    const Float3 last = good ? more : Float3{0, 0, 0};
    force = {from_fixed(sum[0] + to_fixed(last.x)), from_fixed(sum[1] + to_fixed(last.y)),
             from_fixed(sum[2] + to_fixed(last.z))};
  } else {
    force = w.force[slot].xyz() + more;
    w.force[slot] = {0, 0, 0, 0};
    good = within(force, INFINITY);
  }
  if (atom == no_atom) return true;
  write_force(to, atom, good && !is_void ? force : Sum{NAN, NAN, NAN}, add);
  return good || is_void;
}

/// Adds the terms that need no positions to the tallies, and writes what the caller asked for.
NBTWIN_INLINE void deliver_totals(const Workspace& w, const double* sum, const Frame& frame,
                                  TallyRounding rounding, Energies* energies, Virial* virial) {
  for (int k = 0; k < tally_count; ++k) {
    if (rounding.offset != 0 && !(fabs(sum[k]) < rounding.offset / 3)) w.faults->tally_overflow = 1;
  }
  if (energies != nullptr) {
    energies->lj_short = sum[tally_lj_short];
    energies->lj_14 = sum[tally_lj_14];
    energies->dispersion_correction = frame.dispersion_energy;
    energies->coulomb_short = sum[tally_coulomb_short] + frame.self_energy;
    energies->coulomb_reciprocal = sum[tally_reciprocal] + frame.background_energy;
    energies->coulomb_14 = sum[tally_coulomb_14];
    energies->lj_reciprocal = 0;
  }
  if (virial != nullptr) {
    Virial& v = *virial;
    v[0][0] = frame.uniform_virial - 0.5 * sum[tally_xx];
    v[1][1] = frame.uniform_virial - 0.5 * sum[tally_yy];
    v[2][2] = frame.uniform_virial - 0.5 * sum[tally_zz];
    v[0][1] = v[1][0] = 0.0 - 0.5 * sum[tally_xy];
    v[0][2] = v[2][0] = 0.0 - 0.5 * sum[tally_xz];
    v[1][2] = v[2][1] = 0.0 - 0.5 * sum[tally_yz];
  }
}

}  // namespace nbtwin
