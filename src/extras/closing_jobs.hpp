#pragma once

#include "extras/atom_jobs.hpp"

// Jobs that end the `extras` stage, and those that hand its results over after `reduce`.
namespace nbtwin::extras {

/// The step's moments, for each state, and their factors; zero where the step has no mesh terms.
struct MomentTerms {
  const Moments* moments;
  MomentFactors factors;
  Positions positions;
};

/// Adds the jobs' forces, and those of the dipole terms, to the workspace's. An item is a slot.
struct MergeForces {
  Common c;
  MomentTerms terms;
  bool needs_lists;

  NBTWIN_JOB void operator()(int slot, int /*worker*/) const {
    const Workspace& w = c.w;
    if (slot == 0 && needs_lists && w.state->list_chunks > w.storage->capacity) {
      report(w, Flaw::unlisted, 0);
    }
    if (slot >= c.slot_count()) return;
    ForceSums::Row sum = c.forces.take(slot);
    const std::int32_t atom = w.anchor[slot].atom;
    if (terms.factors.has_dipole() && atom != no_atom) {
      const Double3 x = read_position(terms.positions, atom);
      Double3 force{0, 0, 0};
      for (int state = 0; state < (c.atoms.perturbed != nullptr ? state_count : 1); ++state) {
        const double weight = c.atoms.perturbed != nullptr ? c.weights.coulomb[state] : 1;
        force = force + (weight * c.atoms.charge[state][atom]) *
                            terms.factors.field(terms.moments[state], x);
      }
      const Float3 f = force.as<float>();
      const bool good = within(f, largest_exact_force);
      for (int axis = 0; axis < 3 && good; ++axis) sum.value[axis] += to_fixed(f[axis]);
      if (!good) sum.beyond = 1;
    }
    if (w.force == nullptr) {
      const std::size_t pitch = w.slot_capacity;
      for (int k = 0; k < 3; ++k) w.exact_force[k * pitch + slot] += sum.value[k];
      w.exact_force[3 * pitch + slot] |= sum.beyond;
    } else {
      const Double3 more{from_fixed(sum.value[0]), from_fixed(sum.value[1]),
                         from_fixed(sum.value[2])};
      const Float3 f = w.force[slot].xyz() + more.as<float>();
      w.force[slot] = {sum.beyond != 0 ? NAN : f.x, f.y, f.z, 0};
    }
  }
};

struct AtomResult {
  double value[atom_value_count];
};

/// From the sums to the caller's units. An item is a slot.
struct FinishAtoms {
  Common c;
  MomentTerms terms;
  double charge_scale;
  double even_share;  ///< Of the dispersion correction.
  bool wants_potentials, wants_fields;
  AtomResult* results;

  NBTWIN_JOB void operator()(int slot, int /*worker*/) const {
    if (slot >= c.slot_count()) return;
    const AtomSums::Row sum = c.atom_sums.take(slot);
    const std::int32_t atom = c.w.anchor[slot].atom;
    if (atom == no_atom) return;
    const double q = c.w.topology.charge[atom];
    // An atom without charge may sit on a charge, unless its potential or field is asked for.
    const int needed = 1 << atom_energy | (wants_potentials || q != 0 ? 1 << atom_potential : 0) |
                       (wants_fields ? 7 << atom_field : 0);
    // A flaw that the step already has is the cause.
    if ((sum.beyond & needed) != 0 && !was_void()) report(c.w, Flaw::atom_value, atom);

    const Double3 x = read_position(terms.positions, atom);
    const double potential =
        from_fixed(sum.value[atom_potential]) + terms.factors.potential(*terms.moments, x);
    const Double3 field = terms.factors.field(*terms.moments, x);
    double* value = results[atom].value;
    value[atom_potential] = charge_scale * potential;
    for (int axis = 0; axis < 3; ++axis) {
      value[atom_field + axis] =
          charge_scale * (from_fixed(sum.value[atom_field + axis]) + field[axis]);
    }
    value[atom_energy] = from_fixed(sum.value[atom_energy]) + q * potential / 2 + even_share;
  }

  [[nodiscard]] NBTWIN_JOB bool was_void() const {
    return c.w.state->step_is_void != 0 && c.w.faults->flaw != Flaw::atom_value;
  }
};

/// An item is an atom.
struct DeliverAtoms {
  const State* state;
  const AtomResult* results;
  AtomValues potentials, energies;
  Vectors<void> fields;

  NBTWIN_JOB void operator()(int atom, int /*worker*/) const {
    const auto value = [&](int k) {
      return state->step_is_void != 0 ? NAN : results[atom].value[k];
    };
    write_value(potentials, atom, value(atom_potential));
    write_value(energies, atom, value(atom_energy));
    write_force(fields, atom,
                Double3{value(atom_field), value(atom_field + 1), value(atom_field + 2)});
  }
};

/// What the host knows of one state. Each is 0 where `Frame` has it, or the step leaves it out.
struct StateConstants {
  double lj_self, dispersion_energy, dispersion_virial;
};

/// Adds to the totals that `reduce` has written, and writes the others. Item 0 has the terms; the
/// next ones each have a pair of groups.
struct DeliverTotals {
  Outputs out;
  const double* totals;
  const double* site_r_times_f;
  int first_group_total, group_count;

  bool with_moments;
  int moment_states;
  const Moments* moments;
  MomentFactors factors;
  double self_factor;        ///< Times the squared charge.
  double background_virial;  ///< Over its energy.
  bool with_dipole_virial;
  StateConstants constants[state_count];

  Lambdas lambdas;
  const Lambdas* other_states;
  int other_count;

  NBTWIN_JOB void operator()(int item, int /*worker*/) const {
    if (item == 0) return deliver_terms();
    const int g = (item - 1) / group_count;
    const int h = (item - 1) % group_count;
    const int at =
        first_group_total + (lesser(g, h) * group_count + greater(g, h)) * tally_reciprocal;
    out.group_energies[item - 1] = {total(at + tally_lj_short), total(at + tally_lj_14),
                                    total(at + tally_coulomb_short), total(at + tally_coulomb_14)};
  }

  [[nodiscard]] NBTWIN_JOB double total(int index) const {
    return totals != nullptr ? totals[index] : 0;
  }

  NBTWIN_JOB void deliver_terms() const {
    Energies e{total(tally_lj_short),      total(tally_lj_14),      0,
               total(tally_coulomb_short), total(tally_reciprocal), total(tally_coulomb_14),
               total(total_lj_reciprocal)};
    Lambdas slope{total(total_coulomb_slope), total(total_lj_slope)};
    double r_times_f[6];
    for (int k = 0; k < 6; ++k) {
      r_times_f[k] = total(tally_xx + k) + (site_r_times_f != nullptr ? site_r_times_f[k] : 0);
    }
    double uniform_virial = 0;
    for (int state = 0; state < state_count; ++state) {
      const double sign = state == 0 ? -1 : 1;
      const StateConstants& known = constants[state];
      const double lj_weight = 1 - state + sign * lambdas.lj;
      e.lj_short += lj_weight * known.lj_self;
      e.dispersion_correction += lj_weight * known.dispersion_energy;
      uniform_virial += lj_weight * known.dispersion_virial;
      slope.lj += sign * (known.lj_self + known.dispersion_energy);
      if (!with_moments) continue;

      const Moments m = moments[lesser(state, moment_states - 1)];
      const double weight = 1 - state + sign * lambdas.coulomb;
      const double self = self_factor * m.squared_charge;
      const double background = factors.background_energy(m);
      const double reciprocal = background + factors.surface_energy(m) + factors.slab_energy(m);
      e.coulomb_short += weight * self;
      e.coulomb_reciprocal += weight * reciprocal;
      if (moment_states > 1) slope.coulomb += sign * (self + reciprocal);
      uniform_virial += weight * background * background_virial;
      if (!with_dipole_virial) continue;
      for_each_tally(factors.dipole_r_times_f(m), [&](Tally which, double term) {
        r_times_f[which - tally_xx] += weight * term;
      });
    }

    if (out.energies != nullptr) {
      const Energies was = *out.energies;
      *out.energies = {was.lj_short + e.lj_short,
                       was.lj_14 + e.lj_14,
                       was.dispersion_correction + e.dispersion_correction,
                       was.coulomb_short + e.coulomb_short,
                       was.coulomb_reciprocal + e.coulomb_reciprocal,
                       was.coulomb_14 + e.coulomb_14,
                       e.lj_reciprocal};
    }
    for (int a = 0, k = 0; a < 3 && out.virial != nullptr; ++a) {
      for (int b = a; b < 3; ++b, ++k) {
        Virial& v = *out.virial;
        v[b][a] = v[a][b] += (a == b ? uniform_virial : 0) - 0.5 * r_times_f[k];
      }
    }
    if (out.dv_dlambda != nullptr) {
      *out.dv_dlambda = {slope.coulomb + total(total_coulomb_dv), slope.lj + total(total_lj_dv)};
    }
    for (int other = 0; other < other_count && out.other_energies != nullptr; ++other) {
      out.other_energies[other] = total(total_count + other) +
                                  slope.coulomb * (other_states[other].coulomb - lambdas.coulomb) +
                                  slope.lj * (other_states[other].lj - lambdas.lj);
    }
  }
};

}  // namespace nbtwin::extras
