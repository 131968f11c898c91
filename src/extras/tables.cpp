#include "extras/tables.hpp"

#include <algorithm>
#include <cmath>

namespace nbtwin::extras {
namespace {

DispersionTail tail_in_state_b(const System& system, const LjSettings& lj) {
  if (lj.dispersion_correction == DispersionCorrection::none) return {};
  System b{system.charges, system.types, system.type_count, system.lj_table, system.exclusions};
  for (const PerturbedAtom& atom : system.perturbed_atoms) b.types[atom.atom] = atom.type;
  return dispersion_tail(b, lj);
}

void add_pairs(Tables& t, const System& system, const Topology& topology) {
  const auto product = [&](double qq) {
    return static_cast<float>(qq * topology.coulomb_constant);
  };
  t.pairs.reserve(system.pairs.size());
  for (const ScaledPair& pair : system.pairs) {
    const float qq = product(pair.charge_scale == 0 ? pair.charge_product
                                                    : pair.charge_scale * system.charges[pair.i] *
                                                          system.charges[pair.j]);
    const bool follows_perturbed = pair.charge_scale != 0 && !t.perturbed.empty() &&
                                   (t.perturbed[pair.i] != 0 || t.perturbed[pair.j] != 0);
    t.pairs.push_back({pair.i,
                       pair.j,
                       {{qq, qq}, {coefficients(pair.lj), coefficients(pair.lj)}},
                       static_cast<float>(pair.charge_scale),
                       follows_perturbed,
                       pair.counts_as_short_range});
  }
  for (const PerturbedPair& b : system.perturbed_pairs) {
    NamedPair& pair = t.pairs[b.pair];
    pair.states.qq[1] = product(b.charge_product);
    pair.states.lj[1] = coefficients(b.lj);
    pair.perturbed = true;
  }
  const auto is_own = [&](const NamedPair& pair) {
    return pair.perturbed || pair.counts_as_short_range ||
           (pair.charge_scale != 0 && topology.charge_limit > 0);
  };
  t.own_pairs = static_cast<int>(std::stable_partition(t.pairs.begin(), t.pairs.end(), is_own) -
                                 t.pairs.begin());
}

}  // namespace

Tables::Tables(const System& system, const Settings& settings, const Topology& topology,
               const std::vector<std::int32_t>& type_number)
    : group(system.groups.begin(), system.groups.end()), sites(system) {
  if (!system.perturbed_atoms.empty()) {
    charge.fill(topology.charge);
    type.fill(topology.type);
    perturbed.resize(topology.charge.size());
    for (const PerturbedAtom& b : system.perturbed_atoms) {
      charge[1][b.atom] = static_cast<float>(b.charge * std::sqrt(topology.coulomb_constant));
      type[1][b.atom] = type_number[b.type];
      perturbed[b.atom] = 1;
    }
    charges_differ = charge[0] != charge[1];
    dispersion_b = tail_in_state_b(system, settings.lj);
  }

  if (settings.lj.method == LjMethod::pme) {
    const std::size_t types = topology.type_count;
    for (std::size_t k = 0; k < types; ++k) {
      root_c6.push_back(
          static_cast<float>(std::sqrt(topology.lj_table[k * types + k].dispersion / 6.0)));
    }
    for (std::size_t atom = 0; atom < topology.type.size(); ++atom) {
      const double a = root_c6[topology.type[atom]];
      const double b = perturbed.empty() ? a : root_c6[type[1][atom]];
      c6_sum = {c6_sum[0] + a * a, c6_sum[1] + b * b};
      roots_differ = roots_differ || a != b;
    }
  }
  add_pairs(*this, system, topology);
}

}  // namespace nbtwin::extras
