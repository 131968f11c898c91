#pragma once

#include <gtest/gtest.h>

#include <functional>
#include <initializer_list>
#include <limits>
#include <string>
#include <vector>

#include "support/scenes.hpp"

namespace nbtwin::test {

constexpr double nan = std::numeric_limits<double>::quiet_NaN();
constexpr double infinity = std::numeric_limits<double>::infinity();

struct Result {
  std::vector<Vec3> forces;
  Energies energies;
  Virial virial{};
};

/// One step with every output. They start as NaN, so that what is not written shows.
[[nodiscard]] Result compute(Engine& engine, const Scene& scene);
/// One step without energies or virial, which takes other kernels.
[[nodiscard]] std::vector<Vec3> compute_forces(Engine& engine, const Scene& scene);

inline constexpr double float_roundoff = 0x1p-24;
/// For the reference backend: a double's, after sums of some ten thousand terms.
inline constexpr double summed_double_roundoff = 0x1p-40;

/// The relative error of forces that rounding explains. A coordinate is known to `roundoff` of the
/// box's extent, and a force of r^-13 between atoms in contact magnifies that by 13 / r.
[[nodiscard]] double tolerance_for(const Box& box, double roundoff = float_roundoff);

/// The rms error may be `tolerance` of the rms force. One atom's may be five times that, of its own
/// force if that is larger.
[[nodiscard]] testing::AssertionResult forces_agree(const std::vector<Vec3>& actual,
                                                    const std::vector<Vec3>& expected,
                                                    const Scene& scene, double tolerance);

/// Forces, each energy term and each element of the virial.
[[nodiscard]] testing::AssertionResult agree(const Result& actual, const Result& expected,
                                             const Scene& scene, double tolerance);

/// Every bit of the forces, the energies and the virial.
[[nodiscard]] testing::AssertionResult identical(const Result& actual, const Result& expected);

/// Whether `action` throws an input error whose message holds all of `words`.
[[nodiscard]] testing::AssertionResult refuses(const std::function<void()>& action,
                                               std::initializer_list<std::string> words);

}  // namespace nbtwin::test
