#include "kinds.hpp"

#include <algorithm>
#include <bit>
#include <map>

namespace nbtwin::lammps {
namespace {

constexpr int most_groups = 16;
/// Each takes an engine of its own.
constexpr std::size_t most_corrections = 16;

}  // namespace

Kinds::Kinds(const Lammps& lmp) : lmp_(lmp), types_(lmp.atom->ntypes) {
  const LAMMPS_NS::Neighbor& neighbor = *lmp.neighbor;
  for (int k = 0; k < neighbor.nex_group; ++k)
    named_groups_ |= neighbor.ex1_bit[k] | neighbor.ex2_bit[k];
  const auto named = static_cast<unsigned>(named_groups_);
  if (std::popcount(named) > most_groups)
    lacks("neigh_modify exclude for more than " + std::to_string(most_groups) + " groups");
  std::vector<int> possible{0};
  for (unsigned mask = 0; (mask = (mask - named) & named) != 0;)
    possible.push_back(static_cast<int>(mask));
  std::ranges::sort(possible);
  std::vector<int> occurs(possible.size(), named == 0 ? 1 : 0);
  for (int atom = 0; named != 0 && atom < lmp.atom->nlocal; ++atom)
    occurs[std::ranges::lower_bound(possible, lmp.atom->mask[atom] & named_groups_) -
           possible.begin()] = 1;
  unite(lmp, occurs);
  for (std::size_t k = 0; k < possible.size(); ++k) {
    if (occurs[k] != 0) masks_.push_back(possible[k]);
  }
}

int Kinds::of(int atom) const {
  // A ghost's groups may have changed since it was sent, to a combination that is now gone.
  const auto found =
      std::lower_bound(masks_.begin(), masks_.end() - 1, lmp_.atom->mask[atom] & named_groups_);
  return types_ * static_cast<int>(found - masks_.begin()) + lmp_.atom->type[atom] - 1;
}

bool Kinds::are_excluded(int a, int b) const {
  const LAMMPS_NS::Neighbor& neighbor = *lmp_.neighbor;
  if (neighbor.nex_type > 0 && neighbor.ex_type[a % types_ + 1][b % types_ + 1] != 0) return true;
  const auto is_in = [&](int kind, int group) { return (masks_[kind / types_] & group) != 0; };
  for (int k = 0; k < neighbor.nex_group; ++k) {
    const int one = neighbor.ex1_bit[k];
    const int other = neighbor.ex2_bit[k];
    if ((is_in(a, one) && is_in(b, other)) || (is_in(b, one) && is_in(a, other))) return true;
  }
  return false;
}

System Kinds::tables_for(const System& of_types) const {
  const int count = of_massless_sites() + 1;
  System system{.type_count = count};
  system.lj_table.resize(static_cast<std::size_t>(count) * count);
  if (!of_types.buckingham_table.empty()) system.buckingham_table.resize(system.lj_table.size());
  std::map<std::pair<int, int>, const PairTable*> tables;
  for (const PairTable& table : of_types.pair_tables)
    tables[std::minmax(table.types[0], table.types[1])] = &table;
  for (int a = 0; a < of_massless_sites(); ++a) {
    for (int b = 0; b < of_massless_sites(); ++b) {
      if (are_excluded(a, b)) continue;
      const int s = a % types_;
      const int t = b % types_;
      system.lj_table[a * count + b] = of_types.lj_table[s * types_ + t];
      if (!system.buckingham_table.empty())
        system.buckingham_table[a * count + b] = of_types.buckingham_table[s * types_ + t];
      if (const auto table = tables.find(std::minmax(s, t)); a <= b && table != tables.end())
        system.pair_tables.emplace_back(*table->second).types = {a, b};
    }
  }
  return system;
}

std::vector<ChargeSubset> Kinds::coulomb_corrections() const {
  if (lmp_.neighbor->nex_type + lmp_.neighbor->nex_group == 0) return {};
  const int count = of_massless_sites();
  std::vector<int> is_charged(count);
  for (int atom = 0; atom < lmp_.atom->nlocal; ++atom) {
    if (lmp_.atom->q[atom] != 0) is_charged[of(atom)] = 1;
  }
  unite(lmp_, is_charged);

  // Kinds that are excluded from the same others form one class.
  std::map<std::vector<bool>, std::vector<int>> classes;
  for (int a = 0; a < count; ++a) {
    std::vector<bool> row(count);
    for (int b = 0; b < count; ++b) row[b] = is_charged[b] != 0 && are_excluded(a, b);
    if (is_charged[a] != 0) classes[row].push_back(a);
  }
  std::map<std::vector<bool>, double> weights;
  const auto count_in = [&](const std::vector<int>& some, const std::vector<int>& more,
                            double weight) {
    std::vector<bool> has_kind(count);
    for (const int kind : some) has_kind[kind] = true;
    for (const int kind : more) has_kind[kind] = true;
    weights[has_kind] += weight;
  };
  for (const auto& [row, a] : classes) {
    for (const auto& [other_row, b] : classes) {
      if (a.front() > b.front() || !row[b.front()]) continue;
      count_in(a, b, -1);
      if (a == b) continue;
      count_in(a, {}, 1);
      count_in(b, {}, 1);
    }
  }
  std::vector<ChargeSubset> subsets;
  for (const auto& [has_kind, weight] : weights) {
    if (weight != 0) subsets.push_back({has_kind, weight});
  }
  if (subsets.size() > most_corrections)
    lacks("neigh_modify exclude between so many sets of charged atoms");
  return subsets;
}

}  // namespace nbtwin::lammps
