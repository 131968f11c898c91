#include "engine/topology.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <map>
#include <numeric>
#include <span>

#include "engine/list_plan.hpp"
#include "extras/tables.hpp"
#include "nbtwin/error.hpp"

namespace nbtwin {
namespace {

void set_charges(Topology& t, const System& system) {
  const double scale = std::sqrt(t.coulomb_constant);
  t.charge.reserve(system.charges.size());
  for (const double q : system.charges) {
    t.charge.push_back(static_cast<float>(q * scale));
    // The self term must cancel the kernels' terms, so it takes the charges as they round them.
    const double rounded = t.charge.back();
    t.net_charge += rounded;
    t.squared_charge += rounded * rounded;
    t.largest_charge = std::max(t.largest_charge, std::abs(rounded));
    t.mean_abs_charge += std::abs(rounded) / static_cast<double>(system.charges.size());
  }
  for (const PerturbedAtom& b : system.perturbed_atoms) {
    t.largest_charge = std::max(t.largest_charge, std::abs(b.charge * scale));
    t.mean_abs_charge += std::max(std::abs(b.charge * scale) - std::abs(t.charge[b.atom]), 0.0) /
                         static_cast<double>(system.charges.size());
  }
  t.largest_charge = std::max(t.largest_charge, t.charge_limit * scale * (1 + 2e-6));
  t.mean_abs_charge = std::max(t.mean_abs_charge, t.charge_limit * scale / 2);
  int bits = t.charge_limit > 0 ? most_gain_bits : 0;
  for (std::size_t atom = 0; atom < t.charge.size() && bits > 0; ++atom) {
    bits = std::min(bits, gain_bits(t.charge[atom], t.charge_limit * scale));
  }
  t.grid_gain = std::ldexp(1.0F, bits);
}

/// Drops unused types and merges equal ones, so that the table is as small as it can be. Returns
/// the number that each of the system's types has now.
std::vector<std::int32_t> set_types(Topology& t, const System& system) {
  const auto given = static_cast<std::size_t>(system.type_count);
  std::vector<double> share(given);
  for (const std::int32_t type : system.types) {
    share[type] += 1 / static_cast<double>(system.types.size());
  }
  for (const PerturbedAtom& b : system.perturbed_atoms) {
    share[b.type] += 1 / static_cast<double>(system.types.size());
  }
  std::vector<std::size_t> used;
  for (std::size_t type = 0; type < given; ++type) {
    if (share[type] > 0) used.push_back(type);
  }

  std::map<std::vector<double>, std::int32_t> number_of_row{
      {std::vector<double>(2 * used.size()), 0}};
  std::vector<std::int32_t> number(given);
  for (const std::size_t a : used) {
    std::vector<double> row;
    for (const std::size_t b : used) {
      const LjPair& lj = system.lj_table[a * given + b];
      row.insert(row.end(), {lj.c6, lj.c12});
      t.mean_abs_c6 += share[a] * share[b] * std::abs(lj.c6);
    }
    const auto next = static_cast<std::int32_t>(number_of_row.size());
    number[a] = number_of_row.try_emplace(std::move(row), next).first->second;
  }

  const std::size_t count = number_of_row.size();
  t.type_count = static_cast<std::int32_t>(count);
  t.lj_table.resize(count * count);
  for (const std::size_t a : used) {
    for (const std::size_t b : used) {
      t.lj_table[number[a] * count + number[b]] = coefficients(system.lj_table[a * given + b]);
    }
  }
  t.lj_strength.resize(count);
  for (const std::size_t a : used) {
    LjPair& strength = t.lj_strength[number[a]];
    for (const std::size_t b : used) {
      const LjPair& cross = system.lj_table[a * given + b];
      const LjPair& own = system.lj_table[b * given + b];
      strength = {std::max(strength.c6, 2 * std::abs(cross.c6) - std::abs(own.c6)),
                  std::max(strength.c12, 2 * std::abs(cross.c12) - std::abs(own.c12))};
    }
  }
  t.type.reserve(system.types.size());
  for (const std::int32_t type : system.types) t.type.push_back(number[type]);
  return number;
}

void set_exclusions(Topology& t, const System& system) {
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
      if (j > i && t.may_be_charged(i) && t.may_be_charged(j)) t.excluded.push_back({i, j});
    });
    t.partner_start.push_back(static_cast<std::int32_t>(t.partner.size()));
  }
}

}  // namespace

Topology::Topology(const System& system, const Settings& settings)
    : coulomb_constant(
          settings.coulomb.epsilon_r == 0 ? 0 : electric_conversion / settings.coulomb.epsilon_r),
      charge_limit(system.charge_limit),
      group_count(system.group_count),
      is_perturbed(!system.perturbed_atoms.empty() || !system.perturbed_pairs.empty()),
      has_perturbed_atoms(!system.perturbed_atoms.empty()),
      dispersion(dispersion_tail(system, settings.lj)) {
  set_charges(*this, system);
  const std::vector<std::int32_t> type_number = set_types(*this, system);
  tables = std::make_shared<const extras::Tables>(system, settings, *this, type_number);
  for (const PerturbedAtom& b : system.perturbed_atoms) {
    charge[b.atom] = 0;
    type[b.atom] = 0;
  }
  set_exclusions(*this, system);
  for (std::int32_t atom = 0; atom < atom_count(); ++atom) {
    const auto [qq, c6, c12] = strength_of(atom);
    mean_strength.qq += qq / atom_count();
    mean_strength.c6 += c6 / atom_count();
    mean_strength.c12 += c12 / atom_count();
  }
  weight = list_weights(*this, settings);
  for (const extras::NamedPair& pair : std::span(tables->pairs).subspan(tables->own_pairs)) {
    scaled.push_back({pair.i, pair.j});
    scaled_term.push_back({pair.states.lj[0], pair.states.qq[0], 0});
  }
  const PmeSettings& pme = settings.coulomb.pme;
  has_extras =
      varies() || tables->own_pairs > 0 || !system.sites.empty() ||
      settings.lj.method == LjMethod::pme ||
      (settings.coulomb.method == CoulombMethod::pme && (pme.slab || pme.epsilon_surface != 0));
}

Strength Topology::strength_of(std::int32_t atom) const {
  Strength most{coulomb_constant * charge_limit * charge_limit};
  const auto include = [&](double q, std::int32_t lj_type) {
    const LjPair& lj = lj_strength[lj_type];
    most = {std::max(most.qq, q * q), std::max(most.c6, lj.c6), std::max(most.c12, lj.c12)};
  };
  include(charge[atom], type[atom]);
  for (int state = 0; has_perturbed_atoms && state < state_count; ++state) {
    include(tables->charge[state][atom], tables->type[state][atom]);
  }
  return most;
}

}  // namespace nbtwin
