// Reads a pair style's potentials from its values, so that mixing, shifts and restarts keep
// LAMMPS's own meaning.
#pragma once

#include "nbtwin/system.hpp"
#include "units.hpp"

namespace nbtwin::lammps {

/// The van der Waals potentials of one cut-off. `system` has only the tables, of LAMMPS's types
/// less 1.
struct Range {
  LjSettings lj;
  System system;
};

/// With no potentials, and a cut-off in nm.
[[nodiscard]] Range empty_range(const Lammps& lmp, double cutoff);

/// Keeps its last result, since a script may start many runs, and tables are slow to make.
class RangeReader {
 public:
  /// For an initialised style. The longest cut-off comes first.
  [[nodiscard]] const std::vector<Range>& read(Lammps& lmp, LAMMPS_NS::Pair& style,
                                               const Units& units);

 private:
  std::vector<double> samples_;  ///< For each pair of types, more than its parameters.
  std::vector<Range> ranges_;
};

/// In LAMMPS's units, for a style with plain Coulomb; 0 for one with none.
[[nodiscard]] double read_coulomb_cutoff(Lammps& lmp, LAMMPS_NS::Pair& style, const Units& units);

/// An energy, and the force over the distance.
struct Term {
  double energy = 0, force = 0;
};

/// Evaluates a style for atoms of any type and charge, on a rank without atoms too. While it lives,
/// LAMMPS's array of charges is its own.
class Probe {
 public:
  Probe(Lammps& lmp, LAMMPS_NS::Pair& style) : atom_(*lmp.atom), style_(style), kept_(atom_.q) {
    atom_.q = charges_.data();
  }
  Probe(const Probe&) = delete;
  Probe& operator=(const Probe&) = delete;
  ~Probe() { atom_.q = kept_; }

  [[nodiscard]] Term vdw(int s, int t, double r2) const { return at(0, s, t, r2); }
  /// Of two unit charges.
  [[nodiscard]] Term coulomb(int s, int t, double r2) const { return at(1, s, t, r2); }

 private:
  [[nodiscard]] Term at(int charge, int s, int t, double r2) const {
    Term term;
    if (r2 < style_.cutsq[s][t])
      term.energy = style_.single(charge, charge, s, t, r2, 1, 1 - charge, term.force);
    return term;
  }

  LAMMPS_NS::Atom& atom_;
  LAMMPS_NS::Pair& style_;
  double* kept_;
  std::array<double, 2> charges_{0, 1};
};

}  // namespace nbtwin::lammps
