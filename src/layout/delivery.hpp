// The `reduce` stage: sums to the caller's buffers.
#pragma once

#include <cmath>

#include "layout/step_data.hpp"

namespace nbtwin {

/// Writes a slot's force plus `more`, and clears the slot's sum. Returns false, and writes NaN, if
/// the force is out of range. A void step writes NaN for every atom.
template <bool Exact>
NBTWIN_INLINE bool deliver_force(const SlotSums& sums, const Turn& turn, const Forces& to, bool add,
                                 int slot, std::int32_t atom, const Float3& more, bool is_void) {
  using Sum = Vector3<std::conditional_t<Exact, double, float>>;
  Sum force;
  bool good = false;
  if constexpr (Exact) {
    const auto word = [&](int k) -> std::int64_t& { return sums.word(force_plane, k, slot); };
    const Vector3<std::int64_t> sum{word(0), word(1), word(2)};
    good = sums.beyond[slot] == 0 && within(more, largest_exact_force);
    word(0) = word(1) = word(2) = 0;
    if (!good) sums.beyond[slot] = 0;
    const Float3 last = good ? more : Float3{0, 0, 0};
    force = {from_fixed(sum.x + to_fixed(last.x)), from_fixed(sum.y + to_fixed(last.y)),
             from_fixed(sum.z + to_fixed(last.z))};
  } else {
    force = sums.fast[force_plane][slot].xyz() + more;
    sums.fast[force_plane][slot] = {0, 0, 0, 0};
    good = within(force, INFINITY);
  }
  if (atom == no_atom) return true;
  if (turn.is_turned) {
    force = turn.to_caller(force.template as<double>()).template as<decltype(force.x)>();
  }
  write_force(to, atom, good && !is_void ? force : Sum{NAN, NAN, NAN}, add);
  return good || is_void;
}

NBTWIN_INLINE void write_virial(const Symmetric<double>& r_times_f, Virial& v) {
  for (int a = 0, k = 0; a < 3; ++a) {
    for (int b = a; b < 3; ++b, ++k) v[a][b] = v[b][a] = 0.0 - 0.5 * r_times_f[k];
  }
}

/// `sum` has a number for each tally.
NBTWIN_INLINE void write_totals(const double* sum, Energies* energies, Virial* virial,
                                const Turn& turn = {}) {
  if (energies != nullptr) {
    Energies terms;  // A copy straight to device memory would go byte by byte.
    memcpy(static_cast<void*>(&terms), sum, sizeof(Energies));
    *energies = terms;
  }
  if (virial == nullptr) return;
  write_virial(turn.to_caller(Symmetric<double>{sum[tally_xx], sum[tally_xy], sum[tally_xz],
                                                sum[tally_yy], sum[tally_yz], sum[tally_zz]}),
               *virial);
}

/// Adds the fixed term to a tally's `sum`. Returns whether that sum had overflowed.
NBTWIN_INLINE bool close_tally(double& sum, double fixed, TallyRounding rounding, bool is_void) {
  const bool overflows = !rounding.holds(sum) && !is_void;
  sum = is_void ? NAN : sum + fixed;
  return overflows;
}

/// Writes what the caller asked for, from the closed tallies.
NBTWIN_INLINE void deliver_totals(const Workspace& w, const double* sum, const Turn& turn,
                                  Energies* energies, Virial* virial) {
  w.notes->slope = {sum[tally_coulomb_slope], sum[tally_lj_slope]};
  write_totals(sum, energies, virial, turn);
}

}  // namespace nbtwin
