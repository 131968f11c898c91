// The `extras` stage, and what follows `reduce`.
#include "extras/extras.hpp"

namespace nbtwin::extras {

bool Extras::reads_lists() const {
  return step_.has_pairs() && (c_.has_lj_grid() || topology_.has_perturbed_atoms ||
                               c_.with_atom_values || c_.group_count > 0);
}

void Extras::work_on_pairs() {
  const std::size_t clusters = c_.w.slot_capacity / cluster_size;
  const bool analysed = c_.with_atom_values || c_.group_count > 0;
  if (c_.has_lj_grid() && c_.with_totals) launch(GridPairs<true>{c_}, clusters);
  if (c_.has_lj_grid() && !c_.with_totals) launch(GridPairs<false>{c_}, clusters);
  if (topology_.has_perturbed_atoms) {
    const int strands = PerturbedPairs::strands_for(atoms_);
    launch(PerturbedPairs{c_, idle_in_, strands}, clusters * strands);
  }
  if (c_.with_atom_values)
    launch(AtomPairs{c_, step_.outputs.atom_energies.data != nullptr}, clusters);
  if (c_.group_count > 0) launch(GroupPairs{c_}, clusters);
  if (analysed || c_.has_lj_grid() || topology_.has_perturbed_atoms)
    launch(ExcludedPairs{c_}, atoms_);
  launch(NamedPairs{c_, pairs_, tables_.own_pairs},
         analysed ? tables_.pairs.size() : tables_.own_pairs);
}

MomentFactors Extras::moment_factors() const {
  if (!step_.has_mesh() || !plan_->has_charge_mesh()) return {};
  const CoulombSettings& coulomb = plan_->settings.coulomb;
  const double volume = step_.box.volume();
  const double slab = 2 * elementary::pi / volume;
  const double outside = coulomb.pme.epsilon_surface;
  return {background_factor(*plan_, volume),
          outside == 0 ? 0 : slab * coulomb.epsilon_r / (2 * outside + coulomb.epsilon_r),
          coulomb.pme.slab ? slab : 0, step_.box.vectors[2][2]};
}

void Extras::work() {
  const Outputs& out = step_.outputs;
  if (step_.has_pairs()) work_on_pairs();
  if (step_.has_mesh()) work_on_meshes();

  const MomentTerms terms{moments_, moment_factors(), step_.positions};
  launch(MergeForces{c_, terms, reads_lists()}, c_.w.slot_capacity);
  if (c_.with_atom_values) {
    const double tail = step_.has_pairs() ? topology_.dispersion.energy(step_.box.volume()) : 0;
    launch(FinishAtoms{c_, terms, std::sqrt(topology_.coulomb_constant),
                       tail / static_cast<double>(atoms_), out.potentials.data != nullptr,
                       out.fields.data != nullptr, atom_results_},
           c_.w.slot_capacity);
  }
  if (c_.with_totals) launch(TakeSums{c_.totals, totals_}, total_count_for(c_.group_count > 0));
  stage_has_run_ = true;
}

std::vector<double> Extras::totals() {
  return executor_.read(totals_, c_.with_totals ? total_count_for(c_.group_count > 0) : 0);
}

std::vector<AtomResult> Extras::atom_results() {
  return executor_.read(atom_results_, c_.with_atom_values ? atoms_ : 0);
}

void Extras::spread_sites() {
  const Outputs& out = step_.outputs;
  const SiteForces forces{sites_, direct_forces_, site_shares_};
  const std::vector<int>& start = tables_.sites.level_start;
  for (std::size_t level = start.size() - 1; level > 0; --level) {
    launch(SpreadSites{forces, start[level - 1], geometry_of(step_.positions, given_box_),
                       out.virial != nullptr ? site_sums_ : WideSums{}},
           start[level] - start[level - 1]);
  }
  if (out.forces.data != nullptr)
    launch(DeliverSpreadForces{forces, out.forces, out.add_forces}, atoms_);
  if (out.virial != nullptr) launch(TakeSums{site_sums_, site_r_times_f_}, 6);
}

void Extras::deliver_totals() {
  const Outputs& out = step_.outputs;
  const double volume = step_.box.volume();
  DeliverTotals job{.out = out,
                    .totals = stage_has_run_ ? totals_ : nullptr,
                    .site_r_times_f = out.virial != nullptr ? site_r_times_f_ : nullptr,
                    .first_group_total = c_.first_group_total,
                    .group_count = c_.group_count,
                    .with_moments = needs_moments(),
                    .moment_states = moment_states(),
                    .moments = moments_,
                    .factors = moment_factors(),
                    .self_factor = topology_.varies() && step_.has_pairs() ? plan_->self_factor : 0,
                    .background_virial = background_virial(*plan_, volume),
                    .with_dipole_virial = !plan_->settings.coulomb.pme.gromacs_background_virial,
                    .constants = {},
                    .lambdas = topology_.has_perturbed_atoms ? lambdas_ : Lambdas{},
                    .other_states = other_states_,
                    .other_count = c_.other_count};
  if (!topology_.varies()) job.factors.background = 0;
  for (int state = 0; state < state_count && step_.has_pairs(); ++state) {
    const double beta2 = c_.grid.beta * c_.grid.beta;
    job.constants[state].lj_self = beta2 * beta2 * beta2 / 12 * tables_.c6_sum[state];
    if (!topology_.varies()) continue;
    const DispersionTail& tail =
        state == 1 && topology_.has_perturbed_atoms ? tables_.dispersion_b : topology_.dispersion;
    job.constants[state].dispersion_energy = tail.energy(volume);
    job.constants[state].dispersion_virial = tail.virial(volume);
  }
  launch(job, 1 + static_cast<std::size_t>(c_.group_count) * c_.group_count);
}

void Extras::finish() {
  const Outputs& out = step_.outputs;
  if (has_sites()) spread_sites();
  if (c_.with_atom_values) {
    launch(DeliverAtoms{c_.w.state, atom_results_, out.potentials, out.atom_energies, out.fields},
           atoms_);
  }
  if (c_.with_totals) deliver_totals();
}

}  // namespace nbtwin::extras
