// Where an atom's charge sits, and how what acts there reaches LAMMPS's arrays.
#pragma once

#include "lammps.hpp"
#include "nbtwin/system.hpp"

namespace nbtwin::lammps {

/// The sum of r (x) f, as xx, yy, zz, xy, xz and yz.
using Stress = std::array<double, 6>;

/// A style's arrays for each atom, which are added to. The last two may be null.
struct AtomArrays {
  double** forces;
  double* energies;
  double** stresses;
};

/// An atom, or the massless site of a TIP4P oxygen, which lies towards its two hydrogens.
struct Site {
  int atom = 0;
  std::array<int, 2> hydrogens{-1, -1};  ///< Their nearest images.
  double share = 0;                      ///< Of each hydrogen in the position.

  [[nodiscard]] bool is_massless() const { return hydrogens[0] >= 0; }

  [[nodiscard]] Vec3 position(const double* const* x) const {
    Vec3 sum{};
    for_each_atom([&](int each, double weight) {
      for (std::size_t k = 0; k < 3; ++k) sum[k] += weight * x[each][k];
    });
    return sum;
  }

  void add(const AtomArrays& to, const Vec3& force, double energy, const Stress& stress) const {
    for_each_atom([&](int each, double weight) {
      for (std::size_t k = 0; k < 3; ++k) to.forces[each][k] += weight * force[k];
      if (to.energies != nullptr) to.energies[each] += weight * energy;
      for (std::size_t k = 0; to.stresses != nullptr && k < 6; ++k)
        to.stresses[each][k] += weight * stress[k];
    });
  }

 private:
  template <class Use>
  void for_each_atom(const Use& use) const {
    use(atom, 1 - 2 * share);
    if (!is_massless()) return;
    for (const int hydrogen : hydrogens) use(hydrogen, share);
  }
};

class ChargeSites {
 public:
  /// The engine's id of a massless site is this plus its oxygen's.
  static constexpr std::int32_t first_massless_id = 1 << 30;

  explicit ChargeSites(Lammps& lmp);

  [[nodiscard]] bool has_massless_ones() const { return oxygen_type_ != 0; }
  /// For an own atom or a ghost. It holds until LAMMPS reneighbors.
  [[nodiscard]] Site of(int atom) const;
  [[nodiscard]] std::int32_t id_of(const Site& site) const {
    return lmp_.atom->tag[site.atom] + (site.is_massless() ? first_massless_id : 0);
  }

 private:
  Lammps& lmp_;
  int oxygen_type_ = 0, hydrogen_type_ = 0;
  double share_ = 0;
};

}  // namespace nbtwin::lammps
