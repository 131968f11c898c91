#include "step/operation_list.hpp"

#include <atomic>
#include <cmath>

namespace nbtwin {
namespace {

std::uint64_t next_serial() {
  static std::atomic<std::uint64_t> last;
  return ++last;
}

class ListBuilder {
 public:
  ListBuilder(const Plan& plan, const Request& request)
      : list{request, {}, next_serial()}, plan_(plan), t_(*plan.topology), request_(request) {}

  template <class Work>
  void add(Stages stages, const Work& work) {
    list.operations.push_back({stages, work});
  }
  template <class SomeTask>
  void add_task(Stage stage, std::int64_t items, const SomeTask& task) {
    if (items > 0) add({stage, stage}, RunTask{task, static_cast<int>(items)});
  }

  void construct_sites() {
    const std::vector<int>& start = t_.sites.level_start;
    for (std::size_t level = 1; level < start.size(); ++level) {
      add_task(Stage::load, start[level] - start[level - 1], ConstructSites{{}, start[level - 1]});
    }
  }

  void prepare_positions(bool with_extent) {
    if (!t_.sites.sites.empty()) {
      add_task(Stage::load, t_.atom_count(), CopyPositions{});
      construct_sites();
    }
    if (with_extent)
      add_task(Stage::load, divide_up(t_.atom_count(), atoms_per_item), MeasureExtent{});
  }

  void pairs(bool on_device) {
    if (const int most = plan_.list_policy.most_escaped; most > 0 && !request_.other_images) {
      const EscapedAtoms task{{}, on_device ? most : 32, on_device ? 512 : 1};
      add_task(Stage::pairs, std::int64_t{task.teams} * task.lanes, task);
    }
    // The pair kernel's launch takes the plain special pairs, but only for forces and totals.
    const bool analyses = request_.analyses();
    const Accumulation first = request_.totals ? Accumulation::totals : Accumulation::forces;
    const Stages alone{Stage::pairs, Stage::pairs};
    add(analyses ? alone : Stages{Stage::pairs, Stage::exclusions},
        ListedPairs{request_.atom_values ? Accumulation::atom_values : first});
    if (request_.atom_virials) add(alone, ListedPairs{Accumulation::atom_virials});
    if (request_.groups) add(alone, ListedPairs{Accumulation::groups});

    const int excluded = analyses ? 0 : t_.excluded_count.plain;
    const int scaled = analyses ? 0 : t_.scaled_count.plain;
    add_task(Stage::exclusions,
             (request_.atom_values ? t_.excluded_count.all : t_.excluded_count.acting) - excluded,
             ExcludedPairs{{}, excluded});
    add_task(Stage::exclusions, t_.scaled_count.all - scaled, ScaledPairs{{}, scaled});
    if (request_.other_images) {
      // One atom of a primitive cell may have a million images.
      const int lanes = on_device && t_.atom_count() < 1024 ? 16 : 1;
      add_task(Stage::exclusions, std::int64_t{lanes} * t_.atom_count(), OtherImages{{}, lanes});
    }
    if (request_.atom_values || request_.groups)
      add_task(Stage::exclusions, t_.atom_count(), SelfTerms{});

    // A GPU is kept waiting by the few long lists of a ligand, and kept busy by many.
    const std::int64_t lists = perturbed_strands * std::ssize(t_.perturbed_atoms);
    const int lanes =
        on_device ? static_cast<int>(std::clamp<std::int64_t>((1 << 20) / (lists + 1), 1, 64)) : 1;
    add_task(Stage::perturbed, lists * lanes, PerturbedPairs{{}, lanes});
  }

  void moments() {
    const bool has_charge_mesh = request_.has_mesh() && plan_.has_charge_mesh();
    const bool has_dipole = has_charge_mesh && (plan_.has_dipole_terms() || request_.is_slab);
    const bool charges_vary = t_.charge_limit > 0;
    const bool for_totals = request_.totals && (has_dipole || charges_vary);
    const bool for_atoms =
        has_dipole || (has_charge_mesh && (request_.atom_values || request_.atom_virials));
    if (!for_totals && !for_atoms) return;
    const std::int64_t states = t_.has_perturbed_atoms() ? state_count : 1;
    add_task(Stage::moments, divide_up(t_.atom_count(), atoms_per_item), SumMoments{});
    add_task(Stage::moments, states * Moments::count, TakeMoments{});
    if (for_totals) add_task(Stage::moments, states, MomentEnergies{{}, charges_vary});
    if (for_atoms)
      add_task(Stage::moments, t_.atom_count(),
               MomentsAtAtoms{{}, !plan_.settings.coulomb.pme.gromacs_background_virial});
  }

  void mesh() {
    add({Stage::spread, Stage::spread}, Spread{});
    add({Stage::fft, Stage::ifft}, Convolve{});
    add({Stage::gather, Stage::gather},
        Gather{request_.atom_values ||
               (request_.totals && (t_.charges_differ || t_.roots_differ))});
    const Stages later{Stage::corrections, Stage::corrections};
    for (int stress = 0; request_.atom_virials && stress < VirialAccumulator::width; ++stress) {
      add(later, Spread{});
      add(later, Convolve{stress});
      add(later, Gather{true, stress});
    }
  }

  void spread_sites() {
    const std::vector<int>& start = t_.sites.level_start;
    for (auto level = std::ssize(start) - 1; level > 0; --level) {
      add_task(Stage::corrections, start[level] - start[level - 1],
               SpreadSites{{}, start[level - 1]});
    }
  }

  void reduce(const Workspace& w) {
    if (request_.atom_values || request_.atom_virials)
      add_task(Stage::reduce, w.slot_capacity, DeliverAtoms{{}, std::sqrt(t_.coulomb_constant)});
    // Before `Reduce`, which tells the host of faults.
    if (request_.groups)
      add_task(Stage::reduce, std::int64_t{t_.group_count} * t_.group_count, DeliverGroups{});
    add({Stage::reduce, Stage::reduce}, Reduce{});
    if (request_.states) add_task(Stage::reduce, 1 + request_.other_count, DeliverStates{});
  }

  OperationList list;

 private:
  const Plan& plan_;
  const Topology& t_;
  Request request_;
};

}  // namespace

Request request_of(const Step& step, const Plan& plan) {
  const Outputs& out = step.outputs;
  const bool states = out.dv_dlambda != nullptr || out.other_energies != nullptr;
  return {.terms = out.terms,
          .totals = step.wants_totals() || step.wants_atom_values() || states,
          .atom_values = step.wants_atom_values(),
          .atom_virials = out.atom_virials.data != nullptr,
          .groups = out.group_energies != nullptr && plan.topology->group_count > 0,
          .states = states,
          .other_count = out.other_energies != nullptr
                             ? static_cast<std::int32_t>(plan.topology->other_states.size())
                             : 0};
}

OperationList step_operations(const Plan& plan, const Workspace& w, const Request& request,
                              bool on_device) {
  ListBuilder step(plan, request);
  step.prepare_positions(request.checks_extent);
  if (request.checks_extent) step.add_task(Stage::load, 1, CheckExtent{});
  step.add({Stage::load, Stage::prune}, Search{});
  if (request.has_pairs()) step.pairs(on_device);
  step.moments();
  if (request.has_mesh() && (plan.has_charge_mesh() || plan.has_dispersion_mesh())) step.mesh();
  step.spread_sites();
  step.reduce(w);

  return step.list;
}

OperationList side_operations(const Plan& plan, Purpose purpose) {
  const Topology& t = *plan.topology;
  ListBuilder call(plan, {.purpose = purpose});
  if (purpose == Purpose::extent) call.prepare_positions(true);
  if (purpose == Purpose::sites) call.construct_sites();
  if (purpose == Purpose::charges) {
    call.add_task(Stage::load, t.atom_count(),
                  SetCharges{{}, std::sqrt(t.coulomb_constant), t.charge_limit});
    call.add_task(Stage::load, 1, CloseCharges{});
  }
  return call.list;
}

}  // namespace nbtwin
