#include "cpu/runtime/context.hpp"

#include <algorithm>

#include "engine/make_workspace.hpp"

namespace nbtwin::cpu {

void Part::make_scratch(const MeshView& mesh, Arena& arena) {
  const std::size_t line = std::max({mesh.size.x, mesh.size.y, mesh.size.z});
  scratch = Block(std::max(scratch_bytes, line * widest_batch * sizeof(Complex<float>)));
  zero_row = arena.zeros<float>(PaddedGrid(mesh).row_pitch);
  spare_row = arena.zeros<float>(PaddedGrid(mesh).row_pitch);
}

Context::Context(std::shared_ptr<const Plan> given, int threads)
    : plan(std::move(given)),
      team(threads),
      w(make_workspace(*plan, arena)),
      mesh{},
      parts(team.size()),
      tabulated(plan->potentials.pair),
      lj_pitch(round_up(w.topology.type_count, lookup_pitch)),
      lj_dispersion(arena.zeros<float>(std::size_t{1} * lj_pitch * w.topology.type_count)),
      lj_repulsion(arena.zeros<float>(std::size_t{1} * lj_pitch * w.topology.type_count)),
      padded(mesh),
      lines(*plan, nullptr, 0, 0),
      contents(w.slot_capacity / cluster_size) {
  const auto types = static_cast<std::size_t>(w.topology.type_count);
  for (std::size_t k = 0; k < types * types; ++k) {
    lj_dispersion[k / types * lj_pitch + k % types] = w.topology.lj_table[k].dispersion;
    lj_repulsion[k / types * lj_pitch + k % types] = w.topology.lj_table[k].repulsion;
  }

  const std::size_t slots = w.slot_capacity + 1;
  for (Part& part : parts) {
    if (plan->settings.exact) {
      part.exact_force = arena.zeros<ExactForce>(slots);
    } else {
      part.force = parts.size() == 1 ? w.force : arena.zeros<Float4>(slots);
    }
    part.touched_blocks.resize(slots / block_slots + 1);
    part.search.partners.resize(slots / cluster_size);
    // Twice an even share, so that a later search seldom has to ask for more.
    const auto reserve = [&](auto& values, std::size_t all) {
      values.reserve(std::min(all, 2 * all / parts.size()) + widest_batch);
    };
    reserve(part.excluded.i, w.topology.excluded_count);
    reserve(part.excluded.j, w.topology.excluded_count);
    reserve(part.scaled.i, w.topology.scaled_count);
    reserve(part.scaled.j, w.topology.scaled_count);
    reserve(part.scaled.term, w.topology.scaled_count);
    reserve(part.search.scaled, w.topology.scaled_count);
  }
  replan(plan);
  reserve_lists(plan->expected_list_chunks * 5 / 4);
}

void Context::replan(std::shared_ptr<const Plan> next) {
  // All is allocated before anything changes, so that a lack of memory leaves the old plan whole.
  Arena arrays;
  const MeshView next_mesh = make_mesh(*next, arrays);
  const PaddedGrid next_padded(next_mesh);
  const std::size_t points = next->has_mesh() ? next_padded.points() : 0;
  std::vector<Part> fresh(parts.size());
  for (Part& part : fresh) {
    part.make_scratch(next_mesh, arrays);
    part.charge = arrays.zeros<std::int32_t>(points);
    part.touched_bands.resize(next->has_mesh() ? next_padded.planes : 0);
  }
  auto* potential = arrays.zeros<float>(points);
  lines = WaveLines(*next, next_mesh.spectrum, 0, next_mesh.size.y);

  for (std::size_t k = 0; k < parts.size(); ++k) {
    parts[k].scratch = std::move(fresh[k].scratch);
    parts[k].zero_row = fresh[k].zero_row;
    parts[k].spare_row = fresh[k].spare_row;
    parts[k].charge = fresh[k].charge;
    parts[k].touched_bands = std::move(fresh[k].touched_bands);
  }
  padded_potential = potential;
  padded = next_padded;
  mesh = next_mesh;
  mesh_arena = std::move(arrays);
  tabulated = TabulatedPair(next->potentials.pair);
  plan = std::move(next);
}

void Context::tabulate_shifts() {
  for (int image = 0; image < image_count; ++image) {
    shifts.rows[image] = w.shifts[image];
    shifts.x[image] = w.shifts[image].x;
    shifts.y[image] = w.shifts[image].y;
    shifts.z[image] = w.shifts[image].z;
  }
}

void Context::reserve_lists(std::uint64_t chunks) {
  ListStorage& storage = *w.storage;
  if (chunks <= storage.capacity) return;
  const std::size_t kept = w.state->list_chunks <= storage.capacity ? w.state->list_chunks : 0;
  const auto grow = [&](Block& block) {
    Block larger = Block::dense((chunks * chunk_size + prefetch_entries) * sizeof(Entry));
    std::copy_n(block.as<Entry>(), kept * chunk_size, larger.as<Entry>());
    block = std::move(larger);
    return block.as<Entry>();
  };
  storage.outer = grow(outer_);
  storage.inner = grow(inner_);
  storage.capacity = chunks;
}

}  // namespace nbtwin::cpu
