// Estimates the force error of PME.
#pragma once

#include <array>
#include <vector>

#include "plan/topology.hpp"

namespace nbtwin {

/// The mean squared force error of PME, in its two parts.
struct PmeError {
  double real, mesh;
};

/// Two charges feel each other in a liquid about as they would at this distance, in nm. It gives
/// water its RMS force.
inline constexpr double liquid_distance = 0.23;

/// Molecules are neutral, which lessens the errors below. Measured on water and on a protein, they
/// are within a factor of two of this share, at any cut-off, tolerance and order.
inline constexpr PmeError share_in_molecules{0.25, 0.0625};

/// The RMS force on the charges in a liquid, at this share of the way to state B.
[[nodiscard]] double typical_force(const Topology& topology, double coulomb_lambda);
/// The same for charges in e.
[[nodiscard]] double typical_force(const std::vector<double>& charges, double coulomb_constant);

/// Estimates the error for charges at random places, over their squared `typical_force`. Real
/// systems are more orderly and have less, by factors that change only slowly with the settings.
class PmeErrorModel {
 public:
  PmeErrorModel(double atoms, const Box& box);

  [[nodiscard]] PmeError operator()(const CoulombSettings& coulomb) const;

  /// After Kolafa and Perram (1992).
  [[nodiscard]] double real(double beta, double cutoff) const;
  /// What the splines let through of each wave's aliases, summed over the waves.
  [[nodiscard]] double mesh(double beta, int order, const std::array<int, 3>& grid) const;

 private:
  double scale_;
  std::array<double, 3> lengths_;
};

}  // namespace nbtwin
