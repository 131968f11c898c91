// Tuning for a system that is divided among ranks.
#pragma once

#include "distributed/group.hpp"
#include "engine/planner.hpp"
#include "engine/selection.hpp"
#include "step/staging.hpp"

namespace nbtwin::mpi {

/// Rank 0 chooses as a single engine would. It holds the whole system only while it measures.
/// All members are collective.
class Tuner {
 public:
  struct Choice {
    CoulombSettings coulomb;
    double force_error = 0;
  };

  Tuner(Group& group, const Settings& given);

  void note_charges(const std::vector<double>& own);
  /// Before each step in a periodic box, with the last arguments of `Engine::set_atoms`.
  [[nodiscard]] Choice prepare(const Step& step, std::span<const std::int32_t> ids,
                               const System& system);

 private:
  void measure(const Step& step, const UprightBox& box, std::span<const std::int32_t> ids,
               const System& system);

  Group& group_;
  Settings given_;
  Planner planner_;
  Selection selection_;
  std::optional<Staging> bridge_;
};

}  // namespace nbtwin::mpi
