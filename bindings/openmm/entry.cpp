// What the Python module calls. Each function passes its results to `give`, by kind.
#include "forces.hpp"
#include "reading.hpp"

namespace nbtwin::openmm {
namespace {

using Give = void (*)(const char* kind, const void* value);

template <class Work>
void reporting(Give give, const Work& work) {
  try {
    work();
  } catch (const std::exception& error) {
    give("error", error.what());
  }
}

void add_pairs(const Model& model, const Globals& globals, System& system) {
  for (std::size_t n = 0; n < model.exceptions.size(); ++n) {
    const auto [i, j] = model.exception_atoms[n];
    const auto [charge_product, sigma, epsilon] = model.exceptions[n].at(globals);
    if (charge_product == 0 && epsilon == 0) continue;
    system.pairs.push_back({i, j, charge_product, lj_pair(sigma, epsilon)});
  }
}

void convert(const OpenMM::System& given, Give give) {
  const auto forces = forces_of<const OpenMM::NonbondedForce>(given);
  if (forces.size() != 1) {
    refuse("the System must have one NonbondedForce, but has " + std::to_string(forces.size()));
  }
  const OpenMM::NonbondedForce& force = *forces.front();
  const OpenMM::CustomNonbondedForce* lj = nullptr;
  for (int n = 0; n < given.getNumForces(); ++n) {
    const auto* custom = dynamic_cast<const OpenMM::CustomNonbondedForce*>(&given.getForce(n));
    if (lj == nullptr && custom != nullptr && holds_lj_of(*custom, force)) {
      lj = custom;
    } else if (&given.getForce(n) != &force) {
      give("left out", given.getForce(n).getName().c_str());
    }
  }

  Method method = read_method(given, force, lj, {});
  Model model = read_model(given, force, method);
  if (lj != nullptr) model.table = read_table(*lj, false);
  const Globals globals = default_globals(force);
  System system = make_system(model, globals);
  add_pairs(model, globals, system);
  if (method.corrects_dispersion) {
    method.settings.lj.dispersion_correction = DispersionCorrection::all_energy_and_pressure;
  }
  give("system", &system);
  give("settings", &method.settings);
}

}  // namespace

extern "C" {

NBTWIN_API void nbtwin_openmm_start() { register_proxies(); }

NBTWIN_API void nbtwin_openmm_replace(Give give, OpenMM::System* system, bool tune,
                                      double drift_tolerance) {
  reporting(give, [&] { replace_forces(*system, {tune, drift_tolerance}); });
}

NBTWIN_API void nbtwin_openmm_convert(Give give, const OpenMM::System* system) {
  reporting(give, [&] { convert(*system, give); });
}

NBTWIN_API void nbtwin_openmm_describe(Give give, OpenMM::Context* context) {
  reporting(give, [&] {
    const Report report = kernel_in(*context).report();
    give("info", &report.info);
    give("settings", &report.settings);
    give("statistics", &report.statistics);
  });
}
}

}  // namespace nbtwin::openmm
