#include "extras/extras.hpp"

#include <algorithm>

#include "nbtwin/error.hpp"

namespace nbtwin::extras {
namespace {

StateWeights weights_of(const Lambdas& lambdas) {
  const auto f = [](double weight) { return static_cast<float>(weight); };
  return {{f(1 - lambdas.coulomb), f(lambdas.coulomb)}, {f(1 - lambdas.lj), f(lambdas.lj)}};
}

SoftCore soft_core_of(const FreeEnergySettings& f) {
  if (f.soft_core_alpha == 0) return {0, 0, 0, 0, 1};
  const auto sixth = [](double x) { return static_cast<float>(x * x * x * x * x * x); };
  const auto alpha = static_cast<float>(f.soft_core_alpha);
  return {f.soft_core_coulomb ? alpha : 0, alpha, sixth(f.soft_core_sigma),
          sixth(f.soft_core_least_sigma), f.soft_core_power};
}

bool has_dipole_terms(const Plan& plan) {
  const PmeSettings& pme = plan.settings.coulomb.pme;
  return plan.has_charge_mesh() && (pme.slab || pme.epsilon_surface != 0);
}

}  // namespace

Extras::Extras(const Plan& plan, Executor& executor)
    : plan_(&plan),
      topology_(*plan.topology),
      tables_(*topology_.tables),
      executor_(executor),
      workshop_(executor.workshop()),
      home_(workshop_.threads() > 0 ? Memory::host : Memory::device),
      atoms_(topology_.atom_count()),
      mirror_(
          home_,
          {static_cast<std::size_t>(topology_.group_count),
           plan.settings.free_energy.other_states.size()},
          [this](std::size_t bytes, Stream stream) { return workshop_.allocate(bytes, stream); },
          [this](void* to, const void* from, std::size_t bytes, Stream stream) {
            workshop_.transfer(to, from, bytes, stream);
          }) {}

bool Extras::takes(const Plan& plan, const Step& step) {
  const Outputs& out = step.outputs;
  return plan.topology->has_extras || step.box == Box{} || step.wants_atom_values() ||
         step.wants_further_totals() || (out.add_forces && out.forces.memory == Memory::host);
}

bool Extras::has_stage(const Plan& plan, const Step& step) {
  const Topology& t = *plan.topology;
  return t.has_perturbed_atoms || t.tables->own_pairs > 0 || plan.potentials.grid.beta > 0 ||
         has_dipole_terms(plan) || step.wants_atom_values() ||
         step.outputs.group_energies != nullptr;
}

void Extras::provide(WideSums& sums, int count) {
  if (sums.data != nullptr) return;
  // Sums of many groups are seldom added to at once.
  const int copies =
      home_ == Memory::host ? workshop_.threads() : (count > 20'000 ? 1 : gpu_copies);
  sums = {nullptr, count, copies};
  provide(sums.data, std::size_t{WideSums::words} * count * copies);
}

template <int N>
void Extras::provide(SlotSums<N>& sums) {
  sums.slots = c_.w.slot_capacity;
  sums.copies = std::max(workshop_.threads(), 1);
  provide(sums.data, static_cast<std::size_t>(sums.slots) * sums.copies * SlotSums<N>::words);
}

void Extras::replan(const Plan& plan) {
  plan_ = &plan;
  c_.pair = plan.potentials.pair;
  c_.lj_form = plan.potentials.variant.lj;
  c_.exclusion = plan.potentials.exclusion;
  c_.grid = plan.potentials.grid;
}

void Extras::set_up(Stream stream) {
  step_.stream = stream;
  if (is_set_up_) return;
  const FreeEnergySettings& free_energy = plan_->settings.free_energy;
  c_.w = executor_.workspace();
  replan(*plan_);
  c_.soft_core = soft_core_of(free_energy);
  for (int state = 0; state < state_count; ++state) {
    const bool own = topology_.has_perturbed_atoms;
    c_.atoms.charge[state] = own ? placed(tables_.charge[state]) : c_.w.topology.charge;
    c_.atoms.type[state] = own ? placed(tables_.type[state]) : c_.w.topology.type;
  }
  c_.atoms.perturbed = placed(tables_.perturbed);
  c_.atoms.root_c6 = placed(tables_.root_c6);
  c_.atoms.group = placed(tables_.group);
  std::vector<StateWeights> others(free_energy.other_states.size());
  std::ranges::transform(free_energy.other_states, others.begin(), weights_of);
  c_.other_weights = placed(others);
  c_.first_group_total = total_count_for(false);
  other_states_ = placed(free_energy.other_states);
  sites_ = tables_.sites.view([&](const auto& array) { return placed(array); });
  if (topology_.charge_limit > 0) provide(gain_bits_seen_, most_gain_bits + 1);
  is_set_up_ = true;
}

int Extras::total_count_for(bool with_groups) const {
  const int groups = with_groups ? topology_.group_count : 0;
  return total_count + static_cast<int>(plan_->settings.free_energy.other_states.size()) +
         groups * groups * tally_reciprocal;
}

void Extras::set_charges(Charges charges, Stream stream) {
  set_up(stream);
  if (charges.memory == home_) {
    workshop_.require_reach(charges.data, "charges");
  } else {
    provide(charges_, atoms_);
    workshop_.transfer(charges_, charges.data, extent_in_bytes(charges), stream);
    charges.data = charges_;
  }
  launch(SetCharges{c_.w, charges, std::sqrt(topology_.coulomb_constant), topology_.charge_limit,
                    gain_bits_seen_},
         atoms_);
  launch(SetGridGain{c_.w.state, gain_bits_seen_}, 1);
}

void Extras::construct_sites(const WritablePositions& positions, const Box& box, Stream stream) {
  set_up(stream);
  workshop_.require_reach(positions.data, "positions");
  construct_sites(positions, box, Workspace{});
}

void Extras::construct_sites(const WritablePositions& positions, const Box& box,
                             const Workspace& faulted) {
  const std::vector<int>& start = tables_.sites.level_start;
  for (std::size_t level = 1; level < start.size(); ++level) {
    launch(ConstructSites{sites_, start[level - 1], geometry_of(readable(positions), box),
                          positions, faulted},
           start[level] - start[level - 1]);
  }
}

void Extras::find_open_space() {
  const bool recording = executor_.is_recording(step_.stream);
  const auto clear = [&] {
    const Extent none;
    workshop_.transfer(extent_, &none, sizeof none, step_.stream);
  };
  if (extent_ == nullptr) {
    provide(extent_, 1);
    clear();
  }
  launch(MeasureExtent{step_.positions, extent_}, divide_up<std::size_t>(atoms_, atoms_per_item));
  if (recording) return launch(CheckExtent{c_.w, extent_, open_space_.room()}, 1);
  Extent extent;
  workshop_.transfer(&extent, extent_, sizeof extent, step_.stream);
  clear();
  open_space_ = {extent, plan_->settings.coulomb.cutoff};
}

bool Extras::needs_moments() const {
  // Only the moments' job finds a bad charge in device memory.
  return topology_.charge_limit > 0 || c_.with_atom_values || has_dipole_terms(*plan_) ||
         (topology_.has_perturbed_atoms && c_.with_totals);
}

void Extras::sum_moments() {
  const int count = moment_states() * Moments::count;
  provide(moment_sums_, count);
  provide(moments_, state_count);
  launch(SumMoments{c_.w, c_.atoms, moment_states(),
                    has_dipole_terms(*plan_) ? step_.positions : Positions(), moment_sums_},
         divide_up<std::size_t>(atoms_, atoms_per_item));
  static_assert(sizeof(Moments) == Moments::count * sizeof(double));
  launch(TakeSums{moment_sums_, reinterpret_cast<double*>(moments_)}, count);
}

/// All memory is provided before `load`, so that a step which gets none leaves no sums behind.
void Extras::begin() {
  const Outputs& out = step_.outputs;
  c_.weights = weights_of(lambdas_);
  c_.with_totals = step_.wants_totals() || step_.wants_further_totals();
  c_.with_atom_values = step_.wants_atom_values();
  c_.other_count = out.other_energies != nullptr ? c_.first_group_total - total_count : 0;
  c_.group_count = out.group_energies != nullptr ? topology_.group_count : 0;
  stage_has_run_ = false;
  if (has_stage(*plan_, step_)) {
    provide(c_.forces);
    provide(c_.totals, total_count_for(true));
    provide(totals_, total_count_for(true));
    const bool analysed = c_.with_atom_values || c_.group_count > 0;
    if (pairs_ == nullptr && (analysed || tables_.own_pairs > 0)) pairs_ = placed(tables_.pairs);
    const std::size_t slots = c_.w.slot_capacity;
    if (topology_.has_perturbed_atoms)
      provide(idle_in_, slots / cluster_size * PerturbedPairs::strands_for(atoms_));
    if (plan_->has_mesh() && (topology_.has_perturbed_atoms || c_.has_lj_grid())) {
      provide(to_spread_, slots + 1);
      provide(to_gather_, slots + 1);
      provide(mesh_tally_, std::size_t{tally_copies} * tally_pitch);
    }
    if (c_.has_lj_grid() && dispersion_waves_ == nullptr)
      dispersion_waves_ = placed(tabulate_dispersion_waves());
  }
  if (c_.with_atom_values) {
    provide(c_.atom_sums);
    provide(atom_results_, atoms_);
  }
  if (has_sites()) {
    provide(direct_forces_, atoms_);
    provide(site_shares_, tables_.sites.anchors.size());
    provide(site_sums_, 6);
    provide(site_r_times_f_, 6);
  }

  given_box_ = step_.box;
  const bool is_open = given_box_ == Box{};
  const auto copy_positions = [&](const Double3& origin) {
    provide(positions_, atoms_ + 1);
    launch(CopyPositions{step_.positions, origin, positions_}, atoms_);
    step_.positions = {&positions_->x, atoms_, home_};
  };
  if (has_sites()) {
    copy_positions({0, 0, 0});
    construct_sites({&positions_->x, atoms_, home_}, given_box_, c_.w);
  }
  if (is_open) {
    find_open_space();
    copy_positions(open_space_.origin);
    step_.box = open_space_.box;
  }
  frame_ = make_frame(*plan_, step_.box, out.terms);
  c_.lattice = frame_.lattice;
  if (needs_moments()) sum_moments();
}

Step Extras::inner_step() const {
  const Outputs& out = step_.outputs;
  Outputs inner{out.forces, out.energies, out.virial, home_, out.add_forces, out.terms};
  if (has_sites()) {
    inner.forces = {&direct_forces_->x, atoms_, home_};
    inner.add_forces = false;
  }
  return {.positions = step_.positions,
          .box = step_.box,
          .outputs = inner,
          .stream = step_.stream,
          .bears_unlisted = is_whole_ && !reads_lists()};
}

void Extras::run(const Step& given, Stages stages, const Lambdas& lambdas) {
  set_up(given.stream);
  if (stages.has(Stage::load)) {
    mirror_.for_each_at_home(given, [&](const char* what, const void* buffer) {
      workshop_.require_reach(buffer, what);
    });
    step_ = mirror_.fetch(given);
    lambdas_ = lambdas;
    is_whole_ = stages == Stages{};
    begin();
  } else {
    step_.outputs = mirror_.fetch(given, false).outputs;
  }

  const auto run_between = [&](Stage first, Stage last) {
    if (!stages.has_any(first, last)) return;
    executor_.run(inner_step(), frame_,
                  {std::max(first, stages.first), std::min(last, stages.last)});
  };
  if (!has_stage(*plan_, step_)) {
    run_between(Stage::load, Stage::reduce);
  } else {
    // A backend that is given `ifft` with `gather` need not write the mesh's potential.
    const Stage last_fused = c_.with_atom_values ? Stage::ifft : Stage::gather;
    run_between(Stage::load, last_fused);
    if (last_fused != Stage::gather) run_between(Stage::gather, Stage::gather);
    if (stages.has(Stage::extras)) work();
    run_between(Stage::reduce, Stage::reduce);
  }

  if (!stages.has(Stage::reduce)) return;
  finish();
  mirror_.deliver(given);
  if (home_ == Memory::device && given.uses(Memory::host))
    workshop_.transfer(nullptr, nullptr, 0, given.stream);
}

}  // namespace nbtwin::extras
