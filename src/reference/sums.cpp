#include "reference/sums.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "nbtwin/error.hpp"

namespace nbtwin::reference {

void refuse_overlap(std::int32_t i, std::int32_t j, double r) {
  throw Error(ErrorKind::input,
              fmt::format("atom {} and atom {} interact and overlap: they are {:.3g} nm apart",
                          std::min(i, j), std::max(i, j), r));
}

Vector PairPotential::force(std::int32_t i, std::int32_t j, const Vector& d) const {
  // Far enough below the largest float that the sum over an atom's partners fits in one.
  constexpr double largest_force = 1e32;
  const double r = d.norm();
  const double slope = lj.slope + coulomb.slope;
  if (std::abs(slope) > largest_force) refuse_overlap(i, j, r);
  return r == 0 ? d : Vector(-slope / r * d);
}

Sums::Sums(const Model& model, const Outputs& wanted)
    : forces(model.atoms(), Vector::Zero()),
      wants_electric(wanted.potentials.data != nullptr || wanted.fields.data != nullptr),
      potentials(model.atoms()),
      fields(model.atoms(), Vector::Zero()),
      atom_energies(model.atoms()),
      wants_atom_virials(wanted.atom_virials.data != nullptr),
      atom_virials(model.atoms(), Matrix::Zero()),
      model_(model) {
  if (wanted.group_energies != nullptr) {
    const auto groups = static_cast<std::size_t>(model.system.group_count);
    group_energies.resize(groups * groups);
  }
  if (wanted.other_energies != nullptr) {
    other_energies.resize(model.settings.free_energy.other_states.size());
  }
}

void Sums::add_pair(std::int32_t i, std::int32_t j, const Vector& d, const PairPotential& pair,
                    bool short_range) {
  const Vector f = pair.force(i, j, d);
  forces[i] += f;
  forces[j] -= f;
  virial -= d * f.transpose() / 2;
  for (const std::int32_t atom : {i, j}) atom_virials[atom] -= d * f.transpose() / 4;

  const double lj = pair.lj.value;
  const double coulomb = pair.coulomb.value;
  (short_range ? energies.lj_short : energies.lj_14) += lj;
  (short_range ? energies.coulomb_short : energies.coulomb_14) += coulomb;
  atom_energies[i] += (lj + coulomb) / 2;
  atom_energies[j] += (lj + coulomb) / 2;
  if (group_energies.empty()) return;
  add_to_groups(model_.system.groups[i], model_.system.groups[j],
                short_range ? GroupEnergies{.lj_short = lj, .coulomb_short = coulomb}
                            : GroupEnergies{.lj_14 = lj, .coulomb_14 = coulomb});
}

void Sums::add_to_groups(std::int32_t g, std::int32_t h, const GroupEnergies& part) {
  const std::int32_t count = model_.system.group_count;
  GroupEnergies& sum = group_energies[g * count + h];
  sum.lj_short += part.lj_short;
  sum.lj_14 += part.lj_14;
  sum.coulomb_short += part.coulomb_short;
  sum.coulomb_14 += part.coulomb_14;
  group_energies[h * count + g] = sum;
}

void Sums::add_linear(double Lambdas::*lambda, double rise) {
  const FreeEnergySettings& settings = model_.settings.free_energy;
  dv_dlambda.*lambda += rise;
  for (std::size_t n = 0; n < other_energies.size(); ++n) {
    other_energies[n] += (settings.other_states[n].*lambda - settings.lambdas.*lambda) * rise;
  }
}

}  // namespace nbtwin::reference
