// The rest of the `reduce` stage: what goes to the caller beside forces, energies and the virial.
#pragma once

#include "backend/tasks/task.hpp"

namespace nbtwin {

/// An item is a slot. It comes before the forces are delivered.
struct DeliverAtoms : Task {
  static constexpr bool takes_from_slots = true;
  double charge_scale;  ///< Takes the potential and the field to the caller's units.

  template <class Sums>
  NBTWIN_TASK void operator()(const TaskContext& c, int slot, Sums& /*sums*/) const {
    if (slot >= c.w.state->cluster_count * cluster_size) return;
    const std::int32_t atom = c.w.anchor[slot].atom;
    // A flaw that the step already has is the cause of all that is out of range.
    const bool was_void = c.is_void() && c.w.faults->flaw != Flaw::atom_value;
    bool is_good = true;
    const auto checked = [&](double value, bool is_needed) {
      if (fabs(value) < largest_exact_force) return was_void ? NAN : value;
      is_good = is_good && !is_needed;
      return double{NAN};
    };
    if (c.request.atom_values) deliver_values(c, slot, atom, checked);
    if (c.request.atom_virials) deliver_virial(c, slot, atom, checked);
    if (!is_good && !was_void) report(c.w, Flaw::atom_value, atom);
  }

 private:
  template <class Checked>
  NBTWIN_TASK void deliver_values(const TaskContext& c, int slot, std::int32_t atom,
                                  const Checked& checked) const {
    const Outputs& out = c.step.outputs;
    const Double3 field = c.w.sums.take_vector(field_plane, slot);
    const double sum = c.w.sums.take(field_plane, 3, slot);
    const double rest = c.w.sums.take(force_plane, 3, slot);
    if (atom == no_atom) return;
    // An atom without charge may sit on a charge, unless its potential or field is asked for.
    const double q = c.w.topology.charge[atom];
    const double potential = checked(sum, out.potentials.data != nullptr || q != 0);
    const auto along = [&](int axis) { return checked(field[axis], out.fields.data != nullptr); };
    write_value(out.potentials, atom, charge_scale * potential);
    write_force(
        out.fields, atom,
        c.step.geometry.turn.to_caller(charge_scale * Double3{along(0), along(1), along(2)}));
    write_value(out.atom_energies, atom,
                checked(rest, true) + (q != 0 ? q * potential / 2 : 0) + c.step.tail_per_atom);
  }

  template <class Checked>
  NBTWIN_TASK static void deliver_virial(const TaskContext& c, int slot, std::int32_t atom,
                                         const Checked& checked) {
    const auto take = [&](int k) {
      const double sum = c.w.sums.take(diagonal_plane + k / SlotSums::plane_width,
                                       k % SlotSums::plane_width, slot);
      return atom != no_atom ? checked(sum, true) : 0;
    };
    const Symmetric<double> r_times_f = c.step.geometry.turn.to_caller(
        Symmetric<double>{take(0), take(1), take(2), take(3), take(4), take(5)});
    if (atom == no_atom) return;
    for (int a = 0, k = 0; a < 3; ++a) {
      for (int b = a; b < 3; ++b, ++k) {
        const double virial = -0.5 * (r_times_f[k] + (a == b ? c.step.tail_r_times_f_per_atom : 0));
        write_value(c.step.outputs.atom_virials, 9 * std::size_t{1} * atom + 3L * a + b, virial);
        write_value(c.step.outputs.atom_virials, 9 * std::size_t{1} * atom + 3L * b + a, virial);
      }
    }
  }
};

/// Item 0 is the derivative by lambda, and each further one another state. It comes after the
/// totals.
struct DeliverStates : Task {
  template <class Sums>
  NBTWIN_TASK void operator()(const TaskContext& c, int item, Sums& /*sums*/) const {
    const Outputs& out = c.step.outputs;
    const Lambdas slope = c.w.notes->slope;
    if (item == 0) {
      const Lambdas rest{c.w.wide.take(wide_coulomb_dv), c.w.wide.take(wide_lj_dv)};
      if (out.dv_dlambda != nullptr)
        *out.dv_dlambda = {slope.coulomb + rest.coulomb, slope.lj + rest.lj};
      return;
    }
    const Lambdas other = c.w.topology.other_states[item - 1];
    out.other_energies[item - 1] = c.w.wide.take(wide_other_states + item - 1) +
                                   slope.coulomb * (other.coulomb - c.step.lambdas.coulomb) +
                                   slope.lj * (other.lj - c.step.lambdas.lj);
  }
};

/// An item is a pair of groups.
struct DeliverGroups : Task {
  template <class Sums>
  NBTWIN_TASK void operator()(const TaskContext& c, int item, Sums& /*sums*/) const {
    const GroupTallies& tallies = c.w.group_tallies;
    const int g = item / tallies.groups;
    const int h = item % tallies.groups;
    if (h < g) return;
    double sum[GroupTallies::terms]{};
    for (int copy = 0; copy < tallies.copies; ++copy) {
      double* terms = tallies.at(copy, g, h, false);
      for (int k = 0; k < GroupTallies::terms; ++k) sum[k] += terms[k];
      for (int k = 0; k < GroupTallies::terms; ++k) terms[k] = 0;
    }
    for (double& term : sum) {
      if (c.is_void()) {
        term = NAN;
      } else if (!c.tally_rounding.holds(term)) {
        announce(c.w.faults->tally_overflow, 1);
      }
    }
    GroupEnergies* out = c.step.outputs.group_energies;
    out[item] = out[h * tallies.groups + g] = {sum[1], sum[3], sum[0], sum[2]};
  }
};

}  // namespace nbtwin
