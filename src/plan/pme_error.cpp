#include "plan/pme_error.hpp"

#include <algorithm>
#include <cmath>

#include "plan/box.hpp"
#include "plan/pair_plan.hpp"

namespace nbtwin {
namespace {

using elementary::exp_of_minus;
using elementary::pi;

/// The squared potential, and that times k^2, summed over the plane of each k along one axis.
struct Planes {
  static constexpr int waves = 32;
  static constexpr double wave_step = 0.25;  ///< In units of beta.

  std::array<double, waves> potential2{}, field2{};

  Planes() {
    constexpr double step = 0.05;
    for (int along = 0; along < waves; ++along) {
      for (int ring = 0; ring < 120; ++ring) {
        const double across = (ring + 0.5) * step;
        const double k2 = norm2(Double3{(along + 0.5) * wave_step, across, 0});
        const double in_ring = 2 * pi * across * step * exp_of_minus(k2 / 2) / k2;
        field2[along] += in_ring;
        potential2[along] += in_ring / k2;
      }
    }
  }
};

/// A charge's partners are charges like itself, so the force goes as its square.
template <class Charges>
double mean_fourth_power(const Charges& charges) {
  double sum = 0;
  for (const double q : charges) sum += q * q * q * q;
  return charges.empty() ? 0 : sum / static_cast<double>(charges.size());
}

double force_of(double mean_fourth) {
  return std::sqrt(mean_fourth) / (liquid_distance * liquid_distance);
}

}  // namespace

double typical_force(const Topology& topology, double coulomb_lambda) {
  if (!topology.has_perturbed_atoms()) return force_of(mean_fourth_power(topology.charge));
  std::vector<float> charges = topology.charge;
  const auto in_state = [&](int state) {
    for (const std::int32_t atom : topology.perturbed_atoms)
      charges[atom] = topology.states_of(atom).charge[state];
    return force_of(mean_fourth_power(charges));
  };
  const double in_a = in_state(0);
  return (1 - coulomb_lambda) * in_a + coulomb_lambda * in_state(1);
}

double typical_force(const std::vector<double>& charges, double coulomb_constant) {
  return coulomb_constant * force_of(mean_fourth_power(charges));
}

// An atom's error comes mostly from itself and from the atoms near it, so in a molecule or a
// droplet it is that of a liquid, however empty the box.
PmeErrorModel::PmeErrorModel(double atoms, const Box& box)
    : scale_(std::max(atoms / box.volume(), liquid_density) / (force_of(1) * force_of(1))),
      lengths_(lengths_of(box)) {}

PmeError PmeErrorModel::operator()(const CoulombSettings& coulomb) const {
  const double beta = CoulombScreening(coulomb).beta();
  return {real(beta, coulomb.cutoff), mesh(beta, coulomb.pme.order, coulomb.pme.grid)};
}

double PmeErrorModel::real(double beta, double cutoff) const {
  return scale_ * 4 / cutoff * exp_of_minus(2 * beta * beta * cutoff * cutoff);
}

double PmeErrorModel::mesh(double beta, int order, const std::array<int, 3>& grid) const {
  static const Planes planes;
  double sum = 0;
  for (std::size_t axis = 0; axis < 3; ++axis) {
    const double period = 2 * pi * grid[axis] / (lengths_[axis] * beta);
    for (int along = 0; along < Planes::waves; ++along) {
      const double k = (along + 0.5) * Planes::wave_step;
      for (const double alias : {k - period, k + period}) {
        const double ratio2 = k * k / std::max(alias * alias, k * k);
        double leak2 = 1;
        for (int power = 0; power < order; ++power) leak2 *= ratio2;
        sum += leak2 * (std::max(alias * alias - k * k, 0.0) * planes.potential2[along] +
                        2 * planes.field2[along]);
      }
    }
  }
  return scale_ * beta * 4 / pi * Planes::wave_step * sum;
}

}  // namespace nbtwin
