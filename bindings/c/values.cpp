#include "bindings/c/values.hpp"

namespace nbtwin::c {
namespace {

static_assert(NBTWIN_REFERENCE == static_cast<int>(BackendKind::reference));
static_assert(NBTWIN_NEON == static_cast<int>(Simd::neon));
static_assert(NBTWIN_PME == static_cast<int>(CoulombMethod::pme));
static_assert(NBTWIN_POTENTIAL_SWITCH == static_cast<int>(LjModifier::potential_switch));
static_assert(NBTWIN_CORRECT_ALL_ENERGY_AND_PRESSURE ==
              static_cast<int>(DispersionCorrection::all_energy_and_pressure));
static_assert(NBTWIN_LJ_PME == static_cast<int>(LjMethod::pme));
static_assert(NBTWIN_MESH_TERMS == static_cast<int>(Terms::mesh));
static_assert(NBTWIN_SITE_N == static_cast<int>(SiteKind::weighted));
static_assert(offsetof(Energies, lj_reciprocal) == NBTWIN_LJ_RECIPROCAL * sizeof(double));
static_assert(sizeof(Energies) <= NBTWIN_ENERGY_ROOM * sizeof(double));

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
}

/// Calls `use(C's field, C++'s field)` for each setting.
template <class C, class Cpp, class Use>
void for_each_setting(C& c, Cpp& s, const Use& use) {
  use(c.backend, s.backend);
  use(c.simd, s.simd);
  use(c.threads, s.threads);
  use(c.exact, s.exact);
  use(c.device, s.device);
  use(c.coulomb_method, s.coulomb.method);
  use(c.coulomb_potential_shift, s.coulomb.potential_shift);
  use(c.coulomb_cutoff, s.coulomb.cutoff);
  use(c.epsilon_r, s.coulomb.epsilon_r);
  use(c.epsilon_rf, s.coulomb.epsilon_rf);
  use(c.pme_order, s.coulomb.pme.order);
  for (std::size_t axis = 0; axis < 3; ++axis) use(c.pme_grid[axis], s.coulomb.pme.grid[axis]);
  use(c.pme_tolerance, s.coulomb.pme.tolerance);
  use(c.pme_spacing, s.coulomb.pme.spacing);
  use(c.gromacs_background_virial, s.coulomb.pme.gromacs_background_virial);
  use(c.tune, s.tune);
  use(c.force_error, s.force_error);
  use(c.lj_modifier, s.lj.modifier);
  use(c.dispersion_correction, s.lj.dispersion_correction);
  use(c.lj_cutoff, s.lj.cutoff);
  use(c.lj_switch_from, s.lj.switch_from);
  use(c.drift_tolerance, s.list.drift_tolerance);
  use(c.time_step, s.list.time_step);
  use(c.inner_buffer, s.list.inner_buffer);
  use(c.outer_buffer, s.list.outer_buffer);
  use(c.debug_checks, s.debug.checks);
  use(c.check_every, s.debug.check_every);
  use(c.capture, s.debug.capture);
  use(c.pme_slab, s.coulomb.pme.slab);
  use(c.lj_method, s.lj.method);
  use(c.epsilon_surface, s.coulomb.pme.epsilon_surface);
  use(c.lj_pme_tolerance, s.lj.pme_tolerance);
  use(c.coulomb_lambda, s.free_energy.lambdas.coulomb);
  use(c.lj_lambda, s.free_energy.lambdas.lj);
  use(c.soft_core_alpha, s.free_energy.soft_core_alpha);
  use(c.soft_core_sigma, s.free_energy.soft_core_sigma);
  use(c.soft_core_least_sigma, s.free_energy.soft_core_least_sigma);
  use(c.soft_core_power, s.free_energy.soft_core_power);
  use(c.soft_core_coulomb, s.free_energy.soft_core_coulomb);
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
  for_each_setting(result, settings, []<class C, class Cpp>(C& to, const Cpp& from) {
    if constexpr (std::is_same_v<Cpp, std::string>) {
      to = from.empty() ? nullptr : from.c_str();
    } else {
      to = static_cast<C>(from);
    }
  });
  const std::vector<Lambdas>& others = settings.free_energy.other_states;
  result.other_state_count = std::ssize(others);
  result.other_states = others.empty() ? nullptr : &others.front().coulomb;
  return result;
}

Settings to_settings(const nbtwin_settings& given) {
  Settings result;
  for_each_setting(given, result, []<class C, class Cpp>(const C& from, Cpp& to) {
    if constexpr (std::is_same_v<Cpp, std::string>) {
      to = from != nullptr ? from : "";
    } else {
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
