#pragma once

#include "extras/sums.hpp"
#include "physics/dispersion_grid.hpp"
#include "physics/moments.hpp"
#include "physics/soft_core.hpp"

// A job is a plain struct, written once for both backends. It is called either as
// `job(item, worker)` by one thread, or, if it has `takes_warp`, as `job.run<Warp>(item, worker)`
// by the 32 lanes of a warp, which the CPU takes as SIMD batches. Jobs always use exact mode's
// arithmetic.
namespace nbtwin::extras {

using Math = ScalarMath<true>;

/// Each atom in both states. Without a perturbation they are the topology's own arrays, in which
/// a perturbed atom has no charge and no LJ.
struct AtomStates {
  const float* charge[state_count];
  const std::int32_t* type[state_count];
  const std::uint8_t* perturbed;  ///< Null if none is.
  const float* root_c6;           ///< For each type, with LJ-PME.
  const std::uint8_t* group;

  [[nodiscard]] NBTWIN_JOB bool is_perturbed(std::int32_t atom) const {
    return perturbed != nullptr && atom != no_atom && perturbed[atom] != 0;
  }
};

/// What the jobs of the `extras` stage share.
struct Common {
  Workspace w;
  Lattice lattice;
  PairParameters pair;
  int lj_form;
  ExclusionParameters exclusion;
  DispersionGrid grid;
  SoftCore soft_core;
  AtomStates atoms;
  StateWeights weights;
  const StateWeights* other_weights;

  // What the step wants.
  bool with_totals, with_atom_values;
  int other_count;  ///< 0 unless it wants their energies.
  int group_count;  ///< Likewise.

  ForceSums forces;
  AtomSums atom_sums;
  WideSums totals;
  int first_group_total;

  [[nodiscard]] NBTWIN_JOB int slot_count() const { return w.state->cluster_count * cluster_size; }
  [[nodiscard]] NBTWIN_JOB bool has_lj_grid() const { return grid.beta > 0; }
  [[nodiscard]] NBTWIN_JOB LjCoefficients<float> lj_of(std::int32_t a, std::int32_t b) const {
    return w.topology.lj_table[a * w.topology.type_count + b];
  }

  /// `term` is one of the first four of `Tally`.
  [[nodiscard]] NBTWIN_JOB int group_total(int g, int h, int term) const {
    return first_group_total + (lesser(g, h) * group_count + greater(g, h)) * tally_reciprocal +
           term;
  }
  NBTWIN_JOB void add_to_groups(int worker, int g, int h, bool scaled, float coulomb,
                                float lj) const {
    totals.add(worker, group_total(g, h, scaled ? tally_coulomb_14 : tally_coulomb_short), coulomb);
    totals.add(worker, group_total(g, h, scaled ? tally_lj_14 : tally_lj_short), lj);
  }
  NBTWIN_JOB void add_force(int worker, int slot, const Float3& f) const {
    ForceSums::add(forces.row(worker, slot), 0, f);
  }
};

/// A mixture of a number in each state.
NBTWIN_JOB float mixed(const float (&weights)[state_count], const float (&values)[state_count]) {
  return values[0] == values[1] ? values[0] : weights[0] * values[0] + weights[1] * values[1];
}

/// One thread's share of the totals.
struct Account {
  PairSums<float> sums{};
  float coulomb_slope = 0, lj_slope = 0, coulomb_dv = 0, lj_dv = 0;

  NBTWIN_JOB void settle(const Common& c, int worker, bool scaled) const {
    if (!c.with_totals) return;
    for_each_tally(sums, scaled,
                   [&](Tally which, float term) { c.totals.add(worker, which, term); });
    c.totals.add(worker, total_coulomb_slope, coulomb_slope);
    c.totals.add(worker, total_lj_slope, lj_slope);
    c.totals.add(worker, total_coulomb_dv, coulomb_dv);
    c.totals.add(worker, total_lj_dv, lj_dv);
  }
};

}  // namespace nbtwin::extras
