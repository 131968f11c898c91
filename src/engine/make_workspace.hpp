#pragma once

#include <vector>

#include "engine/plan.hpp"

namespace nbtwin {

/// Lays out a plan's arrays, in the state before the first step. `Arena` owns them and offers
/// `zeros<T>(count)`, `copy_of(vector)` and `constant(vector)`, which need not copy. List storage
/// is left empty.
template <class Arena>
Workspace make_workspace(const Plan& plan, Arena& arena) {
  const Topology& t = *plan.topology;
  const int atoms = t.atom_count();
  const SortLimits limits = SortLimits::of(greater(atoms, 1));
  const auto slots = static_cast<std::size_t>(limits.slots) + 1;
  const std::size_t clusters = slots / cluster_size;

  Workspace w{};
  w.topology = {atoms,
                t.type_count,
                static_cast<std::int32_t>(t.excluded.size()),
                static_cast<std::int32_t>(t.scaled.size()),
                t.charge_limit > 0 ? arena.copy_of(t.charge) : arena.constant(t.charge),
                arena.constant(t.type),
                arena.constant(t.weight),
                arena.constant(t.lj_table),
                arena.constant(t.partner_start),
                arena.constant(t.partner),
                arena.constant(t.excluded),
                arena.constant(t.scaled),
                arena.constant(t.scaled_term)};
  w.topology.second_side = t.second_side;
  w.slot_capacity = limits.slots;

  // Until the first sort the atoms are in the caller's order, so that `load` can check them.
  State state;
  state.cluster_count = divide_up(atoms, cluster_size);
  state.grid_gain = t.grid_gain;
  w.state = arena.copy_of(std::vector{state});
  if (t.charge_limit > 0 && w.state != nullptr) w.grid_gain = &w.state->grid_gain;
  std::vector<Anchor> anchors(slots, Anchor{{0, 0, 0}, no_atom});
  for (int atom = 0; atom < atoms; ++atom) anchors[atom].atom = atom;
  w.anchor = arena.copy_of(anchors);
  w.xq = arena.copy_of(std::vector(slots, Float4{-far_away, -far_away, -far_away, 0}));

  w.faults = arena.copy_of(std::vector{Faults{}});
  w.shifts = arena.template zeros<Float4>(image_mask + 1);
  w.type = arena.template zeros<std::int32_t>(slots);
  w.weight = arena.template zeros<std::uint32_t>(slots);
  w.prune_anchor = arena.template zeros<Float4>(slots);
  if (plan.settings.exact) {
    w.exact_force = arena.template zeros<std::int64_t>(exact_force_arrays * (slots - 1));
  } else {
    w.force = arena.template zeros<Float4>(slots);
  }
  w.slot_of = arena.template zeros<std::int32_t>(atoms);
  std::vector<std::int32_t> column_start(limits.columns + 1);
  column_start[1] = state.cluster_count * cluster_size;
  w.column_start = arena.copy_of(column_start);
  w.cell_start = arena.template zeros<std::int32_t>(limits.cells);
  w.slice_count = {arena.template zeros<std::int32_t>(SliceTable::size)};
  w.slice_start = {arena.template zeros<std::int32_t>(SliceTable::size)};
  w.bounds = arena.template zeros<Bounds>(clusters);
  w.outer = arena.template zeros<ListHeader>(clusters);
  w.inner = arena.template zeros<ListHeader>(clusters);
  w.storage = arena.template zeros<ListStorage>(1);
  w.tally = arena.template zeros<double>(tally_copies * tally_pitch);
  return w;
}

template <class Arena>
MeshView make_mesh(const Plan& plan, Arena& arena) {
  MeshView mesh = plan.mesh.view;
  if (!plan.has_mesh()) return mesh;
  for (std::size_t axis = 0; axis < 3; ++axis) {
    const MeshPlan::Axis& tables = plan.mesh.axes[axis];
    mesh.line[axis].twiddle = arena.constant(tables.twiddle);
    mesh.line[axis].position = arena.constant(tables.position);
    mesh.deconvolution[axis] = arena.constant(tables.deconvolution);
  }
  mesh.charge = arena.template zeros<std::int32_t>(mesh.points());
  mesh.spectrum = arena.template zeros<Complex<float>>(mesh.waves());
  mesh.potential = arena.template zeros<float>(mesh.points());
  return mesh;
}

}  // namespace nbtwin
