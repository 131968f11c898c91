#pragma once

#include "conformance/suite.hpp"

// Force errors against the converged Ewald sum.
namespace nbtwin::test {

inline std::vector<Vec3> converged_forces(const Scene& scene) {
  Settings settings{.coulomb = scene.settings.coulomb,
                    .lj = scene.settings.lj,
                    .backend = BackendKind::reference,
                    .free_energy = scene.settings.free_energy};
  settings.coulomb.pme.tolerance = 1e-9;
  Engine engine(scene.system, settings);
  return compute_forces(engine, scene);
}

/// The RMS error over the RMS force.
inline double relative_error(const std::vector<Vec3>& forces, const std::vector<Vec3>& wanted) {
  double errors = 0;
  double sizes = 0;
  for (std::size_t i = 0; i < wanted.size(); ++i) {
    errors += dot(forces[i] - wanted[i], forces[i] - wanted[i]);
    sizes += dot(wanted[i], wanted[i]);
  }
  return std::sqrt(errors / sizes);
}

inline double force_error(Engine& engine, const Scene& scene, const std::vector<Vec3>& converged) {
  return relative_error(compute_forces(engine, scene), converged);
}

inline Scene tuned(Scene scene, double force_error = 0) {
  scene.settings.tune = true;
  scene.settings.force_error = force_error;
  return scene;
}

/// The same fractional coordinates in a box that is so many times as long.
inline Scene grown(const Scene& scene, double factor) {
  Box box = scene.box;
  for (Vec3& vector : box.vectors) vector = factor * vector;
  return in_box(scene, box);
}

}  // namespace nbtwin::test
