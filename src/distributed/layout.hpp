// What a rank sets up for its atoms between two choices of the halo.
#pragma once

#include "distributed/border.hpp"
#include "distributed/bricks.hpp"
#include "engine/selection.hpp"

namespace nbtwin::mpi {

/// The pipelines and the messages that serve a rank's atoms while they stay near where they were.
class Layout {
 public:
  /// Collective. `slab` is null without a mesh.
  Layout(Group& group, const Selection& selection, const Plan& plan, const AtomOwnership& owned,
         Slab* slab, std::span<const Place> places, const Box& box);

  /// Starts a step on the home part. Returns `search`, with the step not to be finished, if the
  /// layout no longer serves this rank.
  Renewal load(std::span<const Place> places, const Box& box, Terms terms, Totals* totals);

  /// Of the own atoms, which the border adds to.
  [[nodiscard]] std::span<Float3> forces() { return home ? home->forces() : std::span<Float3>(); }

  /// Of both parts, except that `steps` and `searches` are left 0.
  [[nodiscard]] EngineStatistics statistics();

  std::optional<Part> home;  ///< The own atoms among themselves, and on the mesh.
  std::unique_ptr<Border> border;
  std::optional<Bricks> bricks;

 private:
  Surroundings around_;
  std::vector<Place> start_;
  bool is_new_ = true;
};

}  // namespace nbtwin::mpi
