#pragma once

#include <vector>

#include "support/scenes.hpp"

// Any scene with any mixture of the further features, and the symmetries of such a scene.
namespace nbtwin::test {

enum Option : unsigned {
  with_groups = 1,
  with_changing_charges = 2,
  with_lj_pme = 4,
  with_slab = 8,
  with_surface = 16,
  with_perturbation = 32,
  with_sites = 64,
  in_exact_mode = 128,
  without_box = 256,
  with_potentials = 512,
  with_prolate = 1024,
  with_short_coulomb = 2048,
  every_option = 4095,
};

/// Adds those of `options` that the scene and the others allow, and converges its meshes. No atom
/// moves, unless it is on a new cut-off: some become sites whose construction puts them where they
/// are.
[[nodiscard]] Scene mixed(Scene scene, unsigned options, std::uint64_t seed);

/// Of the pairs of types with LJ, a third keep it, a third get a Morse table beside it, and a third
/// Buckingham in its place, if LJ-PME allows that.
[[nodiscard]] Scene mixed_potentials(Scene scene);

/// A random box, density, method and cut-off, with further exclusions in no order. Without
/// `far_exclusions` the scene can be tiled.
[[nodiscard]] Scene random_scene(std::uint64_t seed, bool far_exclusions);

/// Copies of `system`: atom n of the result is atom `order[n]` of its copy. Each run of as many
/// entries as there are atoms is a permutation.
[[nodiscard]] System renumbered(const System& system, const std::vector<int>& order);

}  // namespace nbtwin::test
