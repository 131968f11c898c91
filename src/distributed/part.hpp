// One of a rank's two pipelines.
#pragma once

#include "distributed/region.hpp"
#include "distributed/totals.hpp"
#include "step/pipeline.hpp"

namespace nbtwin::mpi {

/// What all parts of one layout have in common.
struct Surroundings {
  Processor& processor;
  const Plan& plan;  ///< Of the whole system.
  Box box;
  Geometry geometry;
  double reach;  ///< Atoms that are further apart now do not interact before the layout expires.
  double roam;   ///< The layout expires before an atom has moved further than this.
};

/// A piece of the box along one of its vectors, in cells of the PME grid.
struct Span {
  int first = 0;
  int size = 0;  ///< All the cells, where the part is periodic as the box is.
  int used = 0;  ///< Those that charge can reach.
};

/// Some atoms on a pipeline of their own. Its box is the whole box, or cut short along some vectors
/// with such a margin that nothing interacts across the cut. Its PME grid is then a brick of the
/// whole grid.
class Part {
 public:
  /// `density` is that of the atoms' partners, for the first size of the lists.
  Part(const Surroundings& around, std::shared_ptr<const Topology> topology,
       std::span<const Place> places, std::vector<std::int32_t> ids, double density);

  /// Starts a step. Returns what the lists need.
  Renewal load(std::span<const Place> places, const Box& box, Terms terms, Totals* totals);
  /// After a `load` that needs nothing, prunes all the same.
  void prune_anyway();
  /// The stages after those so far, up to `last`. `reduce` adds to `totals`, if there are any, and
  /// they must be given for all of a step or none of it.
  void run_to(Stage last, Totals* totals);
  void skip_to(Stage next) { next_ = next; }

  [[nodiscard]] std::span<Float3> forces() { return forces_; }
  [[nodiscard]] const std::array<Span, 3>& spans() const { return spans_; }
  [[nodiscard]] Pipeline& pipeline() { return *pipeline_; }

 private:
  [[nodiscard]] Box cut(const Box& box) const;
  [[nodiscard]] Step step(bool with_totals);

  std::vector<std::int32_t> ids_;
  std::array<int, 3> cells_{};
  std::array<Span, 3> spans_;
  Place origin_{};
  UprightBox box_;  ///< It keeps the whole's directions, however it leans, as the grid does.
  Terms terms_ = Terms::all;
  Stage next_ = Stage::load;
  std::vector<Float3> positions_, forces_;
  Energies energies_;
  Virial virial_{};
  std::unique_ptr<Pipeline> pipeline_;
};

}  // namespace nbtwin::mpi
