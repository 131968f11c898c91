// The reference's dispersion correction.
#pragma once

#include "reference/sums.hpp"

namespace nbtwin::reference {

/// The dispersion correction: what the cut-off and the modifier remove from a uniform fluid of the
/// mean pair, by quadrature. It is linear in the LJ lambda.
class Tail {
 public:
  explicit Tail(const Model& model);
  void add(double volume, Sums& sums) const;

 private:
  /// For one pair of atoms.
  struct Integrals {
    double energy = 0;  ///< Over space.
    double virial = 0;  ///< The same.
    double energy_at_contact = 0;
  };
  [[nodiscard]] static Integrals integrals_of(const Model& model,
                                              const std::vector<std::int32_t>& types);

  double atoms_;
  double lambda_;
  std::array<Integrals, 2> states_;
};

}  // namespace nbtwin::reference
