// The checks of what only some systems have: changing charges, perturbation, groups and sites.
#include "plan/validation.hpp"

#include "base/refusal.hpp"
#include "physics/potentials/lennard_jones.hpp"
#include "plan/site_table.hpp"

namespace nbtwin {
namespace {

void check_lambdas(std::string_view what, const Lambdas& lambdas) {
  check_range(fmt::format("{}.coulomb", what), lambdas.coulomb, 0, 1);
  check_range(fmt::format("{}.lj", what), lambdas.lj, 0, 1);
}

void check_free_energy(const FreeEnergySettings& f) {
  validate(f.lambdas);
  if (f.other_states.size() > max_other_states) {
    refuse("free_energy.other_states has {} states; the limit is {}", f.other_states.size(),
           max_other_states);
  }
  for (std::size_t k = 0; k < f.other_states.size(); ++k) {
    check_lambdas(fmt::format("free_energy.other_states[{}]", k), f.other_states[k]);
  }
  check_choice("free_energy.soft_core", f.soft_core);
  if (f.soft_core == SoftCore::gapsys) {
    check_range("free_energy.gapsys_lj_scale", f.gapsys_lj_scale, 0, 1);
    check_range("free_energy.gapsys_coulomb_scale", f.gapsys_coulomb_scale, 0, 1e3);
    check_range("free_energy.soft_core_sigma", f.soft_core_sigma, 0, 1e3);
  }
  check_range("free_energy.soft_core_alpha", f.soft_core_alpha, 0, 1e3);
  if (f.soft_core_alpha == 0) return;
  check_range("free_energy.soft_core_power", f.soft_core_power, 1, 2);
  check_range("free_energy.soft_core_sigma", f.soft_core_sigma, 0, 1e3);
  check_range("free_energy.soft_core_least_sigma", f.soft_core_least_sigma, 0, 1e3);
}

void check_perturbation(const System& system) {
  std::vector<bool> seen(system.perturbed_atoms.empty() ? 0 : system.charges.size());
  for (const auto [atom, type, charge] : system.perturbed_atoms) {
    if (static_cast<std::size_t>(atom) >= seen.size()) {
      refuse("atom {} is perturbed, but the system has {} atoms, numbered from 0", atom,
             seen.size());
    }
    if (seen[atom]) refuse("atom {} is perturbed twice", atom);
    seen[atom] = true;
    if (!fits(charge, max_charge)) {
      refuse("atom {} has the charge {} in state B; it must be finite and at most {} in size", atom,
             charge, max_charge);
    }
    if (type < 0 || type >= system.type_count) {
      refuse("atom {} has the LJ type {} in state B, but type_count is {}", atom, type,
             system.type_count);
    }
  }
  seen.assign(system.perturbed_pairs.empty() ? 0 : system.pairs.size(), false);
  for (const auto& [pair, charge_product, lj] : system.perturbed_pairs) {
    if (static_cast<std::size_t>(pair) >= seen.size()) {
      refuse("1-4 pair {} is perturbed, but the system has {}, numbered from 0", pair, seen.size());
    }
    if (seen[pair]) refuse("1-4 pair {} is perturbed twice", pair);
    seen[pair] = true;
    if (!fits(charge_product, max_charge * max_charge) || !LennardJones::is_in_range(lj)) {
      refuse("1-4 pair {} has a parameter in state B that is too large or not finite", pair);
    }
  }
}

void check_groups(const System& system) {
  check_range("group_count", system.group_count, 0, max_groups);
  if (system.group_count == 0 && system.groups.empty()) return;
  if (system.groups.size() != system.charges.size()) {
    refuse("the system has {} atoms, but groups for {}", system.charges.size(),
           system.groups.size());
  }
  for (std::size_t atom = 0; atom < system.groups.size(); ++atom) {
    const std::int32_t group = system.groups[atom];
    if (group < 0 || group >= system.group_count) {
      refuse("atom {} is in group {}, but group_count is {}", atom, group, system.group_count);
    }
  }
}

}  // namespace

void validate(const Lambdas& lambdas) { check_lambdas("free_energy.lambdas", lambdas); }

void validate_charges(const std::vector<double>& charges, double limit) {
  for (std::size_t atom = 0; atom < charges.size(); ++atom) {
    if (is_within_limit(charges[atom], limit)) continue;
    refuse("atom {} has the charge {}; it must be finite and within the system's charge_limit, {}",
           atom, charges[atom], limit);
  }
}

void validate_features(const System& system, const Settings& settings) {
  check_free_energy(settings.free_energy);
  check_perturbation(system);
  check_range("charge_limit", system.charge_limit, 0, max_charge);
  if (system.charge_limit > 0) {
    if (!system.perturbed_atoms.empty() || !system.perturbed_pairs.empty()) {
      refuse("a perturbed system cannot have a charge_limit: its states fix its charges");
    }
    validate_charges(system.charges, system.charge_limit);
  }
  if (settings.free_energy.soft_core == SoftCore::gapsys && !system.perturbed_atoms.empty() &&
      (!system.buckingham_table.empty() || !system.pair_tables.empty())) {
    refuse("the soft core gapsys is defined for LJ alone; with Buckingham or tables, take beutler");
  }
  check_groups(system);
  std::ignore = SiteTable(system);
}

}  // namespace nbtwin
