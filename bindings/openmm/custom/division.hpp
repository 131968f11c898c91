// Divides the pairs of a CustomNonbondedForce between an engine and the expression itself.
//
// An engine needs a built-in potential or a table for each pair of kinds. A table takes
// milliseconds to make, so it cannot follow a lambda from step to step, and one that involves the
// solvent slows the whole pair loop. Where the pairs that would need one all have one of a few
// particles, such as a ligand's or some ions, those are *solute* particles: a platform's kernel
// evaluates the expression for their pairs, and the engine passes them by.
#pragma once

#include "custom/kinds.hpp"

namespace nbtwin::openmm {

/// A force at given global parameters.
struct PairPotential {
  const Formula& formula;
  const Kinds& kinds;
  const std::vector<Values>& values;  ///< Of each kind.
  const Globals& globals;
  PairFunction& energy;  ///< Without the switch.
  double cutoff;
  double switch_from;  ///< The cut-off, if there is no switch.
};

struct Division {
  std::vector<bool> is_solute;  ///< For each kind.
  LjSettings lj;
  System potential;  ///< For the engine, with the kinds as its types; or none.
  bool ends_at_zero = false;
  bool follows_globals = false;  ///< Whether the engine's share does.
};

struct DivisionRules {
  bool allows_solute = true;
  bool needs_derivatives = false;  ///< By global parameters, which only the expression gives.
  LjSettings likely;               ///< What an earlier division found.
};

/// Throws `Unfit`.
[[nodiscard]] Division divide(const PairPotential& force, const DivisionRules& rules);

/// Throws `Unfit` if the energy depends on which particle is the first.
void check_symmetry(const PairPotential& force);

}  // namespace nbtwin::openmm
