// What a step asks for, which decides its operations; and its values, which are their arguments.
#pragma once

#include "layout/workspace.hpp"

namespace nbtwin {

struct Request {
  Terms terms = Terms::all;
  bool totals = false;       ///< The tallies.
  bool atom_values = false;  ///< Potentials, fields and energies.
  bool atom_virials = false;
  bool groups = false;
  bool states = false;           ///< The derivatives by lambda,
  std::int32_t other_count = 0;  ///< and the energies of so many other states.
  bool checks_extent = false;    ///< It has no box, and is being captured.
  bool operator==(const Request&) const = default;

  [[nodiscard]] NBTWIN_INLINE bool has_pairs() const { return terms != Terms::mesh; }
  [[nodiscard]] NBTWIN_INLINE bool has_mesh() const { return terms != Terms::short_range; }
  /// Whether pairs add to more than forces and totals.
  [[nodiscard]] NBTWIN_INLINE bool analyses() const {
    return atom_values || atom_virials || groups;
  }
  [[nodiscard]] NBTWIN_INLINE bool uses(int plane) const {
    return plane == force_plane || (plane == field_plane ? atom_values : atom_virials);
  }
};

/// What the terms that need no positions add to each tally.
struct FixedTerms {
  double tally[tally_count];
  bool operator==(const FixedTerms&) const = default;
};

/// Every buffer is in the processor's memory.
struct StepData {
  Positions given;
  Positions positions;  ///< Those that the stages take: `given`, or `Workspace::with_sites`.
  Outputs outputs;
  Geometry geometry;
  Lambdas lambdas;
  MeshChannels channels;
  FixedTerms fixed;
  MomentFactors moment_factors;
  double background_virial;  ///< Of each diagonal element, over the background's energy.
  double tail_per_atom, tail_r_times_f_per_atom;  ///< Even shares of the dispersion correction.
  SiteSpace site_space;
  bool operator==(const StepData&) const = default;
};

}  // namespace nbtwin
