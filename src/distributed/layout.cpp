#include "distributed/layout.hpp"

#include <utility>

#include "distributed/atom_loops.hpp"

namespace nbtwin::mpi {
namespace {

/// The share of its width by which the box may change before the margins are chosen again.
constexpr double most_strain = 0.02;

/// The halo is an outer list of a kind: it has the same buffer, and expires with the first outer
/// list on any rank. A drift tolerance lets single atoms go further than half of the buffer.
Surroundings surround(Processor& processor, const Plan& plan, const Box& box) {
  const Geometry geometry = make_geometry(plan, box);
  const double cutoff = longest_cutoff(plan.settings);
  const double buffer = std::max(plan.settings.list.outer_buffer, 2.0 * geometry.rounding);
  const double roam =
      std::max(buffer / 2, plan.settings.list.drift_tolerance > 0 ? 0.4 * cutoff : 0);
  return {processor, plan, box, geometry, cutoff + buffer + geometry.rounding, roam};
}

double density_of(std::span<const Place> places, const Surroundings& around) {
  const Region region = region_of(places);
  double volume = around.box.volume();
  for (int axis = 0; axis < 3; ++axis) {
    volume *= std::max(static_cast<double>(region.arcs[axis].length) / turn,
                       around.reach * around.geometry.inverse_width[axis]);
  }
  return std::max(static_cast<double>(places.size()), 1.0) / volume;
}

}  // namespace

Layout::Layout(Group& group, const Selection& selection, const Plan& plan,
               const AtomOwnership& owned, Slab* slab, std::span<const Place> places,
               const Box& box)
    : around_(surround(*selection.processor, plan, box)) {
  const double density = density_of(places, around_);
  group.attempt([&] {
    start_.assign(places.begin(), places.end());
    if (!places.empty()) home.emplace(around_, owned.home, places, owned.ids, density);
  });
  border = std::make_unique<Border>(group, around_, owned, places, density);
  if (slab != nullptr) bricks.emplace(group, *slab, home ? &*home : nullptr);
}

Renewal Layout::load(std::span<const Place> places, const Box& box, Terms terms, Totals* totals) {
  for (int row = 0; row < 3; ++row) {
    for (int axis = 0; axis < 3; ++axis) {
      const double change = std::abs(box.vectors[row][axis] - around_.box.vectors[row][axis]);
      if (change * around_.geometry.inverse_width[row] > most_strain) return Renewal::search;
    }
  }
  if (any_further(start_, places, around_.geometry.lattice.box, around_.roam))
    return Renewal::search;
  const Renewal needed = home ? home->load(places, box, terms, totals) : Renewal::none;
  return std::exchange(is_new_, false) ? Renewal::none : needed;
}

EngineStatistics Layout::statistics() {
  EngineStatistics sum;
  if (home) sum.prunes = home->pipeline().statistics().prunes;
  for (std::optional<Part>* part : {&home, &border->part()}) {
    if (!part->has_value()) continue;
    const EngineStatistics one = (*part)->pipeline().statistics();
    sum.listed_pairs += one.listed_pairs;
    sum.device_bytes += one.device_bytes;
  }
  return sum;
}

}  // namespace nbtwin::mpi
