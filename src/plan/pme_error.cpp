#include "plan/pme_error.hpp"

#include <algorithm>
#include <cmath>

#include "plan/box.hpp"
#include "plan/pair_plan.hpp"

namespace nbtwin {
namespace {

using elementary::exp_of_minus;
using elementary::pi;

/// `profile(k)` is the share of the wave k that the mesh takes, up to `end`.
template <class Profile>
Spectrum spectrum_of(double end, const Profile& profile) {
  constexpr int parts = 8;
  Spectrum s{end / Spectrum::waves};
  double potential2 = 0;
  double field2 = 0;
  // A plane is made of rings, each with one k, from that of the plane's centre outwards.
  for (int ring = Spectrum::waves * parts - 1; ring > 0; --ring) {
    const double k = (ring + 0.5) * s.step / parts;
    const double in_ring = 2 * pi * s.step / parts * profile(k) * profile(k) / k;
    field2 += in_ring;
    potential2 += in_ring / (k * k);
    if (ring % parts != parts / 2) continue;
    s.field2[ring / parts] = field2;
    s.potential2[ring / parts] = potential2;
  }
  return s;
}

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

Spectrum Spectrum::of_gaussian(double beta, double cutoff) {
  Spectrum s =
      spectrum_of(8 * beta, [&](double k) { return exp_of_minus(k * k / (4 * beta * beta)); });
  const double edge = exp_of_minus(beta * beta * cutoff * cutoff);
  s.past_cutoff = 4 / cutoff * edge * edge;  // Kolafa and Perram (1992)
  return s;
}

Spectrum Spectrum::of(const CoulombSettings& coulomb) {
  const double tolerance = coulomb.pme.tolerance;
  if (coulomb.pme.splitting == Splitting::gaussian)
    return of_gaussian(beta_times_cutoff(tolerance) / coulomb.cutoff, coulomb.cutoff);
  const Prolate psi(Prolate::bandwidth_for(tolerance));
  const double end = psi.bandwidth() / coulomb.cutoff;
  Spectrum s = spectrum_of(end, [&](double k) { return psi(k * k / (end * end)); });
  // The waves that the mesh drops add up to a force past the cut-off alone, and to as much of it as
  // a Gaussian of the same height there leaves out.
  s.past_cutoff = 4 / coulomb.cutoff * tolerance * tolerance;
  return s;
}

Spectrum Spectrum::at_cutoff(double cutoff) const {
  Spectrum scaled{step / cutoff, potential2, field2, past_cutoff / cutoff};
  for (double& plane : scaled.potential2) plane *= cutoff * cutoff;
  return scaled;
}

PmeError PmeErrorModel::operator()(const CoulombSettings& coulomb) const {
  return (*this)(Spectrum::of(coulomb), coulomb.pme.order, coulomb.pme.grid);
}

// The mesh's part is what the splines let through of each wave's aliases.
PmeError PmeErrorModel::operator()(const Spectrum& s, int order,
                                   const std::array<int, 3>& grid) const {
  double sum = 0;
  for (std::size_t axis = 0; axis < 3; ++axis) {
    const double period = 2 * pi * grid[axis] / lengths_[axis];
    for (int along = 0; along < Spectrum::waves; ++along) {
      const double k = (along + 0.5) * s.step;
      for (const double alias : {k - period, k + period}) {
        const double ratio2 = k * k / std::max(alias * alias, k * k);
        double leak2 = 1;
        for (int power = 0; power < order; ++power) leak2 *= ratio2;
        sum += leak2 *
               (std::max(alias * alias - k * k, 0.0) * s.potential2[along] + 2 * s.field2[along]);
      }
    }
  }
  return {real(s), scale_ * 4 / pi * s.step * sum};
}

}  // namespace nbtwin
