// The `moments` stage: the terms that depend on the charges only through their sums; see
// physics/moments.hpp. It runs where the host cannot know those sums, or each atom's share is
// wanted.
#pragma once

#include "backend/tasks/task.hpp"

namespace nbtwin {

NBTWIN_TASK int moment_states(const TaskContext& c) {
  return c.w.topology.perturbed_count > 0 ? state_count : 1;
}
NBTWIN_TASK double weight_of_state(const TaskContext& c, int state) {
  if (moment_states(c) == 1) return 1;
  return state == 0 ? 1 - c.step.lambdas.coulomb : c.step.lambdas.coulomb;
}

/// An item is `atoms_per_item` atoms.
struct SumMoments : Task {
  template <class Sums>
  NBTWIN_TASK void operator()(const TaskContext& c, int item, Sums& sums) const {
    if (c.is_void()) return;
    const int end = lesser((item + 1) * atoms_per_item, c.w.topology.atom_count);
    for (int state = 0; state < moment_states(c); ++state) {
      Moments m{};
      for (int atom = item * atoms_per_item; atom < end; ++atom) {
        const AtomStates own = c.w.topology.states_of(atom);
        const double q = state == 0 ? own.charge[0] : own.charge[1];
        const Double3 x = c.step.moment_factors.has_dipole() ? c.position(atom) : Double3{};
        const double z = x[c.step.moment_factors.normal];
        m = {m.charge + q, m.squared_charge + q * q, m.dipole + q * x, m.qzz + q * z * z};
      }
      const double values[]{m.charge, m.squared_charge, m.dipole.x, m.dipole.y, m.dipole.z, m.qzz};
      NBTWIN_UNROLL
      for (int k = 0; k < Moments::count; ++k)
        sums.wide(wide_moments + state * Moments::count + k, values[k]);
    }
  }
};

/// An item is one of a state's moments.
struct TakeMoments : Task {
  template <class Sums>
  NBTWIN_TASK void operator()(const TaskContext& c, int item, Sums& /*sums*/) const {
    static_assert(sizeof(Moments) == Moments::count * sizeof(double));
    reinterpret_cast<double*>(c.w.notes->moments)[item] = c.w.wide.take(wide_moments + item);
  }
};

/// An item is a state.
struct MomentEnergies : Task {
  bool charges_vary;  ///< Or else `FixedTerms` has the self term and the background.

  template <class Sums>
  NBTWIN_TASK void operator()(const TaskContext& c, int state, Sums& sums) const {
    const Moments m = c.w.notes->moments[state];
    const MomentFactors& factors = c.step.moment_factors;
    const double dipole = factors.surface_energy(m) + factors.slab_energy(m);
    sums.tally(tally_coulomb_reciprocal, weight_of_state(c, state) * dipole);
    if (moment_states(c) > 1) sums.tally(tally_coulomb_slope, state == 0 ? -dipole : dipole);
    if (!charges_vary) return;
    if (c.request.has_pairs())
      sums.tally(tally_coulomb_short, c.pairs.self_factor * m.squared_charge);
    const double background = factors.background_energy(m);
    const double diagonal = -2 * c.step.background_virial * background;
    sums.tally(tally_coulomb_reciprocal, background);
    for_each_tally(Symmetric<double>{diagonal, 0, 0, diagonal, 0, diagonal},
                   [&](Tally which, double term) { sums.tally(which, term); });
  }
};

/// Each atom's force, potential, field and virial. An item is an atom.
struct MomentsAtAtoms : Task {
  static constexpr bool adds_to_slots = true;
  bool with_dipole_virial;

  template <class Sums>
  NBTWIN_TASK void operator()(const TaskContext& c, int atom, Sums& sums) const {
    if (c.is_void()) return;
    const MomentFactors& factors = c.step.moment_factors;
    const AtomStates own = c.w.topology.states_of(atom);
    const Double3 x = c.position(atom);
    const int slot = c.w.slot_of[atom];
    for (int state = 0; state < moment_states(c); ++state) {
      const Moments m = c.w.notes->moments[state];
      const double q = weight_of_state(c, state) * (state == 0 ? own.charge[0] : own.charge[1]);
      const Double3 field = factors.field(m, x);
      if (factors.has_dipole()) sums.add(force_plane, slot, with_fourth((q * field).as<float>()));
      if (c.request.atom_values) {
        sums.add(field_plane, slot,
                 with_fourth(field.as<float>(), static_cast<float>(factors.potential(m, x))));
      }
      const Symmetric<double> v =
          with_dipole_virial ? factors.dipole_r_times_f(m, q, x) : Symmetric<double>{};
      if (c.request.totals && factors.has_dipole())
        for_each_tally(v, [&](Tally which, double term) { sums.tally(which, term); });
      if (!c.request.atom_virials) continue;
      const double diagonal = -2 * c.step.background_virial * factors.background * m.charge * q;
      add_to_atom_virial(
          sums, slot,
          Symmetric<double>{v.xx + diagonal, v.xy, v.xz, v.yy + diagonal, v.yz, v.zz + diagonal});
    }
  }
};

}  // namespace nbtwin
