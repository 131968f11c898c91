#include "conversion.hpp"

#include <algorithm>

#include "custom/force.hpp"
#include "standard/force.hpp"

namespace nbtwin::openmm {
namespace {

const OpenMM::NonbondedForce& only_nonbonded_force(const OpenMM::System& system) {
  std::vector<const OpenMM::NonbondedForce*> found;
  for (int n = 0; n < system.getNumForces(); ++n) {
    if (const auto* force = dynamic_cast<const OpenMM::NonbondedForce*>(&system.getForce(n)))
      found.push_back(force);
  }
  if (found.size() != 1)
    refuse("the System must have one NonbondedForce, but has " + std::to_string(found.size()));
  return *found.front();
}

/// Null if it does not fit beside the charges.
std::unique_ptr<CustomForce> beside(const Part& coulomb, const OpenMM::System& system,
                                    const OpenMM::CustomNonbondedForce& force) try {
  auto custom = std::make_unique<CustomForce>(system, force, Options{}, false);
  const bool fits =
      custom->part().is_present() && share_engines({&coulomb, &custom->part()}).size() == 1;
  return fits ? std::move(custom) : nullptr;
} catch (const Unfit&) {
  return nullptr;
}

void add_pairs(const Model& model, const Globals& globals, System& system) {
  for (std::size_t n = 0; n < model.exceptions.size(); ++n) {
    const auto [i, j] = model.exception_atoms[n];
    const auto [charge_product, sigma, epsilon] = model.exceptions[n].at(globals);
    if (charge_product == 0 && epsilon == 0) continue;
    system.pairs.push_back({i, j, charge_product, lj_pair(sigma, epsilon)});
  }
}

}  // namespace

Conversion convert(const OpenMM::System& given) {
  const OpenMM::NonbondedForce& force = only_nonbonded_force(given);
  const StandardForce standard(given, force, {});
  Parts parts{&standard.coulomb()};
  if (standard.lj().is_present()) parts.push_back(&standard.lj());
  bool corrects_dispersion = standard.method().corrects_dispersion;

  Conversion result;
  std::unique_ptr<CustomForce> lj;
  for (int n = 0; n < given.getNumForces(); ++n) {
    const auto* custom = dynamic_cast<const OpenMM::CustomNonbondedForce*>(&given.getForce(n));
    const bool may_be_lj = custom != nullptr && parts.size() == 1;
    if (may_be_lj) lj = beside(standard.coulomb(), given, *custom);
    if (may_be_lj && lj) {
      parts.push_back(&lj->part());
      corrects_dispersion = !lj->long_range().empty();
    } else if (&given.getForce(n) != &force) {
      result.left_out.push_back(given.getForce(n).getName());
    }
  }

  result.system = combined_system(parts);
  result.system.charge_limit = 0;
  add_pairs(standard.model(), default_globals(force), result.system);
  result.settings = combined_settings(parts);
  std::array<int, 3>& grid = result.settings.coulomb.pme.grid;
  std::ranges::transform(grid, standard.method().lj_grid, grid.begin(), std::ranges::max);
  if (corrects_dispersion)
    result.settings.lj.dispersion_correction = DispersionCorrection::all_energy_and_pressure;
  return result;
}

}  // namespace nbtwin::openmm
