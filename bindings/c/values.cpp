#include "bindings/c/values.hpp"

#include "nbtwin/fields.hpp"

namespace nbtwin::c {
namespace {

// Each is the last of its kind.
static_assert(NBTWIN_REFERENCE + 1 == choice_names<BackendKind>.size());
static_assert(NBTWIN_NEON + 1 == choice_names<Simd>.size());
static_assert(NBTWIN_PME + 1 == choice_names<CoulombMethod>.size());
static_assert(NBTWIN_CHARMM_FORCE_SWITCH + 1 == choice_names<LjModifier>.size());
static_assert(NBTWIN_CORRECT_ALL_ENERGY_AND_PRESSURE + 1 ==
              choice_names<DispersionCorrection>.size());
static_assert(NBTWIN_LJ_PME + 1 == choice_names<LjMethod>.size());
static_assert(NBTWIN_PROLATE + 1 == choice_names<Splitting>.size());
static_assert(NBTWIN_GAPSYS + 1 == choice_names<SoftCore>.size());
static_assert(NBTWIN_MESH_TERMS + 1 == choice_names<Terms>.size());
static_assert(NBTWIN_SITE_N + 1 == choice_names<SiteKind>.size());
static_assert(NBTWIN_LJ_RECIPROCAL + 1 == energy_terms.size());
static_assert(sizeof(Energies) <= NBTWIN_ENERGY_ROOM * sizeof(double));

PairTable to_table(const nbtwin_pair_table& given) {
  PairTable table{{given.types[0], given.types[1]}};
  if (given.accuracy != 0) table.accuracy = given.accuracy;
  const std::string name = "the table of types " + std::to_string(given.types[0]) + " and " +
                           std::to_string(given.types[1]);
  const std::size_t points =
      count_of(given.point_count, max_table_points, ("the point_count of " + name).c_str());
  if (given.energy != nullptr) {
    if (points > 0) refuse(name + " has both points and a function");
    return tabulate(
        table.types, [&](double r) { return given.energy(r, given.data); }, given.first, given.last,
        table.accuracy);
  }
  const auto numbers = [&](const double* values, const char* what) {
    return elements(values, points, 1, (what + name).c_str(),
                    [](const double* value) { return *value; });
  };
  table.distances = numbers(given.distances, "`distances` in ");
  table.energies = numbers(given.energies, "`energies` in ");
  if (given.forces != nullptr) table.forces = numbers(given.forces, "");
  return table;
}

void add_options(const nbtwin_system& s, System& system) {
  const std::size_t pairs = system.pairs.size();
  for (std::size_t k = 0; k < pairs && s.pair_charge_scales != nullptr; ++k) {
    system.pairs[k].charge_scale = s.pair_charge_scales[k];
  }
  for (std::size_t k = 0; k < pairs && s.pair_counts_as_short_range != nullptr; ++k) {
    system.pairs[k].counts_as_short_range = s.pair_counts_as_short_range[k] != 0;
  }
  system.charge_limit = s.charge_limit;

  system.perturbed_atoms =
      elements(s.perturbed_atoms,
               count_of(s.perturbed_atom_count, s.atom_count, "system.perturbed_atom_count"), 2,
               "system.perturbed_atoms", [&](const std::int32_t* b) {
                 const double* charges = &present(s.perturbed_charges, "system.perturbed_charges");
                 return PerturbedAtom{b[0], b[1], charges[(b - s.perturbed_atoms) / 2]};
               });
  system.perturbed_pairs = elements(
      s.perturbed_pairs,
      count_of(s.perturbed_pair_count, s.pair_count, "system.perturbed_pair_count"), 1,
      "system.perturbed_pairs", [&](const std::int64_t* pair) {
        const double* b = &present(s.perturbed_pair_values, "system.perturbed_pair_values") +
                          3 * (pair - s.perturbed_pairs);
        return PerturbedPair{*pair, b[0], {b[1], b[2]}};
      });
  system.sites = elements(
      s.sites, count_of(s.site_count, max_atoms, "system.site_count"), 6, "system.sites",
      [&](const std::int32_t* n) {
        const double* p = &present(s.site_parameters, "system.site_parameters") + (n - s.sites) / 2;
        return VirtualSite{
            n[0], static_cast<SiteKind>(n[1]), {n[2], n[3], n[4], n[5]}, {p[0], p[1], p[2]}};
      });
  system.group_count =
      static_cast<std::int32_t>(count_of(s.group_count, max_groups, "system.group_count"));
  system.groups = elements(s.groups, s.group_count > 0 ? system.charges.size() : 0, 1,
                           "system.groups", [](const std::int32_t* group) { return *group; });
  system.buckingham_table =
      elements(s.buckingham_table, s.buckingham_table != nullptr ? system.lj_table.size() : 0, 3,
               "", [](const double* p) {
                 return BuckinghamPair{p[0], p[1], p[2]};
               });
  system.pair_tables = elements(
      s.pair_tables,
      count_of(s.pair_table_count, s.type_count * s.type_count, "system.pair_table_count"), 1,
      "system.pair_tables", [](const nbtwin_pair_table* table) { return to_table(*table); });
}

/// Calls `use(C's field, C++'s field)` for each setting.
template <class C, class Cpp, class Use>
void for_each_field(C& c, Cpp& s, const Use& use) {
#define NBTWIN_USE_BOTH(path, c_field) use(c.c_field, s.path);
  NBTWIN_SETTINGS(NBTWIN_USE_BOTH)
#undef NBTWIN_USE_BOTH
}

}  // namespace

std::size_t count_of(std::int64_t count, std::int64_t most, const char* what) {
  if (count < 0 || count > most) {
    refuse(std::string(what) + " is " + std::to_string(count) + "; it must be from 0 to " +
           std::to_string(most));
  }
  return static_cast<std::size_t>(count);
}

System to_system(const nbtwin_system& s) {
  const std::size_t atoms = count_of(s.atom_count, max_atoms, "system.atom_count");
  const std::size_t types = count_of(s.type_count, most_types, "system.type_count");
  const std::size_t exclusions = count_of(s.exclusion_count, most_pairs, "system.exclusion_count");
  const std::size_t pairs = count_of(s.pair_count, most_pairs, "system.pair_count");
  if (pairs > 0) present(s.pair_atoms, "system.pair_atoms");
  const auto itself = [](const auto* number) { return *number; };
  System system{elements(s.charges, atoms, 1, "system.charges", itself),
                elements(s.types, atoms, 1, "system.types", itself),
                static_cast<std::int32_t>(types),
                elements(s.lj_table, types * types, 2, "system.lj_table",
                         [](const double* c) {
                           return LjPair{c[0], c[1]};
                         }),
                elements(s.exclusions, exclusions, 2, "system.exclusions",
                         [](const std::int32_t* atom) {
                           return Exclusion{atom[0], atom[1]};
                         }),
                elements(s.pair_values, pairs, 3, "system.pair_values", [&](const double* value) {
                  const std::int32_t* atom = s.pair_atoms + (value - s.pair_values) / 3 * 2;
                  return ScaledPair{atom[0], atom[1], value[0], {value[1], value[2]}};
                })};
  add_options(s, system);
  return system;
}

nbtwin_settings to_c(const Settings& settings) {
  nbtwin_settings result{};
  for_each_field(result, settings, []<class C, class Cpp>(C& to, const Cpp& from) {
    if constexpr (std::is_same_v<Cpp, std::string>) {
      to = from.empty() ? nullptr : from.c_str();
    } else if constexpr (std::is_array_v<C>) {
      std::ranges::copy(from, to);
    } else if constexpr (std::is_pointer_v<C>) {
      to = from.empty() ? nullptr : &from.front().coulomb;
    } else {
      to = static_cast<C>(from);
    }
  });
  result.other_state_count = std::ssize(settings.free_energy.other_states);
  return result;
}

Settings to_settings(const nbtwin_settings& given) {
  Settings result;
  for_each_field(given, result, []<class C, class Cpp>(const C& from, Cpp& to) {
    if constexpr (std::is_same_v<Cpp, std::string>) {
      to = from != nullptr ? from : "";
    } else if constexpr (std::is_array_v<C>) {
      std::ranges::copy(from, to.begin());
    } else if constexpr (!std::is_pointer_v<C>) {
      to = static_cast<Cpp>(from);
    }
  });
  result.free_energy.other_states =
      elements(given.other_states,
               count_of(given.other_state_count, max_other_states, "settings.other_state_count"), 2,
               "settings.other_states", [](const double* two) {
                 return Lambdas{two[0], two[1]};
               });
  return result;
}

}  // namespace nbtwin::c
