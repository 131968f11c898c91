#include "part.hpp"

#include <algorithm>
#include <iterator>
#include <optional>

namespace nbtwin::openmm {
namespace {

/// Each pair of types gets a copy of its table, so combined types must stay few.
constexpr int max_types_with_tables = 128;

/// The types of several parts together: one for each combination that some atom has.
struct CombinedTypes {
  std::vector<std::int32_t> of_atom;
  std::vector<std::int32_t> first_atom;  ///< Of each type.

  explicit CombinedTypes(const Parts& parts) {
    const System& first = parts.front()->system;
    of_atom.resize(std::max(first.charges.size(), first.types.size()));
    first_atom = {0};
    for (const Part* part : parts) {
      if (!part->is_coulomb) split_by(part->system);
    }
  }
  [[nodiscard]] int count() const { return static_cast<int>(first_atom.size()); }

 private:
  void split_by(const System& system) {
    std::vector<std::int32_t> number(first_atom.size() * system.type_count, -1);
    first_atom.clear();
    for (std::size_t atom = 0; atom < of_atom.size(); ++atom) {
      std::int32_t& type =
          number[of_atom[atom] * std::size_t(system.type_count) + system.types[atom]];
      if (type < 0) {
        type = count();
        first_atom.push_back(static_cast<std::int32_t>(atom));
      }
      of_atom[atom] = type;
    }
  }
};

/// What one part has between two atoms.
class Lookup {
 public:
  explicit Lookup(const System& system) : system_(system) {
    for (const PairTable& table : system.pair_tables)
      tables_[std::minmax(table.types[0], table.types[1])] = &table;
  }

  [[nodiscard]] LjPair lj(int i, int j) const { return system_.lj_table[entry(i, j)]; }
  [[nodiscard]] BuckinghamPair buckingham(int i, int j) const {
    return system_.buckingham_table.empty() ? BuckinghamPair{}
                                            : system_.buckingham_table[entry(i, j)];
  }
  [[nodiscard]] const PairTable* table(int i, int j) const {
    const auto found = tables_.find(std::minmax(system_.types[i], system_.types[j]));
    return found != tables_.end() ? found->second : nullptr;
  }
  [[nodiscard]] bool acts(int i, int j) const {
    return lj(i, j) != LjPair{} || buckingham(i, j) != BuckinghamPair{} || table(i, j) != nullptr;
  }

 private:
  [[nodiscard]] std::size_t entry(int i, int j) const {
    return system_.types[i] * std::size_t(system_.type_count) + system_.types[j];
  }

  const System& system_;
  std::map<std::pair<int, int>, const PairTable*> tables_;
};

/// An engine has the exclusions of its first part. Another may differ where it does not act.
bool keeps_exclusions(const Part& first, const Part& next) {
  Exclusions disputed;
  std::ranges::set_symmetric_difference(*first.exclusions, *next.exclusions,
                                        std::back_inserter(disputed));
  const Lookup lookup(next.system);
  return std::ranges::none_of(
      disputed, [&](const auto& pair) { return lookup.acts(pair.first, pair.second); });
}

/// Whether a part is the same under the settings of another.
bool ends_as(const Part& part, const Part& other) {
  const bool is_shifted = other.lj.modifier == LjModifier::potential_shift;
  return part.lj == other.lj ||
         (part.ends_at_zero && is_shifted && part.lj.cutoff == other.lj.cutoff);
}

bool can_be_added(const Part& a, const Part& b) {
  const auto stays_alone = [](const Part& part) {
    // The mesh would take another part's c6 too, and Buckingham beside LJ has no quick kernel.
    return part.lj.method == LjMethod::pme || !part.system.buckingham_table.empty();
  };
  return !stays_alone(a) && !stays_alone(b) && (ends_as(a, b) || ends_as(b, a)) &&
         (a.system.pair_tables.empty() || b.system.pair_tables.empty());
}

bool can_join(Parts parts, const Part& next) {
  const Part& first = *parts.front();
  if (next.is_coulomb || next.periodic != first.periodic ||
      (next.direct_groups == 0) != (first.direct_groups == 0) || !keeps_exclusions(first, next)) {
    return false;
  }
  // An engine has one grid.
  if (next.lj.method == LjMethod::pme &&
      (next.exclusions != first.exclusions || first.options.tune ||
       next.coulomb.pme.grid != first.coulomb.pme.grid)) {
    return false;
  }
  if (parts.size() == 1 && first.is_coulomb) return true;
  for (const Part* part : parts) {
    if (!part->is_coulomb && !can_be_added(*part, next)) return false;
  }
  parts.push_back(&next);
  const bool has_tables = std::ranges::any_of(
      parts, [](const Part* part) { return !part->system.pair_tables.empty(); });
  return CombinedTypes(parts).count() <= (has_tables ? max_types_with_tables : max_types);
}

void add_potential(const System& part, const std::vector<std::int32_t>& first_atom, System& sum) {
  const Lookup lookup(part);
  if (!part.buckingham_table.empty()) sum.buckingham_table.resize(sum.lj_table.size());
  std::size_t entry = 0;
  for (std::int32_t s = 0; s < sum.type_count; ++s) {
    for (std::int32_t t = 0; t < sum.type_count; ++t, ++entry) {
      const int i = first_atom[s];
      const int j = first_atom[t];
      sum.lj_table[entry].c6 += lookup.lj(i, j).c6;
      sum.lj_table[entry].c12 += lookup.lj(i, j).c12;
      if (!part.buckingham_table.empty()) sum.buckingham_table[entry] = lookup.buckingham(i, j);
      if (const PairTable* table = lookup.table(i, j); table != nullptr && s <= t)
        sum.pair_tables.emplace_back(*table).types = {s, t};
    }
  }
}

}  // namespace

void Part::set_potential(const LjSettings& settings, System potential) {
  if (lj == settings && system.types == potential.types && system.lj_table == potential.lj_table &&
      system.buckingham_table == potential.buckingham_table &&
      system.pair_tables == potential.pair_tables) {
    return;
  }
  lj = settings;
  system = std::move(potential);
  ++version;
}

std::vector<Parts> share_engines(Parts parts) {
  std::ranges::stable_partition(parts, &Part::is_coulomb);
  std::vector<Parts> sets;
  for (const Part* part : parts) {
    const auto host =
        std::ranges::find_if(sets, [&](const Parts& set) { return can_join(set, *part); });
    (host != sets.end() ? *host : sets.emplace_back()).push_back(part);
  }
  return sets;
}

System combined_system(const Parts& parts) {
  const Part& first = *parts.front();
  const CombinedTypes types(parts);
  System system{.charges = first.system.charges,
                .types = types.of_atom,
                .type_count = types.count(),
                .lj_table = std::vector<LjPair>(std::size_t(types.count()) * types.count()),
                .charge_limit = first.system.charge_limit};
  system.charges.resize(system.types.size());
  system.exclusions.reserve(first.exclusions->size());
  for (const auto& [i, j] : *first.exclusions) system.exclusions.push_back({i, j});
  for (const Part* part : parts) {
    if (!part->is_coulomb) add_potential(part->system, types.first_atom, system);
  }
  return system;
}

Settings combined_settings(const Parts& parts) {
  const Part& first = *parts.front();
  const Part* ending = &first;
  for (const Part* part : parts) {
    if (ending->is_coulomb || !ends_as(*part, *ending)) ending = part;
  }
  Settings settings{.coulomb = first.coulomb, .lj = ending->lj};
  if (!first.is_coulomb) {
    settings.coulomb.method = CoulombMethod::cutoff;
    // Past the Coulomb cut-off, the lists hold no atoms that lack LJ.
    settings.coulomb.cutoff = first.lj.cutoff * (first.lj.method == LjMethod::pme ? 0.1 : 1);
  }
  return settings;
}

}  // namespace nbtwin::openmm
