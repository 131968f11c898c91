#include "standard/reading.hpp"

#include <openmm/internal/NonbondedForceImpl.h>

#include <algorithm>
#include <cmath>
#include <set>

namespace nbtwin::openmm {
namespace {

using OpenMM::NonbondedForce;
using OpenMM::NonbondedForceImpl;

constexpr int spline_order = 5;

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

/// The shares of 1/r and of r^-6 that are left to the pairs, at x = alpha r.
double coulomb_share(double x) { return std::erfc(x); }
double dispersion_share(double x) { return std::exp(-x * x) * (1 + x * x + x * x * x * x / 2); }

/// Of the charges, or of LJPME. Returns alpha.
double read_mesh(const OpenMM::System& system, const NonbondedForce& force, bool of_lj,
                 std::array<int, 3>& grid) {
  double alpha = 0;
  of_lj ? force.getLJPMEParameters(alpha, grid[0], grid[1], grid[2])
        : force.getPMEParameters(alpha, grid[0], grid[1], grid[2]);
  const bool is_given = alpha != 0;
  NonbondedForceImpl::calcPMEParameters(system, force, alpha, grid[0], grid[1], grid[2], of_lj);
  for (int& edge : grid) {
    if (edge < spline_order || edge > max_grid_edge) {
      refuse(std::string(of_lj ? "the LJPME" : "the PME") + " grid has " + std::to_string(edge) +
             " points along one edge; it needs from " + std::to_string(spline_order) + " to " +
             std::to_string(max_grid_edge));
    }
    if (!is_given) edge = quick_size(edge);
  }
  return alpha;
}

void read_pme(const OpenMM::System& system, const NonbondedForce& force, Method& method) {
  PmeSettings& pme = method.coulomb.pme;
  method.alpha = read_mesh(system, force, false, pme.grid);
  method.coulomb.method = CoulombMethod::pme;
  pme.order = spline_order;
  pme.tolerance = coulomb_share(method.alpha * force.getCutoffDistance());
  if (!(pme.tolerance >= 1e-12 && pme.tolerance <= 0.1)) {
    refuse("PME has alpha " + std::to_string(method.alpha) +
           ", but erfc(alpha * cutoff) must lie between 1e-12 and 0.1");
  }
}

void read_lj_pme(const OpenMM::System& system, const NonbondedForce& force, Method& method) {
  if (force.getUseSwitchingFunction()) {
    refuse("LJPME cannot have a switching function, on which OpenMM's platforms disagree");
  }
  method.lj_alpha = read_mesh(system, force, true, method.lj_grid);
  method.lj.method = LjMethod::pme;
  method.lj.modifier = LjModifier::potential_shift;
  method.lj.pme_tolerance = dispersion_share(method.lj_alpha * force.getCutoffDistance());
}

void read_switch(const NonbondedForce& force, LjSettings& lj) {
  if (!force.getUseSwitchingFunction()) return;
  lj.modifier = LjModifier::potential_switch;
  lj.switch_from = force.getSwitchingDistance();
  if (!(lj.switch_from >= 0 && lj.switch_from < lj.cutoff)) {
    refuse("the switching distance must be at least 0, and below the cut-off");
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

Parameters::Values Parameters::at(const Globals& globals) const {
  Values values = base;
  for (const Offset& offset : offsets) {
    for (std::size_t k = 0; k < 3; ++k) values[k] += globals.at(offset.global) * offset.scale[k];
  }
  return values;
}

Method read_method(const OpenMM::System& system, const NonbondedForce& force,
                   const Options& options) {
  if (options.tune && !force.getIncludeDirectSpace()) {
    refuse("tune changes alpha, which a force without its direct space must keep");
  }
  const NonbondedForce::NonbondedMethod kind = force.getNonbondedMethod();
  const double cutoff =
      kind == NonbondedForce::NoCutoff ? endless_cutoff : force.getCutoffDistance();
  Method method{
      .coulomb = {.method = CoulombMethod::cutoff, .cutoff = cutoff, .potential_shift = false},
      .lj = {.cutoff = cutoff, .modifier = LjModifier::none},
      .periodic = force.usesPeriodicBoundaryConditions(),
      .periodic_exceptions = force.getExceptionsUsePeriodicBoundaryConditions()};

  switch (kind) {
    case NonbondedForce::NoCutoff:
      return method;
    case NonbondedForce::Ewald:
      refuse("the method Ewald is not supported; PME gives the same sum, faster");
    case NonbondedForce::CutoffNonPeriodic:
    case NonbondedForce::CutoffPeriodic:
      method.coulomb.method = CoulombMethod::reaction_field;
      method.coulomb.potential_shift = true;
      method.coulomb.epsilon_rf = force.getReactionFieldDielectric();
      if (!(method.coulomb.epsilon_rf > 0))
        refuse("the reaction field's dielectric must be positive");
      break;
    case NonbondedForce::PME:
      read_pme(system, force, method);
      break;
    case NonbondedForce::LJPME:
      read_pme(system, force, method);
      read_lj_pme(system, force, method);
      return method;
  }
  read_switch(force, method.lj);
  method.corrects_dispersion = method.periodic && force.getUseDispersionCorrection();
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

}  // namespace nbtwin::openmm
