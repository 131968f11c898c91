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

/// What the error model needs of a splitting.
struct Spectrum {
  static constexpr int waves = 32;

  [[nodiscard]] static Spectrum of(const CoulombSettings& coulomb);
  [[nodiscard]] static Spectrum of_gaussian(double beta, double cutoff);
  /// From one at a cut-off of 1.
  [[nodiscard]] Spectrum at_cutoff(double cutoff) const;

  double step;  ///< From one k to the next.
  /// The mesh's squared potential, and that times k^2, summed over the plane of each k along one
  /// axis.
  std::array<double, waves> potential2{}, field2{};
  double past_cutoff = 0;  ///< The squared force that is lost there, over all space.
};

/// Estimates the error for charges at random places, over their squared `typical_force`. Real
/// systems are more orderly and have less, by factors that change only slowly with the settings.
class PmeErrorModel {
 public:
  PmeErrorModel(double atoms, const Box& box);

  [[nodiscard]] PmeError operator()(const CoulombSettings& coulomb) const;
  [[nodiscard]] PmeError operator()(const Spectrum& spectrum, int order,
                                    const std::array<int, 3>& grid) const;
  [[nodiscard]] double real(const Spectrum& spectrum) const {
    return scale_ * spectrum.past_cutoff;
  }

 private:
  double scale_;
  std::array<double, 3> lengths_;
};

}  // namespace nbtwin
