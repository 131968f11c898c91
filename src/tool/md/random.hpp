#pragma once

#include <cstdint>
#include <random>

#include "tool/md/vector3.hpp"

namespace nbtwin::dynamics {

// The C library's log and exp, and the standard distributions, differ between machines. These give
// the same bits everywhere.

/// For finite x > 0.
[[nodiscard]] double portable_log(double x);
/// For x <= 0.
[[nodiscard]] double portable_exp(double x);

class Random {
 public:
  /// Different uses of one seed get unrelated numbers.
  enum class Use { velocities, thermostat, tethers };

  Random(std::int64_t seed, Use use);

  /// In (0, 1).
  [[nodiscard]] double uniform();
  [[nodiscard]] double normal();
  [[nodiscard]] Double3 normal3();
  /// The sum of the squares of `count` normal numbers, in constant time.
  [[nodiscard]] double chi_squared(std::int64_t count);

 private:
  std::mt19937_64 bits_;
};

}  // namespace nbtwin::dynamics
