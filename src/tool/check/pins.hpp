// Reads and writes the pinned results.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "layout/stage.hpp"
#include "tool/check/cases.hpp"

namespace nbtwin::regression {

/// What exact mode gives in one step of a case.
struct StepPins {
  std::uint64_t input = 0;  ///< The checksum of the system, the positions and the box.
  std::array<std::optional<std::uint64_t>, stage_count> stages;  ///< None if it has nothing to do.
  Energies energies;
  Virial virial{};
};

using CasePins = std::array<StepPins, step_count>;

struct Pins {
  std::vector<std::string> origin;  ///< Lines that say what made the pins, and why.
  std::map<std::string, CasePins, std::less<>> cases;
};

[[nodiscard]] std::string format_pins(const Pins& pins);
/// Throws an input error that names the line.
[[nodiscard]] Pins parse_pins(std::string_view text);

/// regressiontests/pins.txt, as it was at the build.
[[nodiscard]] std::string_view built_in_pins_text();

/// Sixteen hexadecimal digits, or "-" for none.
[[nodiscard]] std::string checksum_text(std::optional<std::uint64_t> checksum);

}  // namespace nbtwin::regression
