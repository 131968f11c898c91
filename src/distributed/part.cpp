#include "distributed/part.hpp"

#include <fmt/ranges.h>

#include <algorithm>

#include "distributed/atom_loops.hpp"
#include "distributed/refusals.hpp"
#include "plan/box.hpp"
#include "plan/list_plan.hpp"

namespace nbtwin::mpi {
namespace {

/// Stands in for the PME grid where a part has none.
constexpr int fine_cells = 1 << 16;

/// Of the excluded and the 1-4 pairs.
double longest_special_pair(const Topology& t, std::span<const Place> places,
                            const Geometry& geometry) {
  float longest2 = 0;
  for (const std::vector<AtomPair>* pairs : {&t.excluded, &t.scaled}) {
    for (const auto [i, j] : *pairs) {
      longest2 = std::max(longest2, norm2(separation(geometry, places[i], places[j])));
    }
  }
  return std::sqrt(longest2);
}

/// Lengths are fractions of the box vector. `order` is 0 without a grid.
Span span_around(const Arc& arc, double gap, double least, double roam, int cells, int order) {
  const double low = static_cast<double>(arc.start) / turn;
  const double length = static_cast<double>(arc.length) / turn;
  const double first = std::floor((low - roam) * cells);
  const double used = std::floor((low + length + roam) * cells) + std::max(order, 1) - first;
  const double wanted =
      std::max({used, std::ceil(std::max(length + gap, least) * cells), 2.0 * order});
  int size = static_cast<int>(std::min<double>(wanted, cells));
  // No FFT runs on a part's grid, but other sizes would have a library plan one.
  while (order > 0 && size < std::min(cells, max_fft_size) && fft_factors(size).empty()) ++size;
  if (size == cells) return {0, cells, cells};
  return {(static_cast<int>(first) + cells) % cells, size, static_cast<int>(used)};
}

}  // namespace

Part::Part(const Surroundings& around, std::shared_ptr<const Topology> topology,
           std::span<const Place> places, std::vector<std::int32_t> ids, double density)
    : ids_(std::move(ids)), positions_(places.size()), forces_(places.size()) {
  // A part keeps the whole's screening and list policy, which are slow to make.
  const auto plan = std::make_shared<Plan>(around.plan);
  PmeSettings& pme = plan->settings.coulomb.pme;
  plan->pairs.pair.vdw = topology->vdw.parameters;
  pme.slab = false;  // These two are the whole's.
  pme.epsilon_surface = 0;
  const bool has_mesh = around.plan.has_mesh() && topology->largest_charge > 0;
  // A special pair acts between nearest images, so its false image across the cut must stay further
  // than its true one while both atoms roam and the box changes.
  const double longest = longest_special_pair(*topology, places, around.geometry);
  const double gap = std::max(around.reach, 1.01 * longest);
  const double least = 2 * std::max(around.reach, 1.2 * (longest + 2 * around.roam));
  const Region region = region_of(places);
  std::array<std::uint32_t, 3> origin{};
  for (int axis = 0; axis < 3; ++axis) {
    const double per_nm = around.geometry.inverse_width[axis];
    int& edge = pme.grid[axis];
    cells_[axis] = has_mesh ? edge : fine_cells;
    spans_[axis] = span_around(region.arcs[axis], gap * per_nm, least * per_nm,
                               (around.roam + around.geometry.rounding) * per_nm, cells_[axis],
                               has_mesh ? pme.order : 0);
    origin[axis] = static_cast<std::uint32_t>(spans_[axis].first * turn / cells_[axis]);
    if (has_mesh) edge = spans_[axis].size;
  }
  origin_ = {origin[0], origin[1], origin[2]};

  plan->mesh = has_mesh ? make_mesh_plan(*topology, pme) : MeshPlan{};
  plan->keeps_origin = has_mesh;
  plan->topology = std::move(topology);
  const auto atoms = static_cast<double>(places.size());
  const double entries = std::min(expected_entries(around.reach, density), atoms);
  plan->expected_list_chunks =
      static_cast<std::uint64_t>((1.05 * atoms / cluster_size + 8) * (entries / chunk_size + 2));
  // The bricks of all ranks are added up as integers.
  plan->mesh.view.to_grid_charge = around.plan.mesh.view.to_grid_charge;
  plan->mesh.view.from_grid_charge = around.plan.mesh.view.from_grid_charge;
  pipeline_ = std::make_unique<Pipeline>(around.processor, plan);
}

Box Part::cut(const Box& box) const {
  Box part = box;
  for (std::size_t axis = 0; axis < 3; ++axis) {
    const double share = static_cast<double>(spans_[axis].size) / cells_[axis];
    for (double& component : part.vectors[axis]) component *= share;
  }
  return part;
}

Step Part::step(bool with_totals) {
  return {{&positions_.data()->x, positions_.size()},
          box_of(box_),
          {.forces = {&forces_.data()->x, forces_.size()},
           .energies = with_totals ? &energies_ : nullptr,
           .virial = with_totals ? &virial_ : nullptr,
           .terms = terms_},
          {},
          &box_};
}

Renewal Part::load(std::span<const Place> places, const Box& box, Terms terms, Totals* totals) {
  terms_ = terms;
  to_positions(places, origin_, matrix_of(box), positions_.data());
  box_ = {.box = matrix_of(cut(box))};
  next_ = Stage::load;
  run_to(Stage::load, totals);
  Executor& executor = pipeline_->executor();
  return executor.read(&executor.workspace().state->renewal);
}

void Part::prune_anyway() {
  Executor& executor = pipeline_->executor();
  Renewal* renewal = &executor.workspace().state->renewal;
  if (executor.read(renewal) == Renewal::none) executor.write(renewal, Renewal::prune);
}

void Part::run_to(Stage last, Totals* totals) {
  try {
    pipeline_->run(step(totals != nullptr), {next_, last});
  } catch (const Error& error) {
    // The pipeline would name the atoms by their places here.
    std::vector<std::int32_t> overlapping;
    for (std::size_t atom = 0; atom < forces_.size() && overlapping.size() < 2; ++atom) {
      if (!within(forces_[atom], INFINITY)) overlapping.push_back(ids_[atom]);
    }
    if (error.kind() != ErrorKind::input || overlapping.empty()) throw;
    Executor& executor = pipeline_->executor();
    if (executor.read(&executor.workspace().state->step_is_void) != 0) throw;
    refuse("the force on atom {} is not finite: interacting atoms overlap",
           fmt::join(overlapping, " and atom "));
  }
  if (last != Stage::reduce) {
    next_ = static_cast<Stage>(static_cast<int>(last) + 1);
  } else if (totals != nullptr) {
    totals->add(energies_, virial_);
  }
}

}  // namespace nbtwin::mpi
