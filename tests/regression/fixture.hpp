#pragma once

#include <string>

#include "support/targets.hpp"
#include "tool/check/runner.hpp"

namespace nbtwin::test {

inline const regression::Pins& built_in_pins() {
  static const regression::Pins pins = regression::parse_pins(regression::built_in_pins_text());
  return pins;
}

inline const regression::CasePins& pins_of(std::string_view name) {
  return built_in_pins().cases.at(std::string(name));
}

/// One copy of a tiled case, which has the same forces and its share of the totals.
inline regression::Case one_copy(regression::Case which) {
  for (int& edge : which.settings.coulomb.pme.grid) edge /= which.recipe.copies;
  which.recipe.copies = 1;
  return which;
}

inline Scene scene_at(const regression::Case& which, const regression::Trajectory& trajectory,
                      int step) {
  const auto& [positions, box, charges] = trajectory.steps[step];
  Scene scene{trajectory.system, which.settings, positions, box};
  if (!charges.empty()) scene.system.charges = charges;
  return scene;
}

inline testing::AssertionResult holds(const std::string& text, const std::string& part) {
  if (text.find(part) != std::string::npos) return testing::AssertionSuccess();
  return testing::AssertionFailure() << '"' << part << "\" is missing from: " << text;
}

class SuiteTest : public TargetTest {
 protected:
  static Settings where() { return {.backend = GetParam().backend, .simd = GetParam().simd}; }

  static regression::Outcome check(std::string_view name, const regression::Hooks& hooks = {}) {
    return run_case(regression::find_case(name), where(), pins_of(name), hooks);
  }
};

}  // namespace nbtwin::test
