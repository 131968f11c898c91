// One rank's share of the distributed engine, and the phases of its step.
#pragma once

#include <chrono>

#include "base/clock.hpp"
#include "distributed/enclosure.hpp"
#include "distributed/layout.hpp"
#include "engine/planner.hpp"
#include "nbtwin/mpi.hpp"
#include "step/staging.hpp"

namespace nbtwin::mpi {

/// Where a rank's time goes. A wait for another rank counts in the phase that waits.
enum class Phase { load, renew, home, halo, border, grid, fft, gather, reduce };
inline constexpr std::array<std::string_view, 9> phase_names{
    "load", "renew", "home", "halo", "border", "grid", "fft", "gather", "reduce"};

/// One rank's part of a system that is divided in space; see `Engine`. The caller has checked that
/// nothing has an `undivided_feature`, and that the ranks' boxes and terms are the same.
class Domain {
 public:
  /// For settings from `agree_on`.
  Domain(Group& group, Settings settings);

  void set_atoms(std::span<const std::int32_t> ids, const System& system);
  /// Unless it `renews`, a step that finds the layout expired returns false on all ranks and does
  /// nothing. That is the cheapest time for atoms to change owner.
  bool compute(const Step& step, bool renews = true);

  [[nodiscard]] const EngineInfo& info() const { return selection_.info; }
  [[nodiscard]] const Settings& settings() const { return settings_; }
  [[nodiscard]] Statistics statistics() const;
  /// Since the start.
  [[nodiscard]] const std::array<double, phase_names.size()>& seconds() const { return seconds_; }

 private:
  bool run(const Step& step, bool renews);
  void locate(const Positions& positions, const Box& box);
  /// Drops all that was made for a PME grid which the box has outgrown.
  void follow(const Box& box);
  void renew(const Box& box);
  void drop_layout();
  void compute_forces(const Box& box, const Geometry& geometry, Terms terms, bool prunes,
                      Totals* totals);
  void deliver(const Outputs& outputs, const Geometry& geometry, const Totals& totals) const;
  void end(Phase phase);

  Group& group_;
  Settings settings_;
  Selection selection_;
  std::unique_ptr<Planner> planner_;
  Enclosure enclosure_;
  Box followed_box_;
  std::optional<Staging> bridge_;
  SharedPotentials potentials_;
  std::unique_ptr<AtomOwnership> owned_;
  std::shared_ptr<const Plan> plan_;  ///< Of `AtomOwnership::whole`.
  std::unique_ptr<Slab> slab_;
  std::unique_ptr<Layout> layout_;
  std::vector<Place> places_;

  Statistics statistics_;
  Clock::time_point phase_start_;
  std::array<double, phase_names.size()> seconds_{};
};

}  // namespace nbtwin::mpi
