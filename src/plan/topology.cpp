#include "plan/topology.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

#include "nbtwin/error.hpp"
#include "plan/list_plan.hpp"

namespace nbtwin {
namespace {

void set_atoms(Topology& t, const System& system) {
  const double scale = std::sqrt(t.coulomb_constant);
  t.charge.reserve(system.charges.size());
  t.type.reserve(system.types.size());
  for (const double q : system.charges) t.charge.push_back(static_cast<float>(q * scale));
  for (const std::int32_t type : system.types) t.type.push_back(t.vdw.number[type]);
  if (!system.perturbed_atoms.empty()) t.perturbed_index.resize(t.charge.size(), no_atom);
  for (const auto [atom, type, charge] : system.perturbed_atoms) {
    t.perturbed_index[atom] = static_cast<std::int32_t>(t.perturbed_atoms.size());
    t.perturbed_atoms.push_back(atom);
    t.perturbed_states.push_back(
        {{t.charge[atom], static_cast<float>(charge * scale)}, {t.type[atom], t.vdw.number[type]}});
    t.charge[atom] = 0;
    t.type[atom] = 0;
  }
}

/// The self terms must cancel the kernels' terms, so they take the sources as those round them.
void sum_states(Topology& t) {
  const double limit = t.charge_limit * std::sqrt(t.coulomb_constant);
  int bits = t.charge_limit > 0 ? most_gain_bits : 0;
  for (std::int32_t atom = 0; atom < t.atom_count(); ++atom) {
    const auto [charge, type] = t.states_of(atom);
    for (int state = 0; state < state_count; ++state) {
      const double q = charge[state];
      const double root = t.vdw.root[type[state]];
      t.in_state[state].net_charge += q;
      t.in_state[state].squared_charge += q * q;
      t.in_state[state].squared_root += root * root;
    }
    const double size = std::max(std::abs(charge[0]), std::abs(charge[1]));
    t.largest_charge = std::max(t.largest_charge, size);
    t.mean_abs_charge += size / t.atom_count();
    t.charges_differ = t.charges_differ || charge[0] != charge[1];
    t.roots_differ = t.roots_differ || t.vdw.root[type[0]] != t.vdw.root[type[1]];
    if (bits > 0) bits = std::min(bits, gain_bits(charge[0], limit));
  }
  t.largest_charge = std::max(t.largest_charge, limit * (1 + 2e-6));
  t.mean_abs_charge = std::max(t.mean_abs_charge, limit / 2);
  t.grid_gain = std::ldexp(1.0F, bits);
}

void set_mesh_sources(Topology& t) {
  const float largest_root = std::ranges::max(t.vdw.root);
  if (largest_root > 0) {
    int exponent = 0;
    std::frexp(largest_source(t) / largest_root, &exponent);
    t.dispersion_scale = std::ldexp(1.0F, exponent - 1);
  }
  if (largest_root == 0 && !t.has_perturbed_atoms()) return;
  for (std::int32_t atom = 0; atom < t.atom_count(); ++atom) {
    const auto [charge, type] = t.states_of(atom);
    if (t.has_perturbed_atoms()) t.charge_sources.push_back({charge[0], charge[1] - charge[0]});
    const float a = t.dispersion_scale * t.vdw.root[type[0]];
    const float b = t.dispersion_scale * t.vdw.root[type[1]];
    if (largest_root > 0) t.dispersion_sources.push_back({a, b - a});
  }
}

void set_partners(Topology& t, const System& system) {
  if (system.exclusions.size() > std::numeric_limits<std::int32_t>::max() / 2) {
    throw Error(ErrorKind::input, "the system has more than 2^30 exclusions");
  }
  std::vector<std::int32_t> start(t.charge.size() + 1);
  for (const auto [i, j] : system.exclusions) {
    ++start[i];
    ++start[j];
  }
  std::partial_sum(start.begin(), start.end(), start.begin());
  std::vector<std::int32_t> partners(start.back());
  for (const auto [i, j] : system.exclusions) {
    partners[--start[i]] = j;
    partners[--start[j]] = i;
  }

  t.partner_start.reserve(start.size());
  t.partner_start.push_back(0);
  for (std::int32_t i = 0; i < t.atom_count(); ++i) {
    const auto first = partners.begin() + start[i];
    const auto last = partners.begin() + start[i + 1];
    std::sort(first, last);
    std::for_each(first, std::unique(first, last), [&](std::int32_t j) {
      if (j != i) t.partner.push_back(j);
    });
    t.partner_start.push_back(static_cast<std::int32_t>(t.partner.size()));
  }
}

void set_excluded_pairs(Topology& t) {
  std::vector<AtomPair> general;
  std::vector<AtomPair> silent;
  for (std::int32_t i = 0; i < t.atom_count(); ++i) {
    for (std::int32_t k = t.partner_start[i]; k < t.partner_start[i + 1]; ++k) {
      const std::int32_t j = t.partner[k];
      if (j < i) continue;
      if (t.is_plain_exclusion(i, j)) {
        t.excluded.push_back({i, j});
        continue;
      }
      const AtomStates a = t.states_of(i);
      const AtomStates b = t.states_of(j);
      const auto acts = [&](int state) {
        return (a.charge[state] != 0 && b.charge[state] != 0) ||
               t.vdw.root[a.type[state]] * t.vdw.root[b.type[state]] != 0;
      };
      if (acts(0) || acts(1)) {
        general.push_back({i, j});
      } else if (t.charge[i] != 0 || t.charge[j] != 0) {
        silent.push_back({i, j});
      }
    }
  }
  const auto append = [&](const std::vector<AtomPair>& more) {
    t.excluded.insert(t.excluded.end(), more.begin(), more.end());
    return static_cast<std::int32_t>(t.excluded.size());
  };
  t.excluded_count = {append({}), append(general), append(silent)};
}

void set_scaled_pairs(Topology& t, const System& system) {
  const auto product = [&](double qq) { return static_cast<float>(qq * t.coulomb_constant); };
  const auto is_perturbed = [&](std::int32_t atom) {
    return t.has_perturbed_atoms() && t.perturbed_index[atom] != no_atom;
  };
  std::vector<const PerturbedPair*> in_b(system.pairs.size());
  for (const PerturbedPair& b : system.perturbed_pairs) in_b[b.pair] = &b;

  for (const bool plain_ones : {true, false}) {
    for (std::size_t k = 0; k < system.pairs.size(); ++k) {
      const ScaledPair& pair = system.pairs[k];
      const bool follows = pair.charge_scale != 0;
      const bool perturbed =
          in_b[k] != nullptr || (follows && (is_perturbed(pair.i) || is_perturbed(pair.j)));
      const bool is_plain =
          !perturbed && !pair.counts_as_short_range && !(follows && t.charge_limit > 0);
      if (is_plain != plain_ones) continue;
      const ScaledTerm term{
          LennardJones::coefficients(pair.lj),
          product(follows ? pair.charge_scale * system.charges[pair.i] * system.charges[pair.j]
                          : pair.charge_product),
          static_cast<float>(pair.charge_scale)};
      t.scaled.push_back({pair.i, pair.j});
      t.scaled_term.push_back(term);
      if (is_plain) continue;
      t.scaled_details.push_back(
          {in_b[k] != nullptr ? LennardJones::coefficients(in_b[k]->lj) : term.lj,
           in_b[k] != nullptr ? product(in_b[k]->charge_product) : term.qq, perturbed,
           pair.counts_as_short_range});
    }
  }
  const auto all = static_cast<std::int32_t>(t.scaled.size());
  t.scaled_count = {all - static_cast<std::int32_t>(t.scaled_details.size()), all, all};
}

}  // namespace

Topology::Topology(const System& system, const Settings& settings, TypePairs&& pairs)
    : Topology(system, settings, VdwTable(system, pairs)) {
  in_state[0].dispersion = in_state[1].dispersion = dispersion_tail(system, system.types, pairs);
  if (has_perturbed_atoms()) {
    std::vector<std::int32_t> types = system.types;
    for (const PerturbedAtom& b : system.perturbed_atoms) types[b.atom] = b.type;
    in_state[1].dispersion = dispersion_tail(system, types, pairs);
  }
}

Topology::Topology(const System& system, const Settings& settings, VdwTable table)
    : coulomb_constant(
          settings.coulomb.epsilon_r == 0 ? 0 : electric_conversion / settings.coulomb.epsilon_r),
      charge_limit(system.charge_limit),
      group_count(system.group_count),
      is_perturbed(!system.perturbed_atoms.empty() || !system.perturbed_pairs.empty()),
      vdw(std::move(table)),
      sites(system),
      group(system.groups.begin(), system.groups.end()),
      other_states(settings.free_energy.other_states) {
  set_atoms(*this, system);
  sum_states(*this);
  set_mesh_sources(*this);
  set_partners(*this, system);
  set_excluded_pairs(*this);
  set_scaled_pairs(*this, system);

  for (std::int32_t atom = 0; atom < atom_count(); ++atom) {
    const Strength own = strength_of(atom);
    mean_strength = {mean_strength.qq + own.qq / atom_count(),
                     mean_strength.vdw + 1.0 / atom_count() * own.vdw};
    vdw_share += type[atom] != 0 ? 1.0 / atom_count() : 0;
  }
  weight = list_weights(*this, settings);
}

AtomStates Topology::states_of(std::int32_t atom) const {
  if (has_perturbed_atoms() && perturbed_index[atom] != no_atom)
    return perturbed_states[perturbed_index[atom]];
  return {{charge[atom], charge[atom]}, {type[atom], type[atom]}};
}

Strength Topology::strength_of(std::int32_t atom) const {
  const auto [q, types] = states_of(atom);
  const Strength most{std::max({coulomb_constant * charge_limit * charge_limit, 1.0 * q[0] * q[0],
                                1.0 * q[1] * q[1]}),
                      larger(vdw.strength[types[0]], vdw.strength[types[1]])};
  // A perturbed atom's list lacks the further reach that its cluster's other atoms would give it.
  const double exposure = has_perturbed_atoms() && perturbed_index[atom] != no_atom ? 6 : 1;
  return {exposure * most.qq, exposure * most.vdw};
}

}  // namespace nbtwin
