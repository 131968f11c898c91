// Scenes that take their steps in one batch.
#pragma once

#include <optional>

#include "features/features.hpp"
#include "verify/joined_outputs.hpp"

namespace nbtwin::test {

/// The first `atoms` of a scene, with no term that names another.
inline Scene first_atoms(Scene scene, int atoms) {
  System& s = scene.system;
  scene.positions.resize(atoms);
  s.charges.resize(atoms);
  s.types.resize(atoms);
  if (s.group_count > 0) s.groups.resize(atoms);
  std::erase_if(s.exclusions, [&](const auto& pair) { return std::max(pair.i, pair.j) >= atoms; });
  std::erase_if(s.perturbed_atoms, [&](const auto& one) { return one.atom >= atoms; });
  if (!scene.system.perturbed_pairs.empty() && s.perturbed_atoms.empty() && atoms > 0)
    s.perturbed_atoms.push_back({0, 0, 0.1});
  s.pairs.clear();
  s.perturbed_pairs.clear();
  s.sites.clear();
  return scene;
}

/// They take the first one's settings.
struct Together {
  Together(std::vector<Scene> given, const Target& target)
      : scenes(std::move(given)), batch(make(target)) {}

  /// Gathers the positions and boxes, and makes every output NaN.
  const Outputs& prepare() {
    positions.clear();
    boxes.clear();
    results.assign(scenes.size(), {});
    std::vector<Outputs> parts;
    std::vector<std::size_t> groups;
    for (const Scene& scene : scenes) {
      parts.push_back(every_output(scene, results[parts.size()]));
      groups.push_back(scene.system.group_count);
      positions.insert(positions.end(), scene.positions.begin(), scene.positions.end());
      boxes.push_back(scene.box);
    }
    joined_ = std::make_unique<verify::JoinedOutputs>(
        parts, groups, scenes[0].settings.free_energy.other_states.size());
    return joined_->whole();
  }
  void share_out() const { joined_->share_out(); }

  /// Returns any error.
  std::optional<Error> step() {
    const Outputs& outputs = prepare();
    std::optional<Error> failure;
    try {
      batch.compute(positions, boxes, outputs);
    } catch (const Error& error) {
      failure = error;
    }
    share_out();
    return failure;
  }

  std::vector<Scene> scenes;
  Batch batch;
  std::vector<Vec3> positions;
  std::vector<Box> boxes;
  std::vector<Results> results;

 private:
  Batch make(const Target& target) {
    scenes[0].settings.backend = target.backend;
    scenes[0].settings.simd = target.simd;
    std::vector<System> systems;
    for (Scene& scene : scenes) {
      scene.settings = scenes[0].settings;
      systems.push_back(scene.system);
    }
    return {systems, scenes[0].settings};
  }

  std::unique_ptr<verify::JoinedOutputs> joined_;
};

inline std::string message_of(const std::optional<Error>& error) {
  return error ? error->what() : "";
}

}  // namespace nbtwin::test
