// OpenMM's LJ parameters as a table of types.
#include <openmm/TabulatedFunction.h>

#include <algorithm>
#include <cmath>
#include <numbers>

#include "reading.hpp"

namespace nbtwin::openmm {
namespace {

using OpenMM::CustomNonbondedForce;
using OpenMM::NonbondedForce;
using Kind = std::vector<double>;  ///< A particle's parameters.

/// The expressions that OpenMM's readers write, without spaces and the last semicolon.
constexpr std::string_view by_root_table =
    "(a/r6)^2-b/r6;r6=r^6;a=acoef(type1,type2);b=bcoef(type1,type2)";
constexpr std::string_view by_table = "acoef(type1,type2)/r^12-bcoef(type1,type2)/r^6";
constexpr std::string_view by_products = "A1*A2/r^12-C1*C2/r^6";

/// A tabulated function of two types.
struct Coefficients {
  int columns = 0, rows = 0;
  std::vector<double> values;

  Coefficients(const CustomNonbondedForce& force, std::string_view name) {
    for (int n = 0; n < force.getNumTabulatedFunctions(); ++n) {
      const auto* function =
          dynamic_cast<const OpenMM::Discrete2DFunction*>(&force.getTabulatedFunction(n));
      if (function != nullptr && force.getTabulatedFunctionName(n) == name) {
        function->getFunctionParameters(columns, rows, values);
      }
    }
  }

  /// NaN outside the table.
  [[nodiscard]] double at(double s, double t) const {
    if (!(s >= 0 && s < columns && t >= 0 && t < rows) || s != std::floor(s) ||
        t != std::floor(t)) {
      return NAN;
    }
    return values[static_cast<std::size_t>(s + columns * t)];
  }
};

std::vector<Kind> read_types(const CustomNonbondedForce& force, std::vector<std::int32_t>& types) {
  std::vector<Kind> kinds;
  std::map<Kind, std::int32_t> type_of;
  Kind kind;
  for (int atom = 0; atom < force.getNumParticles(); ++atom) {
    force.getParticleParameters(atom, kind);
    if (std::ssize(kind) != force.getNumPerParticleParameters()) return {};
    if (!std::ranges::all_of(kind, [](double value) { return std::isfinite(value); })) return {};
    const auto [entry, is_new] = type_of.try_emplace(kind, static_cast<std::int32_t>(kinds.size()));
    if (is_new) kinds.push_back(kind);
    types.push_back(entry->second);
  }
  return kinds;
}

std::optional<LjTable> find_table(const CustomNonbondedForce& force) {
  std::string energy = force.getEnergyFunction();
  std::erase(energy, ' ');
  if (energy.ends_with(';')) energy.pop_back();
  std::string names;
  for (int n = 0; n < force.getNumPerParticleParameters(); ++n) {
    names += force.getPerParticleParameterName(n) + ";";
  }
  const bool has_tables = (energy == by_table || energy == by_root_table) && names == "type;";
  if (!has_tables && (energy != by_products || names != "C;A;")) return std::nullopt;

  LjTable table;
  const std::vector<Kind> kinds = read_types(force, table.types);
  if (kinds.empty() || kinds.size() > max_lj_types) return std::nullopt;
  table.type_count = static_cast<std::int32_t>(kinds.size());
  const Coefficients a(force, "acoef");
  const Coefficients b(force, "bcoef");
  const auto pair_of = [&](const Kind& s, const Kind& t) -> LjPair {
    if (!has_tables) return {s[0] * t[0], s[1] * t[1]};
    const double c12 = a.at(s[0], t[0]);
    return {b.at(s[0], t[0]), energy == by_root_table ? c12 * c12 : c12};
  };
  // Readers round the two halves of a table differently.
  const auto agree = [](double x, double y) { return std::abs(x - y) <= 1e-12 * std::abs(x); };
  for (const Kind& s : kinds) {
    for (const Kind& t : kinds) {
      const LjPair pair = pair_of(std::min(s, t), std::max(s, t));
      const LjPair mirror = pair_of(std::max(s, t), std::min(s, t));
      if (!agree(pair.c6, mirror.c6) || !agree(pair.c12, mirror.c12)) return std::nullopt;
      table.pairs.push_back(pair);
    }
  }
  return table;
}

bool has_lj(const NonbondedForce& force) {
  double charge = 0;
  double sigma = 0;
  double epsilon = 0;
  for (int atom = 0; atom < force.getNumParticles() && epsilon == 0; ++atom) {
    force.getParticleParameters(atom, charge, sigma, epsilon);
  }
  std::string global;
  int atom = 0;
  for (int n = 0; n < force.getNumParticleParameterOffsets() && epsilon == 0; ++n) {
    force.getParticleParameterOffset(n, global, atom, charge, sigma, epsilon);
  }
  return epsilon != 0;
}

bool has_same_reach(const CustomNonbondedForce& custom, const NonbondedForce& force) {
  const NonbondedForce::NonbondedMethod method = force.getNonbondedMethod();
  const bool endless = method == NonbondedForce::NoCutoff;
  return method != NonbondedForce::LJPME &&
         custom.usesPeriodicBoundaryConditions() == force.usesPeriodicBoundaryConditions() &&
         (custom.getNonbondedMethod() == CustomNonbondedForce::NoCutoff) == endless &&
         (endless || custom.getCutoffDistance() == force.getCutoffDistance());
}

bool has_same_exclusions(const CustomNonbondedForce& custom, const NonbondedForce& force) {
  std::vector<std::pair<int, int>> exclusions;
  std::vector<std::pair<int, int>> exceptions;
  int i = 0;
  int j = 0;
  double unused = 0;
  for (int n = 0; n < custom.getNumExclusions(); ++n) {
    custom.getExclusionParticles(n, i, j);
    exclusions.emplace_back(std::minmax(i, j));
  }
  for (int n = 0; n < force.getNumExceptions(); ++n) {
    force.getExceptionParameters(n, i, j, unused, unused, unused);
    exceptions.emplace_back(std::minmax(i, j));
  }
  std::ranges::sort(exclusions);
  std::ranges::sort(exceptions);
  return exclusions == exceptions;
}

/// The integral of r^2 times what the cut-off and the switch remove from r^-power.
double removed(const CustomNonbondedForce& force, int power) {
  const double cutoff = force.getCutoffDistance();
  double integral = std::pow(cutoff, 3 - power) / (power - 3);
  if (!force.getUseSwitchingFunction()) return integral;
  constexpr int steps = 4096;
  const double width = cutoff - force.getSwitchingDistance();
  for (int step = 0; step < steps; ++step) {
    const double t = (step + 0.5) / steps;
    const double r = force.getSwitchingDistance() + t * width;
    integral += std::pow(r, 2 - power) * t * t * t * (10 - 15 * t + 6 * t * t) * width / steps;
  }
  return integral;
}

/// OpenMM's mean is over all pairs, with each particle and itself as one.
double dispersion_of(const CustomNonbondedForce& force, const LjTable& table) {
  const auto types = static_cast<std::size_t>(table.type_count);
  std::vector<double> count(types);
  for (const std::int32_t type : table.types) ++count[type];
  LjPair sum;
  for (std::size_t s = 0; s < types; ++s) {
    for (std::size_t t = 0; t < types; ++t) {
      const double pairs = count[s] * (count[t] + (s == t ? 1 : 0));
      sum.c6 += pairs * table.pairs[s * types + t].c6;
      sum.c12 += pairs * table.pairs[s * types + t].c12;
    }
  }
  const auto atoms = static_cast<double>(table.types.size());
  return 2 * std::numbers::pi * atoms / (atoms + 1) *
         (sum.c12 * removed(force, 12) - sum.c6 * removed(force, 6));
}

}  // namespace

bool holds_lj_of(const CustomNonbondedForce& custom, const NonbondedForce& force) {
  const bool is_plain = custom.getNumInteractionGroups() == 0 &&
                        custom.getNumGlobalParameters() == 0 && custom.getNumComputedValues() == 0;
  return is_plain && custom.getNumParticles() == force.getNumParticles() &&
         custom.getForceGroup() == force.getForceGroup() && force.getIncludeDirectSpace() &&
         has_same_reach(custom, force) && !has_lj(force) && has_same_exclusions(custom, force) &&
         find_table(custom).has_value();
}

LjTable read_table(const CustomNonbondedForce& custom, bool with_dispersion) {
  std::optional<LjTable> table = find_table(custom);
  if (!table)
    refuse("the CustomNonbondedForce is no longer a table of LJ; reinitialize the Context");
  if (with_dispersion) table->dispersion = dispersion_of(custom, *table);
  return std::move(*table);
}

}  // namespace nbtwin::openmm
