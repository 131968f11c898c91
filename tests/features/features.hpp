#pragma once

#include <string>
#include <vector>

#include "support/targets.hpp"
#include "verify/results.hpp"

// Scenes with what only some systems have, and steps that ask for everything.
namespace nbtwin::test {

class Features : public TargetTest {};

using verify::Results;

struct Feature {
  std::string name;
  Scene scene;
};

/// Their meshes are converged to about 1e-5, so that the reference's Ewald sum can judge them.
[[nodiscard]] const std::vector<Feature>& features();
[[nodiscard]] Scene feature(std::string_view name);

/// All that the scene's system can give, each NaN at first.
[[nodiscard]] Outputs every_output(const Scene& scene, Results& results);
[[nodiscard]] Results everything(Engine& engine, const Scene& scene, Terms terms = Terms::all);
[[nodiscard]] Results from_reference(const Scene& scene, Terms terms = Terms::all);

/// Each number may be off by `tolerance` of itself and of the rms of its kind.
[[nodiscard]] testing::AssertionResult close(const Results& actual, const Results& expected,
                                             double tolerance);
/// Rounding, as `tolerance_for` has it, at the worst of some hundred atoms; the meshes are within
/// it.
inline constexpr double against_reference = 1e-4;

}  // namespace nbtwin::test
