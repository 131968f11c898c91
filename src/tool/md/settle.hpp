// Keeps a water molecule rigid.
#pragma once

#include "tool/md/vector3.hpp"

namespace nbtwin::dynamics {

/// A rigid water. About its centre of mass, O lies at (0, ra) and the hydrogens at (-+rc, -rb).
struct WaterModel {
  float mass_o = 0;
  float mass_h = 0;
  float dt_over_mass_o = 0;
  float dt_over_mass_h = 0;
  float h_share = 0;   ///< Of one hydrogen in the molecule's mass.
  float h_over_o = 0;  ///< The ratio of their masses.
  float ra = 0;
  float rb = 0;
  float rc = 0;
  bool operator==(const WaterModel&) const = default;
};

/// One vector for each atom of a water.
struct Triple {
  Float3 o, h1, h2;
};

/// SETTLE (Miyamoto and Kollman 1992): the velocities nearest to `v`, by impulses along the bonds,
/// that leave the molecule rigid after `dt`. The hydrogens are now at `b0` and `c0` from the
/// oxygen. No absolute position enters, so the rounding does not grow with the box.
NBTWIN_TWINNED Triple settle(const WaterModel& water, Float3 b0, Float3 c0, Triple v, float dt) {
  // Where the atoms would go if they were free, from their centre of mass.
  const Float3 b_free = b0 + dt * (v.h1 - v.o);
  const Float3 c_free = c0 + dt * (v.h2 - v.o);
  const Float3 a1 = -water.h_share * (b_free + c_free);
  const Float3 b1 = a1 + b_free;
  const Float3 c1 = a1 + c_free;

  // The impulses lie in the molecule's present plane, which is the xy plane of this frame.
  const Float3 ez = unit(cross(b0, c0));
  const Float3 ex = unit(cross(a1, ez));
  const Float3 ey = cross(ez, ex);
  const float b0x = dot(b0, ex), b0y = dot(b0, ey), c0x = dot(c0, ex), c0y = dot(c0, ey);
  const float b1x = dot(b1, ex), b1y = dot(b1, ey), c1x = dot(c1, ex), c1y = dot(c1, ey);

  // So they leave every z as it is, which fixes the two tilts.
  const float sin_phi = dot(a1, ez) / water.ra;
  const float cos_phi = std::sqrt(1 - sin_phi * sin_phi);
  const float sin_psi = dot(b_free - c_free, ez) / (2 * water.rc * cos_phi);
  const float cos_psi = std::sqrt(1 - sin_psi * sin_psi);
  const float c2x = water.rc * cos_psi;
  const float b2x = -c2x;
  const float b2y = -water.rb * cos_phi - water.rc * sin_psi * sin_phi;
  const float c2y = -water.rb * cos_phi + water.rc * sin_psi * sin_phi;

  // They exert no torque, which fixes the turn about z: alpha sin + beta cos = gamma.
  const float alpha = b0x * b2x + b0y * b2y + c0x * c2x + c0y * c2y;
  const float beta = b0x * b2y - b0y * b2x + c0x * c2y - c0y * c2x;
  const float gamma = b0x * b1y - b0y * b1x + c0x * c1y - c0y * c1x;
  const float norm = alpha * alpha + beta * beta;
  const float sin_theta = (alpha * gamma - beta * std::sqrt(norm - gamma * gamma)) / norm;
  const float cos_theta = std::sqrt(1 - sin_theta * sin_theta);

  const Float3 db = (b2x * cos_theta - b2y * sin_theta - b1x) * ex +
                    (b2x * sin_theta + b2y * cos_theta - b1y) * ey;
  const Float3 dc = (c2x * cos_theta - c2y * sin_theta - c1x) * ex +
                    (c2x * sin_theta + c2y * cos_theta - c1y) * ey;
  const float rate = 1 / dt;
  return {v.o - (water.h_over_o * rate) * (db + dc), v.h1 + rate * db, v.h2 + rate * dc};
}

}  // namespace nbtwin::dynamics
