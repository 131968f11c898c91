// Polynomials through functions, worked out on the host with the same bits on every machine.
#pragma once

#include <array>
#include <functional>

#include "physics/coulomb.hpp"
#include "physics/influence.hpp"
#include "physics/prolate.hpp"

namespace nbtwin {

/// The least-squares fit of `screening(r^2)` inside the cut-off. `weight` takes
/// 2 r^2 / cutoff^2 - 1.
[[nodiscard]] ScreeningFit fit_screening(
    const std::function<elementary::Screening(double)>& screening, double cutoff, int degree,
    const std::function<double(double)>& weight);

[[nodiscard]] ProlateFit fit_prolate(const Prolate& psi);

/// The coefficients, by rising power, of the cubic through four points.
[[nodiscard]] std::array<double, 4> cubic_through(const std::array<double, 4>& x,
                                                  std::array<double, 4> y);

/// Where a cubic should meet a function to follow it best: the Chebyshev nodes.
[[nodiscard]] std::array<double, 4> cubic_nodes(double low, double high);

}  // namespace nbtwin
