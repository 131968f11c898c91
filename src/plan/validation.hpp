// The checks of a system and its settings.
#pragma once

#include "nbtwin/settings.hpp"
#include "nbtwin/system.hpp"
#include "plan/box.hpp"

namespace nbtwin {

/// Throws an input error that names the atom, type or setting at fault. The numerical
/// parameters of a method that is not in use may hold anything.
void validate(const System& system, const Settings& settings);

/// Its share for changing charges, perturbation, groups and sites.
void validate_features(const System& system, const Settings& settings);
void validate(const Lambdas& lambdas);
/// For `Engine::set_charges`.
void validate_charges(const std::vector<double>& charges, double limit);

[[nodiscard]] inline bool needs_grid(const Settings& settings) {
  return settings.coulomb.method == CoulombMethod::pme || settings.lj.method == LjMethod::pme;
}

void validate(const LjSettings& lj);

[[nodiscard]] inline bool is_switch(LjModifier modifier) {
  return modifier > LjModifier::potential_shift;
}

/// The settings without those that `validate` refuses for having no effect.
[[nodiscard]] Settings without_ineffective(Settings settings);

}  // namespace nbtwin
