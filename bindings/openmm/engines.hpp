// The engines of one Context. Parts that are evaluated together share one wherever they can, so a
// step mostly has a single engine. A choice of force groups that parts them gets further ones.
#pragma once

#include <functional>
#include <memory>
#include <optional>

#include "part.hpp"

namespace nbtwin::openmm {

/// Where an engine finds the positions and writes its forces.
struct EngineBuffers {
  Positions positions;
  Forces forces;
  Stream stream;
  /// Puts new charges where the engine takes them most quickly.
  std::function<Charges(const std::vector<double>&)> place_charges = [](const auto& all) {
    return Charges(all);
  };
};

struct EngineDescription {
  EngineInfo info;
  Settings settings;
  EngineStatistics statistics;
};

class Engines {
 public:
  /// The parts outlive it, and may change between steps. `base` chooses the backend.
  Engines(Parts parts, Settings base, double time_step);

  /// Returns how many engines the request takes. `time_step` is 0 if it is unknown.
  std::size_t prepare(const Request& request, const Box& box, double time_step);
  /// Runs one of those. Returns its energy, if that was requested.
  double run(std::size_t index, const EngineBuffers& buffers);

  /// Those of a step with all force groups.
  [[nodiscard]] std::vector<EngineDescription> describe() const;

 private:
  /// An engine, and the versions of the parts that it has.
  struct Held {
    Settings settings;
    std::vector<std::uint64_t> versions;
    double charge_limit = 0;
    std::unique_ptr<Engine> engine;
  };
  struct Call {
    Parts parts;
    Terms terms;
  };
  /// The tuner's choice for a Coulomb part, which all engines with that part must share.
  struct Tuning {
    CoulombSettings coulomb;
    double squared_charge;  ///< The sum that it was made for.
    std::uint64_t version;  ///< Of the part, when that sum was last compared.
  };

  void share();
  [[nodiscard]] std::vector<Call> calls_for(unsigned groups) const;
  [[nodiscard]] const Parts& whole_set_of(const Part* part) const;
  [[nodiscard]] Settings settings_for(const Parts& parts) const;
  [[nodiscard]] bool needs_tuning(const Part& part);
  void tune(const Part& part, const EngineBuffers& buffers);
  Engine& engine_for(const Parts& parts, const EngineBuffers& buffers);
  void follow_time_step(double time_step);

  Parts parts_;
  Settings base_;
  double time_step_ = 0;
  std::uint64_t shared_at_ = 0;  ///< The sum of the van der Waals parts' versions.
  std::vector<Parts> whole_;     ///< The sets for all force groups.
  std::map<unsigned, std::vector<Call>> calls_;
  std::map<Parts, Held> held_;
  std::map<const Part*, Tuning> tunings_;
  Request request_{};
  Box box_;
};

}  // namespace nbtwin::openmm
