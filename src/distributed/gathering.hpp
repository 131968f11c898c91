// The whole system on a single engine of rank 0.
#pragma once

#include <optional>

#include "distributed/collection.hpp"
#include "nbtwin/engine.hpp"
#include "step/staging.hpp"

namespace nbtwin::mpi {

/// Serves a group of one rank, whose arrays go straight to the engine. In a larger group it serves
/// what a `Domain` cannot divide.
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
  /// On rank 0.
  void adopt(System whole);
  void compute_for_all(const Step& step);

  Group& group_;
  Settings given_, chosen_;
  EngineInfo info_;
  std::unique_ptr<nbtwin::Engine> engine_;
  std::optional<Staging> bridge_;
  EngineStatistics earlier_;  ///< Of the engines before this one.

  // On rank 0.
  std::optional<System> system_;
  Numbering numbering_;
};

}  // namespace nbtwin::mpi
