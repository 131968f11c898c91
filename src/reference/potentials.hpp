// The reference's own formulas for Coulomb, LJ and the modifiers.
#pragma once

#include <optional>

#include "nbtwin/settings.hpp"
#include "nbtwin/system.hpp"
#include "reference/prolate.hpp"

namespace nbtwin::reference {

/// A function of the distance r, and its derivative.
struct Radial {
  double value = 0;
  double slope = 0;

  friend Radial operator+(Radial f, Radial g) { return {f.value + g.value, f.slope + g.slope}; }
  friend Radial operator-(Radial f, Radial g) { return {f.value - g.value, f.slope - g.slope}; }
  friend Radial operator*(double c, Radial f) { return {c * f.value, c * f.slope}; }
  friend Radial operator*(Radial f, Radial g) {
    return {f.value * g.value, f.slope * g.value + f.value * g.slope};
  }
};

/// r^-p
[[nodiscard]] Radial inverse_power(int p, double r);

/// A potential at the cut-off.
struct Ending {
  double value = 0, slope = 0, curvature = 0;
};
[[nodiscard]] Ending ending_of_power(int p, double cutoff);

/// What the cut-off and modifier of `lj` remove from a potential that is `bare` at r.
[[nodiscard]] Radial removed_part(const Radial& bare, const Ending& end, double r,
                                  const LjSettings& lj);
/// The same for r^-p.
[[nodiscard]] Radial removed_part(int p, double r, const LjSettings& lj);

/// c12 / r^12 - c6 / r^6
[[nodiscard]] Radial plain_lennard_jones(const LjPair& pair, double r);

/// The cut and modified Lennard-Jones potential.
[[nodiscard]] Radial lennard_jones(const LjPair& pair, double r, const LjSettings& lj);

/// The real-space potentials between two unit charges.
class Electrostatics {
 public:
  explicit Electrostatics(const CoulombSettings& settings);

  /// 1 / (4 pi epsilon_0 epsilon_r)
  [[nodiscard]] double strength() const { return strength_; }
  [[nodiscard]] bool has_mesh() const { return beta_ > 0 || prolate_; }
  /// The share of 4 pi / k^2 that the mesh takes, as a function of k^2.
  [[nodiscard]] Radial mesh_share(double k2) const;
  /// Past it, that share is lost in double precision.
  [[nodiscard]] double largest_wave() const;
  /// Of what the mesh leaves of 1 / r, over all space.
  [[nodiscard]] double short_range_integral() const;

  /// For any r; 0 past the cut-off.
  [[nodiscard]] Radial interacting(double r) const;
  /// The same without Ewald's screening, which then is `excluded`; other methods end at the
  /// cut-off.
  [[nodiscard]] Radial unscreened(double r) const;
  /// For any r. At r = 0 it is twice the self term.
  [[nodiscard]] Radial excluded(double r) const;
  /// `unscreened` less its 1 / r, inside the cut-off.
  [[nodiscard]] Radial smooth_rest(double r) const;

 private:
  double cutoff_;
  std::optional<ProlateFunction> prolate_;
  double strength_ = 0;
  double beta_ = 0;
  double k_rf_ = 0;
  double shift_ = 0;
};

/// What a pair gets back of LJ-PME's mesh, for a mesh c6 of 1. Zeros without LJ-PME.
class MeshDispersion {
 public:
  explicit MeshDispersion(const LjSettings& settings);

  /// The splitting parameter; 0 without LJ-PME.
  [[nodiscard]] double beta() const { return beta_; }
  /// For any r. It ends at the cut-off, and has the shift of the rest of the pair's potential.
  [[nodiscard]] Radial interacting(double r) const;
  /// For any r. At r = 0 it is twice the self term.
  [[nodiscard]] Radial excluded(double r) const;

 private:
  double cutoff_;
  double beta_ = 0;
  double shift_ = 0;
};

}  // namespace nbtwin::reference
