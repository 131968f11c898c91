#include "custom/kinds.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <set>

namespace nbtwin::openmm {
namespace {

constexpr std::size_t max_memberships = 512;

/// The sets that a particle is in, ascending. Those of group g are 2 g and 2 g + 1.
using Membership = std::vector<int>;

std::vector<Membership> read_memberships(const OpenMM::CustomNonbondedForce& force) {
  std::vector<Membership> of_atom(force.getNumParticles());
  for (int group = 0; group < force.getNumInteractionGroups(); ++group) {
    std::array<std::set<int>, 2> sets;
    force.getInteractionGroupParameters(group, sets[0], sets[1]);
    for (int side = 0; side < 2; ++side) {
      for (const int atom : sets.at(side)) {
        if (atom < 0 || atom >= std::ssize(of_atom))
          throw Unfit("an interaction group names particle " + std::to_string(atom) +
                      ", which it lacks");
        of_atom[atom].push_back(2 * group + side);
      }
    }
  }
  return of_atom;
}

int groups_with_pair(const Membership& one, const Membership& other) {
  int count = 0;
  int last_group = -1;
  for (const int set : one) {
    if (set / 2 == last_group || !std::ranges::binary_search(other, set ^ 1)) continue;
    last_group = set / 2;
    ++count;
  }
  return count;
}

/// Keeps the most populous nodes out of the cover for as long as no marked pair lies between them.
std::vector<bool> greedy_cover(const std::vector<std::int64_t>& population,
                               const std::function<bool(int, int)>& is_marked) {
  std::vector<int> order(population.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater{}, [&](int node) { return population[node]; });
  std::vector<bool> cover(population.size());
  std::vector<int> outside;
  for (const int node : order) {
    outside.push_back(node);
    cover[node] = std::ranges::any_of(outside, [&](int other) { return is_marked(node, other); });
    if (cover[node]) outside.pop_back();
  }
  return cover;
}

}  // namespace

InteractionGroups::InteractionGroups(const OpenMM::CustomNonbondedForce& force)
    : are_given(force.getNumInteractionGroups() > 0) {
  std::map<Membership, std::int32_t> numbers;
  for (const Membership& sets : read_memberships(force))
    membership.push_back(numbers.try_emplace(sets, std::ssize(numbers)).first->second);
  if (numbers.size() > max_memberships) {
    throw Unfit("its interaction groups divide the particles in over " +
                std::to_string(max_memberships) + " ways");
  }
  membership_count = static_cast<std::int32_t>(numbers.size());
  weights.resize(numbers.size() * numbers.size());
  for (const auto& [one, s] : numbers) {
    for (const auto& [other, t] : numbers)
      weights[s * numbers.size() + t] = are_given ? groups_with_pair(one, other) : 1;
  }
}

Kinds::Kinds(const OpenMM::CustomNonbondedForce& force, const Formula& formula,
             InteractionGroups fixed)
    : groups(std::move(fixed)) {
  std::map<std::pair<std::int32_t, Values>, std::int32_t> kind_of;
  std::pair<std::int32_t, Values> key;
  auto& [membership, parameters] = key;
  for (int atom = 0; atom < force.getNumParticles(); ++atom) {
    membership = groups.membership[atom];
    force.getParticleParameters(atom, parameters);
    if (parameters.size() != formula.parameter_count())
      throw Unfit("particle " + std::to_string(atom) + " has the wrong number of parameters");
    for (std::size_t k = 0; k < parameters.size(); ++k) {
      if (!formula.uses_parameter(k)) parameters[k] = 0;
      if (!std::isfinite(parameters[k]))
        throw Unfit("particle " + std::to_string(atom) + " has a parameter that is not finite");
    }
    const auto [entry, is_new] = kind_of.try_emplace(key, count());
    if (is_new) all.push_back({parameters, membership, 0});
    ++all[entry->second].population;
    of_atom.push_back(entry->second);
  }
}

std::int64_t Kinds::population_of(const std::vector<bool>& chosen) const {
  std::int64_t sum = 0;
  for (int s = 0; s < count(); ++s) sum += chosen[s] ? all[s].population : 0;
  return sum;
}

std::vector<bool> Kinds::cover(const std::function<bool(int, int)>& is_marked) const {
  std::vector<std::int64_t> population;
  population.reserve(all.size());
  for (const Kind& kind : all) population.push_back(kind.population);
  return greedy_cover(population, is_marked);
}

std::vector<bool> Kinds::cover_of_groups() const {
  std::vector<std::int64_t> population(groups.membership_count);
  for (const Kind& kind : all) population[kind.membership] += kind.population;
  const std::vector<bool> memberships =
      greedy_cover(population, [&](int s, int t) { return groups.weight(s, t) != 0; });
  std::vector<bool> chosen;
  chosen.reserve(all.size());
  for (const Kind& kind : all) chosen.push_back(memberships[kind.membership]);
  return chosen;
}

}  // namespace nbtwin::openmm
