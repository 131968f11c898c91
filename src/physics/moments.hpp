#pragma once

#include "physics/elementary.hpp"

// The terms of the Ewald sum that depend on the charges only through their moments: the background
// of a net charge, and the dipole terms of a slab and of a surrounding medium.
namespace nbtwin {

struct Moments {
  static constexpr int count = 6;
  double charge, squared_charge;
  Double3 dipole;
  double qzz;  ///< sum q z^2, with z along the normal of a slab.
};

/// What multiplies the moments. Each is 0 without its term.
struct MomentFactors {
  double background;  ///< The energy of a net charge's background, over that charge squared.
  double surface;     ///< 2 pi epsilon_r / ((2 epsilon_surface + epsilon_r) volume)
  double slab;        ///< 2 pi / volume
  double height;
  int normal;  ///< The axis across a slab.
  bool operator==(const MomentFactors&) const = default;

  [[nodiscard]] NBTWIN_INLINE bool has_dipole() const { return surface != 0 || slab != 0; }

  [[nodiscard]] NBTWIN_INLINE double background_energy(const Moments& m) const {
    return background * m.charge * m.charge;
  }
  [[nodiscard]] NBTWIN_INLINE double surface_energy(const Moments& m) const {
    return surface * norm2(m.dipole);
  }
  /// With Ballenegger's terms for a net charge, which free it of the origin.
  [[nodiscard]] NBTWIN_INLINE double slab_energy(const Moments& m) const {
    const double dipole = m.dipole[normal];
    return slab * (dipole * dipole - m.charge * (m.qzz + m.charge * height * height / 12));
  }

  [[nodiscard]] NBTWIN_INLINE double potential(const Moments& m, const Double3& x) const {
    const double z = x[normal];
    return 2 * background * m.charge + 2 * surface * dot(m.dipole, x) +
           slab * (2 * m.dipole[normal] * z - m.qzz - m.charge * (z * z + height * height / 6));
  }
  [[nodiscard]] NBTWIN_INLINE Double3 field(const Moments& m, const Double3& x) const {
    const double across = 2 * slab * (m.charge * x[normal] - m.dipole[normal]);
    const auto part = [&](int axis) { return axis == normal ? across : 0; };
    return (-2 * surface) * m.dipole + Double3{part(0), part(1), part(2)};
  }

  /// One charge's share of minus the dipole terms' derivative by the strain.
  [[nodiscard]] NBTWIN_INLINE Symmetric<double> dipole_r_times_f(const Moments& m, double q,
                                                                 const Double3& x) const {
    const Double3 p = (surface * q) * x;
    const Double3 d = m.dipole;
    const double of_slab = q / 2 * MomentFactors{0, 0, slab, height, normal}.potential(m, x);
    const auto diagonal = [&](int axis) {
      return dot(p, d) + (axis == normal ? -of_slab : of_slab) - 2 * p[axis] * d[axis];
    };
    return {diagonal(0), -p.x * d.y - p.y * d.x, -p.x * d.z - p.z * d.x,
            diagonal(1), -p.y * d.z - p.z * d.y, diagonal(2)};
  }
};

}  // namespace nbtwin
