// The arguments of a step, and what the engine asks of a backend.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "nbtwin/engine.hpp"

namespace nbtwin {

struct UprightBox;

/// The arguments of one step, already checked against the system. The box is the caller's.
struct Step {
  Positions positions;
  Box box;
  Outputs outputs;
  Stream stream;
  /// `box` as the stages take it, if the engine has worked that out for its plan.
  const UprightBox* upright = nullptr;

  [[nodiscard]] bool wants_totals() const {
    return outputs.energies != nullptr || outputs.virial != nullptr;
  }
  [[nodiscard]] bool wants_further_totals() const {
    return outputs.group_energies != nullptr || outputs.dv_dlambda != nullptr ||
           outputs.other_energies != nullptr;
  }
  [[nodiscard]] bool wants_atom_values() const {
    return outputs.potentials.data != nullptr || outputs.fields.data != nullptr ||
           outputs.atom_energies.data != nullptr;
  }
  [[nodiscard]] bool uses(Memory memory) const {
    const auto is_there = [&](const auto& view) {
      return view.data != nullptr && view.memory == memory;
    };
    return positions.memory == memory || is_there(outputs.forces) || is_there(outputs.potentials) ||
           is_there(outputs.fields) || is_there(outputs.atom_energies) ||
           is_there(outputs.atom_virials) ||
           ((wants_totals() || wants_further_totals()) && outputs.totals_memory == memory);
  }
};

/// A pair of atoms that the pair kernel evaluates: x[i] - x[j] at some periodic image.
struct ListedPair {
  std::int32_t i = 0;
  std::int32_t j = 0;
  auto operator<=>(const ListedPair&) const = default;
};

/// What the engine asks of the CUDA, CPU and reference backends.
class Backend {
 public:
  Backend() = default;
  Backend(const Backend&) = delete;
  Backend& operator=(const Backend&) = delete;
  virtual ~Backend() = default;

  virtual void compute(const Step& step) = 0;
  virtual void synchronize(Stream /*stream*/) {}
  [[nodiscard]] virtual std::vector<StageTime> time_stages(const Step& step, int repeats) = 0;
  [[nodiscard]] virtual EngineStatistics statistics() = 0;
  /// The inner list of the last step with i < j, once for each listed image, without excluded
  /// pairs. A backend that keeps no list returns nothing.
  [[nodiscard]] virtual std::vector<ListedPair> listed_pairs() { return {}; }
};

}  // namespace nbtwin
