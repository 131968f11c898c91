#pragma once

#include <array>

#include "engine/topology.hpp"

namespace nbtwin {

/// The mean squared force error of PME, in its two parts.
struct PmeError {
  double real, mesh;
};

/// Estimates the error for charges at random places. Real systems are more orderly and have less,
/// by factors that change only slowly with the settings.
class PmeErrorModel {
 public:
  PmeErrorModel(const Topology& topology, const Box& box)
      : PmeErrorModel(topology.squared_charge, topology.atom_count(), box) {}
  PmeErrorModel(double squared_charge, int atoms, const Box& box);

  /// After Kolafa and Perram (1992).
  [[nodiscard]] double real(double beta, double cutoff) const;
  /// What the splines let through of each wave's aliases, summed over the waves.
  [[nodiscard]] double mesh(double beta, int order, const std::array<int, 3>& grid) const;

 private:
  static constexpr int waves = 32;
  static constexpr double wave_step = 0.25;  ///< In units of beta.

  double scale_;
  std::array<double, 3> lengths_{};
  /// The squared potential, and that times k^2, summed over the plane of each k along one axis.
  std::array<double, waves> potential2_{}, field2_{};
};

}  // namespace nbtwin
