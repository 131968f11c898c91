#pragma once

#include <openmm/CustomNonbondedForce.h>
#include <openmm/NonbondedForce.h>
#include <openmm/System.h>

#include "model.hpp"

// OpenMM's forces into a `Method` and a `Model`. What nbtwin cannot keep is refused by name.
namespace nbtwin::openmm {

/// `lj` is null, or a force that `holds_lj_of` this one.
[[nodiscard]] Method read_method(const OpenMM::System& system, const OpenMM::NonbondedForce& force,
                                 const OpenMM::CustomNonbondedForce* lj, const Options& options);

/// All but `Model::table`.
[[nodiscard]] Model read_model(const OpenMM::System& system, const OpenMM::NonbondedForce& force,
                               const Method& method);

[[nodiscard]] Globals default_globals(const OpenMM::NonbondedForce& force);

/// Whether `custom` is plain LJ by pairs of types, as OpenMM's readers write it for NBFIX, and acts
/// on the same pairs in the same force group as `force`, whose particles have no LJ.
[[nodiscard]] bool holds_lj_of(const OpenMM::CustomNonbondedForce& custom,
                               const OpenMM::NonbondedForce& force);

[[nodiscard]] LjTable read_table(const OpenMM::CustomNonbondedForce& custom, bool with_dispersion);

}  // namespace nbtwin::openmm
