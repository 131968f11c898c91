// What a NonbondedForce says, checked. What nbtwin cannot keep is refused by name.
#pragma once

#include <openmm/NonbondedForce.h>
#include <openmm/System.h>

#include <array>

#include "common.hpp"

namespace nbtwin::openmm {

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

/// What `updateParametersInContext` may change.
struct Model {
  std::vector<Parameters> particles, exceptions;
  std::vector<Exclusion> exception_atoms;
  double dispersion = 0;  ///< The long-range correction, times the volume.
};

/// What is fixed when a Context is made.
struct Method {
  CoulombSettings coulomb;
  LjSettings lj;
  double alpha = 0, lj_alpha = 0;  ///< 0 without that mesh.
  std::array<int, 3> lj_grid{};
  bool periodic = false;
  bool periodic_exceptions = false;
  bool corrects_dispersion = false;
};

[[nodiscard]] Method read_method(const OpenMM::System& system, const OpenMM::NonbondedForce& force,
                                 const Options& options);

[[nodiscard]] Model read_model(const OpenMM::System& system, const OpenMM::NonbondedForce& force,
                               const Method& method);

}  // namespace nbtwin::openmm
