// The plan that a backend runs.
#pragma once

#include <cstdint>
#include <memory>

#include "plan/box.hpp"
#include "plan/mesh_plan.hpp"
#include "plan/pair_plan.hpp"
#include "plan/topology.hpp"

namespace nbtwin {

/// Everything that stays the same from step to step, until the engine chooses again. Both backends
/// run from the same plan.
struct Plan {
  std::shared_ptr<const Topology> topology;
  Settings settings;  ///< With every choice made.
  PairPlan pairs;
  MeshPlan mesh;
  ListPolicy list_policy;
  std::uint64_t expected_list_chunks;
  TallyRounding tally_rounding;

  bool keeps_origin = false;  ///< The mesh is a piece of a larger one, so the atoms cannot shift.

  [[nodiscard]] bool has_mesh() const { return mesh.view.order != 0; }
  [[nodiscard]] bool has_charge_mesh() const {
    return pairs.exclusion.beta > 0 && topology->largest_charge > 0;
  }
  [[nodiscard]] bool has_dispersion_mesh() const { return !topology->dispersion_sources.empty(); }
  [[nodiscard]] bool has_dipole_terms() const {
    return has_charge_mesh() &&
           (settings.coulomb.pme.slab || settings.coulomb.pme.epsilon_surface != 0);
  }
};

/// The box is upright, or all zeros.
[[nodiscard]] std::shared_ptr<const Plan> make_plan(std::shared_ptr<const Topology> topology,
                                                    Settings settings, const Box& box);

[[nodiscard]] StepConstants step_constants(const Plan& plan);

/// For an upright, periodic box.
[[nodiscard]] Geometry make_geometry(const Plan& plan, const Box& box);

}  // namespace nbtwin
