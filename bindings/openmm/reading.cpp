#include "reading.hpp"

#include <openmm/internal/NonbondedForceImpl.h>

#include <algorithm>
#include <cmath>
#include <set>

namespace nbtwin::openmm {
namespace {

using OpenMM::NonbondedForce;
using OpenMM::NonbondedForceImpl;

constexpr int spline_order = 5;
constexpr double endless_cutoff = 1000;

/// The first size from `least` on that nbtwin's own FFT takes.
int quick_size(int least) {
  for (int size = least;; ++size) {
    int rest = size;
    for (const int prime : {2, 3, 5, 7, 11, 13}) {
      while (rest % prime == 0) rest /= prime;
    }
    if (rest == 1) return size;
  }
}

void read_pme(const OpenMM::System& system, const NonbondedForce& force, Settings& settings) {
  double alpha = 0;
  std::array<int, 3> grid{};
  force.getPMEParameters(alpha, grid[0], grid[1], grid[2]);
  const bool is_given = alpha != 0;
  NonbondedForceImpl::calcPMEParameters(system, force, alpha, grid[0], grid[1], grid[2], false);
  const double tolerance = coulomb_share(alpha * force.getCutoffDistance());
  if (!(tolerance >= 1e-12 && tolerance <= 0.1)) {
    refuse("PME has alpha " + std::to_string(alpha) +
           ", but erfc(alpha * cutoff) must lie between 1e-12 and 0.1");
  }
  for (int& edge : grid) {
    if (edge < spline_order || edge > max_grid_edge) {
      refuse("the PME grid has " + std::to_string(edge) + " points along one edge; it needs from " +
             std::to_string(spline_order) + " to " + std::to_string(max_grid_edge));
    }
    if (!is_given) edge = quick_size(edge);
  }
  settings.coulomb.method = CoulombMethod::pme;
  settings.coulomb.pme = {.tolerance = tolerance, .order = spline_order, .grid = grid};
}

void read_lj_pme(const OpenMM::System& system, const NonbondedForce& force, Settings& settings) {
  if (force.getUseSwitchingFunction()) {
    refuse("LJPME cannot have a switching function, on which OpenMM's platforms disagree");
  }
  double alpha = 0;
  std::array<int, 3> grid{};
  NonbondedForceImpl::calcPMEParameters(system, force, alpha, grid[0], grid[1], grid[2], true);
  for (std::size_t axis = 0; axis < 3; ++axis) {
    if (grid[axis] > settings.coulomb.pme.grid[axis]) {
      refuse("LJPME shares the grid of the charges, so it cannot have a finer one of its own");
    }
  }
  settings.lj.method = LjMethod::pme;
  settings.lj.modifier = LjModifier::potential_shift;
  settings.lj.pme_tolerance = dispersion_share(alpha * force.getCutoffDistance());
}

template <class Force>
void read_switch(const Force& force, LjSettings& lj) {
  if (!force.getUseSwitchingFunction()) return;
  lj.modifier = LjModifier::potential_switch;
  lj.switch_from = force.getSwitchingDistance();
  if (!(lj.switch_from >= 0 && lj.switch_from < lj.cutoff)) {
    refuse("the switching distance must be at least 0, and below the cut-off");
  }
}

void check_options(const NonbondedForce& force, const Options& options) {
  if (!(options.drift_tolerance >= 0) || !std::isfinite(options.drift_tolerance)) {
    refuse("drift_tolerance must be finite and at least 0");
  }
  if (options.tune && force.getNonbondedMethod() == NonbondedForce::LJPME) {
    refuse("tune knows the error of PME, but not of LJPME");
  }
  if (options.tune && !force.getIncludeDirectSpace()) {
    refuse("tune changes alpha, which a force without its direct space must keep");
  }
}

Parameters& entry(std::vector<Parameters>& list, int index, const char* what) {
  if (index < 0 || index >= std::ssize(list)) {
    refuse("a parameter offset names " + std::string(what) + " " + std::to_string(index) +
           ", but there are " + std::to_string(list.size()));
  }
  return list[index];
}

void check_values(const Parameters::Values& values, const char* what, int index) {
  const auto [charge, sigma, epsilon] = values;
  if (!std::isfinite(charge + sigma + epsilon) || sigma < 0 || epsilon < 0) {
    refuse(std::string(what) + " " + std::to_string(index) +
           " needs finite parameters, with sigma and epsilon at least 0");
  }
}

void read_exceptions(const NonbondedForce& force, Model& model) {
  std::set<std::pair<int, int>> seen;
  for (int n = 0; n < force.getNumExceptions(); ++n) {
    auto& [i, j] = model.exception_atoms.emplace_back();
    Parameters::Values& values = model.exceptions.emplace_back().base;
    force.getExceptionParameters(n, i, j, values[0], values[1], values[2]);
    check_values(values, "exception", n);
    const std::pair<int, int> atoms = std::minmax(i, j);
    if (atoms.first < 0 || atoms.second >= force.getNumParticles() || i == j ||
        !seen.insert(atoms).second) {
      refuse("exception " + std::to_string(n) + " names particles " + std::to_string(i) + " and " +
             std::to_string(j) + "; they must be two of the System's, with no other exception");
    }
  }
}

}  // namespace

Method read_method(const OpenMM::System& system, const NonbondedForce& force,
                   const OpenMM::CustomNonbondedForce* lj, const Options& options) {
  check_options(force, options);
  const NonbondedForce::NonbondedMethod kind = force.getNonbondedMethod();
  Method method{.periodic = force.usesPeriodicBoundaryConditions(),
                .periodic_exceptions = force.getExceptionsUsePeriodicBoundaryConditions()};
  Settings& settings = method.settings;
  const double cutoff =
      kind == NonbondedForce::NoCutoff ? endless_cutoff : force.getCutoffDistance();
  settings.coulomb = {.method = CoulombMethod::cutoff, .cutoff = cutoff, .potential_shift = false};
  settings.lj = {.cutoff = cutoff, .modifier = LjModifier::none};
  settings.list.drift_tolerance = options.drift_tolerance;

  switch (kind) {
    case NonbondedForce::NoCutoff:
      return method;
    case NonbondedForce::Ewald:
      refuse("the method Ewald is not supported; PME gives the same sum, faster");
    case NonbondedForce::CutoffNonPeriodic:
    case NonbondedForce::CutoffPeriodic:
      settings.coulomb.method = CoulombMethod::reaction_field;
      settings.coulomb.potential_shift = true;
      settings.coulomb.epsilon_rf = force.getReactionFieldDielectric();
      if (!(settings.coulomb.epsilon_rf > 0))
        refuse("the reaction field's dielectric must be positive");
      break;
    case NonbondedForce::PME:
      read_pme(system, force, settings);
      settings.tune = options.tune;
      break;
    case NonbondedForce::LJPME:
      read_pme(system, force, settings);
      read_lj_pme(system, force, settings);
      return method;
  }
  if (lj != nullptr) {
    read_switch(*lj, settings.lj);
  } else {
    read_switch(force, settings.lj);
  }
  method.corrects_dispersion =
      method.periodic &&
      (lj != nullptr ? lj->getUseLongRangeCorrection() : force.getUseDispersionCorrection());
  return method;
}

Model read_model(const OpenMM::System& system, const NonbondedForce& force, const Method& method) {
  if (force.getNumParticles() != system.getNumParticles()) {
    refuse("the NonbondedForce has " + std::to_string(force.getNumParticles()) +
           " particles, but the System has " + std::to_string(system.getNumParticles()));
  }
  Model model;
  for (int atom = 0; atom < force.getNumParticles(); ++atom) {
    Parameters::Values& values = model.particles.emplace_back().base;
    force.getParticleParameters(atom, values[0], values[1], values[2]);
    check_values(values, "particle", atom);
  }
  read_exceptions(force, model);

  Parameters::Offset offset;
  auto& [charge, sigma, epsilon] = offset.scale;
  int index = 0;
  for (int n = 0; n < force.getNumParticleParameterOffsets(); ++n) {
    force.getParticleParameterOffset(n, offset.global, index, charge, sigma, epsilon);
    entry(model.particles, index, "particle").offsets.push_back(offset);
  }
  for (int n = 0; n < force.getNumExceptionParameterOffsets(); ++n) {
    force.getExceptionParameterOffset(n, offset.global, index, charge, sigma, epsilon);
    entry(model.exceptions, index, "exception").offsets.push_back(offset);
  }
  if (method.corrects_dispersion) {
    model.dispersion = NonbondedForceImpl::calcDispersionCorrection(system, force);
  }
  return model;
}

Globals default_globals(const NonbondedForce& force) {
  Globals globals;
  for (int n = 0; n < force.getNumGlobalParameters(); ++n) {
    globals[force.getGlobalParameterName(n)] = force.getGlobalParameterDefaultValue(n);
  }
  return globals;
}

}  // namespace nbtwin::openmm
