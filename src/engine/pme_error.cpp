#include "engine/pme_error.hpp"

#include <algorithm>
#include <cmath>

namespace nbtwin {

using elementary::exp_of_minus;
using elementary::pi;

// An atom's error comes mostly from itself and from the atoms near it, so in a molecule or a
// droplet it is that of a liquid, however empty the box.
PmeErrorModel::PmeErrorModel(double squared_charge, int atoms, const Box& box)
    : scale_(squared_charge / atoms * squared_charge / atoms *
             std::max(atoms / box.volume(), liquid_density)) {
  for (std::size_t axis = 0; axis < 3; ++axis) {
    const auto [x, y, z] = box.vectors[axis];
    lengths_[axis] = std::sqrt(x * x + y * y + z * z);
  }
  constexpr double step = 0.05;
  for (int along = 0; along < waves; ++along) {
    for (int ring = 0; ring < 120; ++ring) {
      const double across = (ring + 0.5) * step;
      const double k2 = norm2(Double3{(along + 0.5) * wave_step, across, 0});
      const double field2 = 2 * pi * across * step * exp_of_minus(k2 / 2) / k2;
      field2_[along] += field2;
      potential2_[along] += field2 / k2;
    }
  }
}

double PmeErrorModel::real(double beta, double cutoff) const {
  return scale_ * 4 / cutoff * exp_of_minus(2 * beta * beta * cutoff * cutoff);
}

double PmeErrorModel::mesh(double beta, int order, const std::array<int, 3>& grid) const {
  double sum = 0;
  for (std::size_t axis = 0; axis < 3; ++axis) {
    const double period = 2 * pi * grid[axis] / (lengths_[axis] * beta);
    for (int along = 0; along < waves; ++along) {
      const double k = (along + 0.5) * wave_step;
      for (const double alias : {k - period, k + period}) {
        const double ratio2 = k * k / std::max(alias * alias, k * k);
        double leak2 = 1;
        for (int power = 0; power < order; ++power) leak2 *= ratio2;
        sum += leak2 *
               (std::max(alias * alias - k * k, 0.0) * potential2_[along] + 2 * field2_[along]);
      }
    }
  }
  return scale_ * beta * 4 / pi * wave_step * sum;
}

}  // namespace nbtwin
