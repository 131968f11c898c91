// The whole system on a single engine of rank 0.
#pragma once

#include <optional>

#include "distributed/group.hpp"
#include "nbtwin/engine.hpp"
#include "step/staging.hpp"

namespace nbtwin::mpi {

/// Serves a group of one rank, whose arrays go straight to the engine. In a larger group it serves
/// what a `Domain` cannot divide: the ranks send their atoms to rank 0, which puts them in the
/// order of their ids. An atom that changes its owner then costs no new search.
class Gathering {
 public:
  /// These three are collective; see `Engine`.
  Gathering(Group& group, Settings settings);
  void set_atoms(std::span<const std::int32_t> ids, const System& system);
  void compute(const Step& step);

  [[nodiscard]] const EngineInfo& info() const { return info_; }
  [[nodiscard]] const Settings& settings() const { return chosen_; }
  [[nodiscard]] EngineStatistics statistics() const;

 private:
  /// On rank 0, for a system whose exclusions and pairs are still by id.
  void adopt(System whole);
  void compute_for_all(const Step& step);
  /// Names atoms by their ids in the errors of `work`.
  void by_ids(const std::function<void()>& work) const;

  Group& group_;
  Settings given_, chosen_;
  EngineInfo info_;
  std::unique_ptr<nbtwin::Engine> engine_;
  std::optional<Staging> bridge_;
  EngineStatistics earlier_;  ///< Of the engines before this one.

  // On rank 0.
  std::optional<System> system_;
  std::vector<std::int32_t> ids_;
  Mail<std::int32_t> places_;  ///< Of each rank's atoms in the engine's arrays.
};

}  // namespace nbtwin::mpi
