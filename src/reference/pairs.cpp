#include "reference/pairs.hpp"

#include <tbb/parallel_for.h>

#include <algorithm>

namespace nbtwin::reference {
namespace {

/// What one atom's pairs give. Each pair is met from both of its atoms, so that no two threads
/// write to one place and the order of every sum is fixed.
struct Share {
  Vector force = Vector::Zero();
  Matrix virial = Matrix::Zero();
  double lj = 0;
  double coulomb = 0;
  double potential = 0;
  Vector field = Vector::Zero();
  std::vector<GroupEnergies> by_partner_group;
};

Share share_of(std::int32_t i, const Model& model, const std::vector<Vector>& x,
               const Lattice& lattice, const Continuation& continued, const Sums& sums) {
  const Electrostatics& electrostatics = model.electrostatics;
  const std::vector<double>& q = model.system.charges;
  const double cutoff = longest_cutoff(model.settings);
  Share share;
  if (model.perturbed[i]) return share;
  if (!sums.group_energies.empty()) share.by_partner_group.resize(model.system.group_count);

  const auto add = [&](std::int32_t j, const Vector& d, Radial lj, Radial unit_charges) {
    const Radial coulomb = q[i] * q[j] * unit_charges;
    const Vector f = PairPotential{lj, coulomb}.force(i, j, d);
    share.force += f;
    share.virial -= d * f.transpose() / 4;
    share.lj += lj.value / 2;
    share.coulomb += coulomb.value / 2;
    share.potential += q[j] * unit_charges.value;
    share.field += PairPotential{{}, q[j] * unit_charges}.force(i, j, d);
    if (share.by_partner_group.empty()) return;
    GroupEnergies& group = share.by_partner_group[model.system.groups[j]];
    group.lj_short += lj.value / 2;
    group.coulomb_short += coulomb.value / 2;
  };
  const auto add_excluded = [&](std::int32_t j) {
    if (model.perturbed[j]) return;
    const Vector d = lattice.nearest(x[i] - x[j]);
    add(j, d, model.coupling(0, i, j).mesh_c6 * model.dispersion.excluded(d.norm()),
        continued(i, j, d, [&](double r) { return electrostatics.excluded(r); }));
  };
  add_excluded(i);
  for (const std::int32_t j : model.excluded[i]) add_excluded(j);

  const auto add_interacting = [&](std::int32_t j, const Vector& d) {
    const Coupling c = model.coupling(0, i, j);
    const bool electric =
        (sums.wants_electric ? q[j] : c.charge_product) * electrostatics.strength() != 0;
    if (d.norm() < same_place && (electric || c.lj != LjPair{})) refuse_overlap(i, j, d.norm());
    const auto lj = [&](double r) {
      const Radial further = c.further != nullptr ? (*c.further)(r, model.settings.lj) : Radial{};
      return lennard_jones(c.lj, r, model.settings.lj) + further +
             c.mesh_c6 * model.dispersion.interacting(r);
    };
    const auto coulomb = [&](double r) {
      return electric ? electrostatics.interacting(r) : Radial{};
    };
    add(j, d, continued(i, j, d, lj), continued(i, j, d, coulomb));
  };
  for (std::int32_t j = 0; j < model.atoms(); ++j) {
    if (model.perturbed[j]) continue;
    // An exclusion is for the nearest image alone.
    lattice.for_each_image(
        x[i] - x[j], cutoff + continued.margin(), [&](const Vector& d, bool is_nearest) {
          if (!is_nearest || (j != i && !std::ranges::binary_search(model.excluded[i], j)))
            add_interacting(j, d);
        });
  }
  return share;
}

}  // namespace

void add_all_pairs(const Model& model, const std::vector<Vector>& x, const Lattice& lattice,
                   const Continuation& continued, Sums& sums) {
  std::vector<Share> shares(x.size());
  tbb::parallel_for(0, model.atoms(), [&](std::int32_t i) {
    shares[i] = share_of(i, model, x, lattice, continued, sums);
  });
  for (std::int32_t i = 0; i < model.atoms(); ++i) {
    const Share& share = shares[i];
    sums.forces[i] += share.force;
    sums.virial += share.virial;
    sums.atom_virials[i] += share.virial;
    sums.energies.lj_short += share.lj;
    sums.energies.coulomb_short += share.coulomb;
    sums.potentials[i] += share.potential;
    sums.fields[i] += share.field;
    sums.atom_energies[i] += share.lj + share.coulomb;
    for (std::int32_t h = 0; h < std::ssize(share.by_partner_group); ++h) {
      sums.add_to_groups(model.system.groups[i], h, share.by_partner_group[h]);
    }
  }
}

void add_scaled_pairs(const Model& model, const std::vector<Vector>& x, const Lattice& lattice,
                      Sums& sums) {
  const double strength = model.electrostatics.strength();
  const std::vector<double>& q = model.system.charges;
  for (std::size_t n = 0; n < model.system.pairs.size(); ++n) {
    if (model.pairs_in_b[n]) continue;
    const ScaledPair& pair = model.system.pairs[n];
    const double product = strength * model.coupling(pair).charge_product;
    const bool charged = q[pair.i] != 0 || q[pair.j] != 0;
    const double scale = sums.wants_electric && charged ? strength * pair.charge_scale : 0;
    if (product == 0 && scale == 0 && pair.lj == LjPair{}) continue;
    const Vector d = lattice.nearest(x[pair.i] - x[pair.j]);
    const double r = d.norm();
    if (r < same_place) refuse_overlap(pair.i, pair.j, r);
    const Radial inverse = inverse_power(1, r);
    sums.add_pair(pair.i, pair.j, d, {plain_lennard_jones(pair.lj, r), product * inverse},
                  pair.counts_as_short_range);

    const Vector field = -scale * inverse.slope / r * d;
    sums.potentials[pair.i] += scale * q[pair.j] * inverse.value;
    sums.potentials[pair.j] += scale * q[pair.i] * inverse.value;
    sums.fields[pair.i] += q[pair.j] * field;
    sums.fields[pair.j] -= q[pair.i] * field;
  }
}

}  // namespace nbtwin::reference
