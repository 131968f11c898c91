#include "model.hpp"

#include <openmm/OpenMMException.h>

#include <cmath>
#include <numbers>

namespace nbtwin::openmm {
namespace {

constexpr double coulomb_constant = 138.935457644382;

double alpha_for(double (*share)(double), double tolerance, double cutoff) {
  double low = 0;
  double high = 10;
  for (int halving = 0; halving < 60; ++halving) {
    const double middle = (low + high) / 2;
    (share(middle) > tolerance ? low : high) = middle;
  }
  return low / cutoff;
}

double own_c6(const System& system, std::size_t atom) {
  const auto type = static_cast<std::size_t>(system.types[atom]);
  return system.lj_table[type * system.type_count + type].c6;
}

/// Gives particles with equal sigma and epsilon one type.
LjTable combine(const Model& model, const Globals& globals) {
  LjTable table;
  std::vector<std::array<double, 2>> kinds;
  std::map<std::array<double, 2>, std::int32_t> type_of;
  for (const Parameters& particle : model.particles) {
    const auto [charge, sigma, epsilon] = particle.at(globals);
    if (!(epsilon >= 0) || !std::isfinite(sigma)) {
      refuse("particle " + std::to_string(table.types.size()) + " has sigma " +
             std::to_string(sigma) + " and epsilon " + std::to_string(epsilon));
    }
    const std::array kind{epsilon > 0 ? sigma : 0, epsilon};
    const auto [entry, is_new] = type_of.try_emplace(kind, static_cast<std::int32_t>(kinds.size()));
    if (is_new) kinds.push_back(kind);
    table.types.push_back(entry->second);
  }
  if (kinds.size() > max_lj_types) {
    refuse("the particles have " + std::to_string(kinds.size()) +
           " different pairs of sigma and epsilon; the limit is " + std::to_string(max_lj_types));
  }
  table.type_count = static_cast<std::int32_t>(kinds.size());
  for (const auto& [sigma1, epsilon1] : kinds) {
    for (const auto& [sigma2, epsilon2] : kinds) {
      table.pairs.push_back(lj_pair((sigma1 + sigma2) / 2, std::sqrt(epsilon1 * epsilon2)));
    }
  }
  return table;
}

}  // namespace

void refuse(const std::string& message) { throw OpenMM::OpenMMException("nbtwin: " + message); }

Parameters::Values Parameters::at(const Globals& globals) const {
  Values values = base;
  for (const Offset& offset : offsets) {
    for (std::size_t k = 0; k < 3; ++k) values[k] += globals.at(offset.global) * offset.scale[k];
  }
  return values;
}

LjPair lj_pair(double sigma, double epsilon) {
  const double sigma3 = sigma * sigma * sigma;
  const double c6 = 4 * epsilon * sigma3 * sigma3;
  return {c6, c6 * sigma3 * sigma3};
}

System make_system(const Model& model, const Globals& globals) {
  LjTable table = model.table ? *model.table : combine(model, globals);
  System system{.types = std::move(table.types),
                .type_count = table.type_count,
                .lj_table = std::move(table.pairs),
                .exclusions = model.exception_atoms};
  for (const Parameters& particle : model.particles) {
    system.charges.push_back(particle.at(globals)[0]);
  }
  return system;
}

double coulomb_share(double x) { return std::erfc(x); }
double dispersion_share(double x) { return std::exp(-x * x) * (1 + x * x + x * x * x * x / 2); }

ExceptionRules<double> exception_rules(const Method& method) {
  const CoulombSettings& coulomb = method.settings.coulomb;
  const LjSettings& lj = method.settings.lj;
  const double cutoff = coulomb.cutoff;
  ExceptionRules<double> rules{.periodic = method.periodic ? 1.0 : 0.0,
                               .periodic_exceptions = method.periodic_exceptions ? 1.0 : 0.0,
                               .cutoff2 = cutoff * cutoff};
  if (coulomb.method == CoulombMethod::pme) {
    rules.alpha = alpha_for(coulomb_share, coulomb.pme.tolerance, cutoff);
  } else if (coulomb.method == CoulombMethod::reaction_field) {
    rules.field_k = (coulomb.epsilon_rf - 1) / (2 * coulomb.epsilon_rf + 1) / std::pow(cutoff, 3);
    rules.field_c = 1 / cutoff + rules.field_k * rules.cutoff2;
  }
  if (lj.method == LjMethod::pme) {
    rules.lj_alpha = alpha_for(dispersion_share, lj.pme_tolerance, lj.cutoff);
  }
  return rules;
}

std::vector<ExceptionPair<double>> exception_pairs(const Model& model, const Globals& globals,
                                                   const System& system) {
  std::vector<ExceptionPair<double>> pairs;
  pairs.reserve(model.exceptions.size());
  for (std::size_t n = 0; n < model.exceptions.size(); ++n) {
    const auto [i, j] = model.exception_atoms[n];
    const auto [charge_product, sigma, epsilon] = model.exceptions[n].at(globals);
    const LjPair lj = lj_pair(sigma, epsilon);
    pairs.push_back({coulomb_constant * charge_product, lj.c6, lj.c12,
                     coulomb_constant * system.charges[i] * system.charges[j],
                     std::sqrt(std::abs(own_c6(system, i) * own_c6(system, j)))});
  }
  return pairs;
}

double self_energy(const System& system, const ExceptionRules<double>& rules) {
  const double coulomb = rules.alpha * std::numbers::inv_sqrtpi + rules.field_c / 2;
  const double dispersion = std::pow(rules.lj_alpha, 6) / 12;
  double energy = 0;
  for (std::size_t atom = 0; atom < system.charges.size(); ++atom) {
    const double charge = system.charges[atom];
    energy += dispersion * own_c6(system, atom) - coulomb_constant * coulomb * charge * charge;
  }
  return energy;
}

}  // namespace nbtwin::openmm
