#pragma once

#include "nbtwin/settings.hpp"
#include "physics/dispersion_grid.hpp"
#include "physics/special_pairs.hpp"

namespace nbtwin {

/// The numbers that the pair and exclusion kernels take.
struct Potentials {
  PairVariant variant;
  PairParameters pair;
  ExclusionParameters exclusion;
  DispersionGrid grid;
};

/// The Coulomb potential of unit charges is 1/r - s(r), less `shift` if they are not excluded.
class CoulombScreening {
 public:
  explicit CoulombScreening(const CoulombSettings& coulomb);

  [[nodiscard]] double potential(double r2) const;
  /// -(ds/dr) / r
  [[nodiscard]] double force(double r2) const;
  [[nodiscard]] double shift() const { return shift_; }
  /// 0 unless the method is PME.
  [[nodiscard]] double beta() const { return beta_; }

 private:
  double beta_ = 0;
  double k_rf_ = 0;
  double c_rf_ = 0;
  double shift_ = 0;
};

/// The square of LJ-PME's splitting parameter.
[[nodiscard]] double dispersion_beta2(const LjSettings& lj);

/// The place in `screening_degrees` that these settings need.
[[nodiscard]] int coulomb_variant(const CoulombSettings& coulomb);

[[nodiscard]] Potentials make_potentials(const Settings& settings);

}  // namespace nbtwin
