// What the reference adds up.
#pragma once

#include <cstdint>
#include <vector>

#include "reference/model.hpp"

namespace nbtwin::reference {

/// Nearer than this is one place, to the rounding of a lattice translation.
inline constexpr double same_place = 1e-10;

[[noreturn]] void refuse_overlap(std::int32_t i, std::int32_t j, double r);

/// The two potentials between two atoms.
struct PairPotential {
  Radial lj;
  Radial coulomb;

  /// The force on atom i, which is `d` from atom j. Throws if it is too large for a float.
  [[nodiscard]] Vector force(std::int32_t i, std::int32_t j, const Vector& d) const;
};

/// The sums of one step, to which each term adds.
class Sums {
 public:
  Sums(const Model& model, const Outputs& wanted);

  /// Adds a whole pair, with d = x_i - x_j, to the short-range terms or to the 1-4 terms.
  void add_pair(std::int32_t i, std::int32_t j, const Vector& d, const PairPotential& pair,
                bool short_range);
  void add_to_groups(std::int32_t g, std::int32_t h, const GroupEnergies& part);
  /// For a term that is linear in one of the lambdas, and `rise` higher in state B than in A.
  void add_linear(double Lambdas::*lambda, double rise);

  std::vector<Vector> forces;
  Energies energies;
  Matrix virial = Matrix::Zero();
  bool wants_electric;  ///< Without it, `potentials` and `fields` may lack terms.
  std::vector<double> potentials;
  std::vector<Vector> fields;
  std::vector<double> atom_energies;
  bool wants_atom_virials;  ///< The same for `atom_virials`.
  std::vector<Matrix> atom_virials;
  std::vector<GroupEnergies> group_energies;  ///< Empty unless wanted.
  Lambdas dv_dlambda;
  std::vector<double> other_energies;  ///< The same.

 private:
  const Model& model_;
};

}  // namespace nbtwin::reference
