#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "exception_term.hpp"
#include "nbtwin/nbtwin.hpp"

// What a NonbondedForce says, and the same in nbtwin's terms.
namespace nbtwin::openmm {

struct Options {
  bool tune = false;
  double drift_tolerance = 0;
};

/// A Context's global parameters.
using Globals = std::map<std::string, double>;

/// The charge, sigma and epsilon of a particle or an exception.
struct Parameters {
  using Values = std::array<double, 3>;
  struct Offset {
    std::string global;
    Values scale;
    bool operator==(const Offset&) const = default;
  };

  Values base{};
  std::vector<Offset> offsets;

  [[nodiscard]] Values at(const Globals& globals) const;
  bool operator==(const Parameters&) const = default;
};

struct LjTable {
  std::vector<std::int32_t> types;
  std::int32_t type_count = 0;
  std::vector<LjPair> pairs;
  double dispersion = 0;  ///< The long-range correction, times the volume.
};

/// The most kinds of particle by their LJ parameters. The table grows with their square.
inline constexpr int max_lj_types = 4096;

/// What `updateParametersInContext` may change.
struct Model {
  std::vector<Parameters> particles, exceptions;
  std::vector<Exclusion> exception_atoms;
  double dispersion = 0;         ///< As in `LjTable`.
  std::optional<LjTable> table;  ///< From a CustomNonbondedForce, in place of the particles' LJ.
};

/// What is fixed when a Context is made.
struct Method {
  Settings settings;
  bool periodic = false;
  bool periodic_exceptions = false;
  bool corrects_dispersion = false;
};

[[noreturn]] void refuse(const std::string& message);

[[nodiscard]] LjPair lj_pair(double sigma, double epsilon);

/// Each exception is an exclusion; their own interactions are left out.
[[nodiscard]] System make_system(const Model& model, const Globals& globals);

/// The shares of 1/r and of r^-6 that are left to the pairs, at x = alpha r.
[[nodiscard]] double coulomb_share(double x);
[[nodiscard]] double dispersion_share(double x);

[[nodiscard]] ExceptionRules<double> exception_rules(const Method& method);
[[nodiscard]] std::vector<ExceptionPair<double>> exception_pairs(const Model& model,
                                                                 const Globals& globals,
                                                                 const System& system);

/// What nbtwin counts for each atom with itself, among the short-range terms.
[[nodiscard]] double self_energy(const System& system, const ExceptionRules<double>& rules);

}  // namespace nbtwin::openmm
