// The reciprocal Ewald sums, wave by wave.
#pragma once

#include <functional>
#include <vector>

#include "reference/lattice.hpp"
#include "reference/potentials.hpp"

namespace nbtwin::reference {

/// An energy that is quadratic in the atoms' coefficients, which are charges or roots of c6.
struct Quadratic {
  explicit Quadratic(std::size_t atoms)
      : potentials(atoms), fields(atoms, Vector::Zero()), atom_virials(atoms, Matrix::Zero()) {}

  double energy = 0;
  Matrix virial = Matrix::Zero();
  std::vector<double> potentials;  ///< The energy's derivative by each coefficient.
  std::vector<Vector> fields;      ///< The force on each atom, for a coefficient of 1.
  std::vector<Matrix> atom_virials;
};

/// The weight of a wave times the volume, as a function of k^2.
struct WaveWeight {
  double largest_wave = 0;  ///< A Gaussian is 2e-16 at k = 12 beta.
  std::function<Radial(double)> times_volume;
};

/// The sum of weight(k) |S(k)|^2 over all waves, converged to double precision. An atom with a
/// coefficient of 0 gets its potential and field only with `everywhere`. Throws an input error at
/// once if the sum has too many terms.
[[nodiscard]] Quadratic reciprocal_sum(const std::vector<double>& coefficients,
                                       const std::vector<Vector>& x, const Box& box,
                                       const WaveWeight& weight, bool everywhere,
                                       bool with_atom_virials);

}  // namespace nbtwin::reference
