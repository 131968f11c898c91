#pragma once

#include "nbtwin/settings.hpp"
#include "nbtwin/system.hpp"

namespace nbtwin {

/// Throws an input error that names the atom, type or setting at fault. A setting that the chosen
/// method does not read may hold anything.
void validate(const System& system, const Settings& settings);

/// Its share for changing charges, perturbation, LJ-PME, groups and sites.
void validate_extras(const System& system, const Settings& settings);
void validate(const Lambdas& lambdas);
/// For `Engine::set_charges`.
void validate_charges(const std::vector<double>& charges, double limit);

[[nodiscard]] inline bool needs_grid(const Settings& settings) {
  return settings.coulomb.method == CoulombMethod::pme || settings.lj.method == LjMethod::pme;
}

/// As below, or no box if the settings allow that.
void validate(const Box& box, const Settings& settings);

/// Throws an input error unless a pair has at most one image inside `cutoff`, and that image lies
/// in a neighbouring cell. Cheap enough for every step.
void validate(const Box& box, double cutoff);

}  // namespace nbtwin
