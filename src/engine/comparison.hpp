// A comparison of two engines, which it makes itself.
#pragma once

#include "verify/comparison.hpp"

namespace nbtwin::verify {

struct Target {
  BackendKind backend = BackendKind::cpu;
  Simd simd = Simd::automatic;
};

class EngineComparison : public Comparison {
 public:
  /// Takes one step on each, so that both have made the same choices and bad input shows at once.
  EngineComparison(const System& system, const Settings& settings,
                   const std::array<Target, 2>& targets, const std::vector<Vec3>& positions,
                   const Box& box, std::size_t replicas = 1);

  [[nodiscard]] const Engine& engine(std::size_t side) const { return *engines_[side]; }

 private:
  std::array<std::unique_ptr<Engine>, 2> engines_;
};

}  // namespace nbtwin::verify
