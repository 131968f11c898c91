// The bodies and velocities that a run starts from.
#pragma once

#include "tool/md/bodies.hpp"
#include "tool/md/plan.hpp"

namespace nbtwin::dynamics {

[[nodiscard]] inline Double3 to_double3(const Vec3& r) { return {r[0], r[1], r[2]}; }
[[nodiscard]] inline Vec3 to_vec3(Float3 r) { return {r.x, r.y, r.z}; }

/// Throws unless the box is periodic in all three directions, or in none.
[[nodiscard]] Cell<double> to_cell(const Box& box);

/// The lattice vectors by which a molecule may be moved. A dipole term would jump with an ion, so
/// a slab is not wrapped along c, and with a surface term nothing is.
[[nodiscard]] Cell<double> wrapping_cell(const gromacs::Input& input);

/// Less the sites and constraints, and the centre of mass if the plan removes its motion.
[[nodiscard]] std::int64_t degrees_of_freedom(const gromacs::Input& input, const Plan& plan);

/// The state before the first step of `Motion::md`. Waters are made whole and exactly rigid, and
/// the velocities, read or generated, are those of half a step earlier and obey the constraints.
[[nodiscard]] Bodies start_md(const gromacs::Input& input, const Plan& plan);

/// The same for `Motion::tethers`.
[[nodiscard]] Bodies start_tethers(const gromacs::Input& input, const Plan& plan);

/// Of all replicas, for the plan's motion.
[[nodiscard]] Bodies start_bodies(const gromacs::Input& input, const Plan& plan);

}  // namespace nbtwin::dynamics
