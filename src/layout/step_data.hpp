// What a step asks for, which decides its operations; and its values, which are their arguments.
#pragma once

#include "layout/workspace.hpp"

namespace nbtwin {

/// A step, or one of the calls beside it.
enum class Purpose { step, extent, charges, sites };

struct Request {
  Purpose purpose = Purpose::step;
  Terms terms = Terms::all;
  bool totals = false;       ///< The tallies.
  bool atom_values = false;  ///< Potentials, fields and energies.
  bool atom_virials = false;
  bool groups = false;
  bool states = false;           ///< The derivatives by lambda,
  std::int32_t other_count = 0;  ///< and the energies of so many other states.
  // These follow from the box.
  bool checks_extent = false;  ///< It has an open axis, and is being captured.
  bool is_slab = false;        ///< It has an open axis, and a mesh.
  bool other_images = false;   ///< See `Geometry::has_other_images`.
  bool wide_box = false;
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

/// The caller's buffers, in the processor's memory.
struct StepBuffers {
  Positions given;
  Outputs outputs;
  Charges charges;  ///< For `Purpose::charges`.
  bool operator==(const StepBuffers&) const = default;
};

/// See step_setup.hpp.
struct StepData : StepBuffers {
  Positions positions;  ///< Those that the stages take: `given`, or `Workspace::with_sites`.
  Geometry geometry;
  Double3 room;  ///< See `UprightBox`; 0 along a periodic axis.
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
