#include "standard/varying_lj.hpp"

#include <algorithm>
#include <bit>

namespace nbtwin::openmm {

bool has_few_varying_lj(const StandardForce& force) {
  const auto varies = [](const Parameters& particle) {
    return std::ranges::any_of(particle.offsets,
                               [](const auto& by) { return by.scale[1] != 0 || by.scale[2] != 0; });
  };
  const auto count = std::ranges::count_if(force.model().particles, varies);
  return count > 0 && count <= 128 && force.method().lj_alpha == 0 && force.lj().direct_groups != 0;
}

std::unique_ptr<OpenMM::CustomNonbondedForce> lj_as_custom(const StandardForce& force) {
  // The names must differ from those of the user's global parameters.
  auto custom = std::make_unique<OpenMM::CustomNonbondedForce>(
      "4*sqrt(nbtwin_epsilon1*nbtwin_epsilon2)*nbtwin_x*(nbtwin_x - 1);"
      "nbtwin_x = ((nbtwin_sigma1 + nbtwin_sigma2)/(2*r))^6");
  const Globals& globals = force.globals();
  for (const auto& [name, value] : globals) custom->addGlobalParameter(name, value);
  for (const std::string name : {"nbtwin_sigma", "nbtwin_epsilon"}) {
    std::string sum = name + "_base";
    custom->addPerParticleParameter(sum);
    for (const auto& global : globals) {
      const std::string scale =
          name + "_" + std::to_string(custom->getNumPerParticleParameters()) + "_";
      custom->addPerParticleParameter(scale);
      sum += " + " + global.first + "*" + scale;
    }
    custom->addComputedValue(name, sum);
  }
  for (const Parameters& particle : force.model().particles) {
    std::vector<double> values;
    for (const std::size_t which : {1, 2}) {
      const std::size_t first = values.size();
      values.resize(first + 1 + globals.size());
      values[first] = particle.base.at(which);
      for (const auto& [global, scale] : particle.offsets)
        values[first + 1 + std::distance(globals.begin(), globals.find(global))] += scale.at(which);
    }
    custom->addParticle(values);
  }
  for (const auto& [i, j] : *force.lj().exclusions) custom->addExclusion(i, j);

  const LjSettings& lj = force.method().lj;
  using enum OpenMM::CustomNonbondedForce::NonbondedMethod;
  custom->setName("NonbondedForce");
  custom->setForceGroup(std::countr_zero(force.lj().direct_groups));
  custom->setNonbondedMethod(force.method().periodic ? CutoffPeriodic : CutoffNonPeriodic);
  custom->setCutoffDistance(lj.cutoff);
  custom->setUseSwitchingFunction(lj.modifier == LjModifier::potential_switch);
  custom->setSwitchingDistance(lj.switch_from);
  return custom;
}

}  // namespace nbtwin::openmm
