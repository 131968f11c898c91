#pragma once

#include "extras/list_jobs.hpp"

// Pairs that are taken one at a time: perturbed ones, excluded ones and 1-4 pairs.
namespace nbtwin::extras {

/// A pair in this state. Meanwhile it adds how the other states' energies differ.
template <class Coulomb, class Lj>
NBTWIN_JOB PerturbedTerm in_all_states(const Common& c, int worker, const PairStates& pair,
                                       float r2, const Coulomb& coulomb, const Lj& lj) {
  PerturbedTerm own{};
  for (int other = -1; other < c.other_count; ++other) {
    const StateWeights weights = other < 0 ? c.weights : c.other_weights[other];
    const PerturbedTerm there = perturbed_pair(c.soft_core, weights, pair, r2, coulomb, lj);
    if (other < 0) {
      own = there;
    } else {
      c.totals.add(
          worker, total_count + other,
          (double{there.term.coulomb} - own.term.coulomb) + (double{there.term.lj} - own.term.lj));
    }
  }
  return own;
}

NBTWIN_JOB LjTerm<float> bare_coulomb(float r2) {
  const float inverse = Math::rsqrt(r2);
  return {inverse, inverse};
}

/// Adds `unit` terms with strengths that are linear in lambda.
NBTWIN_JOB void add_linear_coulomb(const Common& c, const PairTerm<float>& unit,
                                   const float (&qq)[state_count], PairTerm<float>& term,
                                   Account& account) {
  term.force += mixed(c.weights.coulomb, qq) * unit.force;
  term.coulomb += mixed(c.weights.coulomb, qq) * unit.coulomb;
  account.coulomb_slope += (qq[1] - qq[0]) * unit.coulomb;
}
NBTWIN_JOB void add_linear_grid(const Common& c, const PairTerm<float>& unit, std::int32_t i,
                                std::int32_t j, PairTerm<float>& term, Account& account) {
  const AtomStates& a = c.atoms;
  const float cc[]{a.root_c6[a.type[0][i]] * a.root_c6[a.type[0][j]],
                   a.root_c6[a.type[1][i]] * a.root_c6[a.type[1][j]]};
  term.force += mixed(c.weights.lj, cc) * unit.force;
  term.lj += mixed(c.weights.lj, cc) * unit.lj;
  account.lj_slope += (cc[1] - cc[0]) * unit.lj;
}

/// The listed pairs with a perturbed atom, which the pair kernel takes for empty. An item is every
/// so-manyth chunk of a cluster's list: one of its `strands`.
struct PerturbedPairs {
  static constexpr bool takes_warp = true;
  Common c;
  /// For each item, the number of the last inner list in which it had no such pair.
  std::int64_t* idle_in;
  int strands;

  /// A GPU waits for the few busy items, and in a large system for the many idle ones.
  static int strands_for(std::size_t atoms) {
    return atoms < 50'000 ? 16 : (atoms < 300'000 ? 8 : 4);
  }

  template <class Warp>
  NBTWIN_JOB void run(int item, int worker) const {
    const int cluster = item / strands;
    const State& state = *c.w.state;
    const bool renewed = state.renewal != Renewal::none;
    const std::int64_t list_number = state.prunes + (renewed ? 1 : 0);
    if (cluster >= state.cluster_count || (!renewed && idle_in[item] == list_number)) return;
    std::uint32_t own = 0;
    for (int place = 0; place < cluster_size; ++place) {
      if (c.atoms.is_perturbed(c.w.anchor[cluster * cluster_size + place].atom)) own |= 1U << place;
    }
    const int idle = Warp::least([&](int lane) {
      return follow(cluster, own, item % strands * chunk_size + lane, worker) ? 0 : 1;
    });
    Warp::once([&] { idle_in[item] = idle != 0 ? list_number : 0; });
  }

  /// One lane's entries. Returns whether some had a perturbed atom.
  [[nodiscard]] NBTWIN_JOB bool follow(int cluster, std::uint32_t own, int first,
                                       int worker) const {
    const Workspace& w = c.w;
    const ListHeader list = w.inner[cluster];
    Account account;
    bool found = false;
    for (int k = first; k < list.end; k += strands * chunk_size) {
      const Entry entry = w.storage->inner[list.entries_at() + k];
      const auto slot = static_cast<int>(slot_of_entry(entry));
      const std::int32_t j = w.anchor[slot].atom;
      std::uint32_t places = c.atoms.is_perturbed(j) ? full_mask : own;
      if (places == 0) continue;
      found = true;
      if (k < list.masked_end) places &= ~w.storage->outer[list.masks_at() + k];
      const Float3 x = w.xq[slot].xyz() + w.shifts[image_of_entry(entry)].xyz();
      for (int place = 0; place < cluster_size; ++place) {
        if ((places >> place & 1U) == 0) continue;
        const int own_slot = cluster * cluster_size + place;
        const Float3 d = w.xq[own_slot].xyz() - x;
        const float r2 = separation2<Math>(d);
        if (!(r2 < c.pair.cutoff2)) continue;
        const PairTerm<float> term = evaluate(w.anchor[own_slot].atom, j, r2, worker, account);
        c.add_force(worker, own_slot, term.force * d);
        c.add_force(worker, slot, -(term.force * d));
        add_to_sums<Math>(term, d, account.sums);
      }
    }
    if (found) account.settle(c, worker, false);
    return found;
  }

  /// What a mesh has counted is taken out at the true distance, and so is a mesh method cut off.
  NBTWIN_JOB PairTerm<float> evaluate(std::int32_t i, std::int32_t j, float r2, int worker,
                                      Account& account) const {
    const AtomStates& a = c.atoms;
    const PairStates pair{
        {a.charge[0][i] * a.charge[0][j], a.charge[1][i] * a.charge[1][j]},
        {c.lj_of(a.type[0][i], a.type[0][j]), c.lj_of(a.type[1][i], a.type[1][j])}};
    const bool ewald = c.exclusion.beta > 0;
    const auto coulomb = [&](float soft2) {
      if (ewald) return bare_coulomb(soft2);
      const PairTerm<float> unit = unit_coulomb<Math>(c.pair, soft2);
      return LjTerm<float>{unit.force * soft2, unit.coulomb};
    };
    const auto lj = [&](const LjCoefficients<float>& coefficients, float soft2) {
      if (!((c.has_lj_grid() ? r2 : soft2) < c.pair.lj.cutoff2)) return LjTerm<float>{0, 0};
      return lj_of_form<Math>(c.lj_form, c.pair.lj, coefficients, distance<Math>(soft2));
    };
    auto [term, coulomb_dv, lj_dv] = in_all_states(c, worker, pair, r2, coulomb, lj);
    account.coulomb_dv += coulomb_dv;
    account.lj_dv += lj_dv;
    if (ewald) {
      using Fit = ScreenedCoulomb<any_degree>;
      add_linear_coulomb(c,
                         {-Fit::screening_force<Math>(c.pair.screening, r2),
                          -Fit::screening_potential<Math>(c.pair.screening, r2), 0},
                         pair.qq, term, account);
    }
    if (c.has_lj_grid()) {
      add_linear_grid(c, grid_correction<Math, any_degree, true>(c.grid, r2, 1.0F), i, j, term,
                      account);
    }
    if (c.group_count > 0)
      c.add_to_groups(worker, a.group[i], a.group[j], false, term.coulomb, term.lj);
    return term;
  }
};

/// An atom with itself and with those that it excludes. An item is an atom, so a pair is met twice.
struct ExcludedPairs {
  Common c;

  NBTWIN_JOB void operator()(int i, int worker) const {
    const TopologyView& t = c.w.topology;
    const AtomStates& a = c.atoms;
    const bool analysed = c.with_atom_values || c.group_count > 0;
    const int slot = c.w.slot_of[i];
    Account account;
    Float3 force{0, 0, 0};
    for (int k = t.partner_start[i] - (analysed ? 1 : 0); k < t.partner_start[i + 1]; ++k) {
      const std::int32_t j = k < t.partner_start[i] ? i : t.partner[k];
      const bool perturbed = a.is_perturbed(i) || a.is_perturbed(j);
      const bool on_grid = c.has_lj_grid() && (perturbed || (t.type[i] != 0 && t.type[j] != 0));
      if (!analysed && !perturbed && !on_grid) continue;
      const Float3 d = nearest_image(c.lattice, c.w.xq[slot].xyz() - c.w.xq[c.w.slot_of[j]].xyz());
      const float r2 = separation2<Math>(d);

      // The engine has the self terms as sums, and the pair kernel's launch has the usual
      // screening.
      Account unused;
      Account& counted = j > i ? account : unused;
      PairTerm<float> term{0, 0, 0};
      PairTerm<float> usual{0, 0, 0};
      PairTerm<float> unit{0, 0, 0};
      if (on_grid) add_linear_grid(c, grid_exclusion<Math>(c.grid, r2), i, j, term, counted);
      if (analysed || perturbed) {
        unit = exclusion<Math>(c.exclusion, r2, 1.0F);
        add_linear_coulomb(c, unit,
                           {a.charge[0][i] * a.charge[0][j], a.charge[1][i] * a.charge[1][j]},
                           perturbed ? term : usual, counted);
      }
      force = force + term.force * d;
      add_to_sums<Math>(term, d, counted.sums);

      if (c.group_count > 0) {
        c.add_to_groups(worker, a.group[i], a.group[j], false, (term.coulomb + usual.coulomb) / 2,
                        term.lj / 2);
      }
      if (c.with_atom_values) {
        const AtomSums::Place row = c.atom_sums.row(worker, slot);
        AtomSums::add(row, atom_potential, t.charge[j] * unit.coulomb);
        AtomSums::add(row, atom_field, (t.charge[j] * unit.force) * d);
        AtomSums::add(row, atom_energy, term.lj / 2);
      }
    }
    if (force.x != 0 || force.y != 0 || force.z != 0) c.add_force(worker, slot, force);
    account.settle(c, worker, false);
  }
};

/// A 1-4 pair in both states.
struct NamedPair {
  std::int32_t i, j;
  PairStates states;   ///< Its `qq` counts only without a `charge_scale`.
  float charge_scale;  ///< See `ScaledPair`.
  bool perturbed, counts_as_short_range;
};

/// An item is a 1-4 pair. The pair kernel's launch computes the forces of all but the first few.
struct NamedPairs {
  Common c;
  const NamedPair* pairs;
  int own_count;

  NBTWIN_JOB void operator()(int item, int worker) const {
    const AtomStates& a = c.atoms;
    NamedPair pair = pairs[item];
    for (int state = 0; state < state_count && pair.charge_scale != 0; ++state) {
      pair.states.qq[state] = pair.charge_scale * a.charge[state][pair.i] * a.charge[state][pair.j];
    }
    const int i = c.w.slot_of[pair.i];
    const int j = c.w.slot_of[pair.j];
    const Float3 d = nearest_image(c.lattice, c.w.xq[i].xyz() - c.w.xq[j].xyz());
    const float r2 = separation2<Math>(d);
    const auto lj = [](const LjCoefficients<float>& coefficients, float soft2) {
      return plain_lj<Math>(coefficients, distance<Math>(soft2));
    };
    const auto [term, coulomb_dv, lj_dv] =
        pair.perturbed
            ? in_all_states(
                  c, worker, pair.states, r2, [](float soft2) { return bare_coulomb(soft2); }, lj)
            : PerturbedTerm{scaled_pair<Math>(r2, pair.states.qq[0], pair.states.lj[0]), 0, 0};

    const bool scaled = !pair.counts_as_short_range;
    if (item < own_count) {
      c.add_force(worker, i, term.force * d);
      c.add_force(worker, j, -(term.force * d));
      Account account{.coulomb_dv = coulomb_dv, .lj_dv = lj_dv};
      add_to_sums<Math>(term, d, account.sums);
      account.settle(c, worker, scaled);
    }
    if (c.group_count > 0) {
      c.add_to_groups(worker, a.group[pair.i], a.group[pair.j], scaled, term.coulomb, term.lj);
    }
    if (!c.with_atom_values) return;
    for (int end = 0; end < 2; ++end) {
      const float source = pair.charge_scale * a.charge[0][end == 0 ? pair.j : pair.i];
      const PairTerm<float> felt = scaled_pair<Math>(r2, source, {0, 0});
      const AtomSums::Place row = c.atom_sums.row(worker, end == 0 ? i : j);
      AtomSums::add(row, atom_potential, felt.coulomb);
      AtomSums::add(row, atom_field, (end == 0 ? felt.force : -felt.force) * d);
      AtomSums::add(row, atom_energy, (term.lj + (pair.charge_scale == 0 ? term.coulomb : 0)) / 2);
    }
  }
};

}  // namespace nbtwin::extras
