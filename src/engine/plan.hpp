#pragma once

#include <cstdint>
#include <memory>

#include "engine/box.hpp"
#include "engine/mesh_plan.hpp"
#include "engine/potentials.hpp"
#include "engine/topology.hpp"

namespace nbtwin {

/// Everything that stays the same from step to step, until the engine chooses again. Both backends
/// run from the same plan.
struct Plan {
  std::shared_ptr<const Topology> topology;
  Settings settings;  ///< With every choice made.
  Potentials potentials;
  MeshPlan mesh;
  ListPolicy list_policy;
  std::uint64_t expected_list_chunks;
  TallyRounding tally_rounding;
  double self_factor;         ///< An atom's self term, over its squared charge.
  bool keeps_origin = false;  ///< The mesh is a piece of a larger one, so the atoms cannot shift.

  [[nodiscard]] bool has_mesh() const { return mesh.view.order != 0; }
  [[nodiscard]] bool has_charge_mesh() const {
    return potentials.exclusion.beta > 0 && topology->largest_charge > 0;
  }
};

[[nodiscard]] std::shared_ptr<const Plan> make_plan(std::shared_ptr<const Topology> topology,
                                                    Settings settings, const Box& box);

/// For a box that `validate` has accepted.
[[nodiscard]] Frame make_frame(const Plan& plan, const Box& box, Terms terms = Terms::all);

/// The energy of a net charge's background, over that charge squared; and its virial, over it.
[[nodiscard]] double background_factor(const Plan& plan, double volume);
[[nodiscard]] double background_virial(const Plan& plan, double volume);

}  // namespace nbtwin
