#pragma once

#include <array>
#include <cmath>
#include <cstdint>
#include <functional>
#include <vector>

#include "nbtwin/export.hpp"
#include "nbtwin/settings.hpp"

// Units throughout: nm, ps, kJ/mol and e. Atoms are numbered from 0.
namespace nbtwin {

using Vec3 = std::array<double, 3>;

/// The most atoms that one engine takes.
inline constexpr std::int32_t max_atoms = 100'000'000;

/// The most systems in one batch.
inline constexpr std::int64_t max_systems = 10'000'000;

/// A periodic cell. The rows are the lattice vectors a, b and c, in any orientation and handedness,
/// and shorter than the cut-off if need be. A row of zeros is a direction that is not periodic, so
/// all zeros mean no box. PME needs two periodic directions, and the cut-off methods none.
struct Box {
  std::array<Vec3, 3> vectors{};

  [[nodiscard]] static Box rectangular(double x, double y, double z) {
    return {{{{x, 0, 0}, {0, y, 0}, {0, 0, z}}}};
  }
  [[nodiscard]] double volume() const {
    const auto& [a, b, c] = vectors;
    return std::abs((a[0] * b[1] - a[1] * b[0]) * c[2] + (a[1] * b[2] - a[2] * b[1]) * c[0] +
                    (a[2] * b[0] - a[0] * b[2]) * c[1]);
  }
  bool operator==(const Box&) const = default;
};

/// V(r) = c12 / r^12 - c6 / r^6.
struct LjPair {
  double c6 = 0;
  double c12 = 0;
  bool operator==(const LjPair&) const = default;
};

/// The energy of such a pair at each of the distances, with the settings' cut-off and modifier.
[[nodiscard]] NBTWIN_API std::vector<double> lj_energies(const LjPair& pair, const LjSettings& lj,
                                                         const std::vector<double>& distances);

/// V(r) = a exp(-b r) - c6 / r^6.
struct BuckinghamPair {
  double a = 0;
  double b = 0;
  double c6 = 0;
  bool operator==(const BuckinghamPair&) const = default;
};

/// The most points in one `PairTable`.
inline constexpr std::size_t max_table_points = 1'000'000;

/// Any potential between two types, given at some distances and joined by cubic splines. Below the
/// first distance the force stays as it is there. Past the last, which must reach the LJ cut-off,
/// the dispersion correction takes it to fall as r^-6.
struct PairTable {
  std::array<std::int32_t, 2> types{};  ///< In either order.
  std::vector<double> distances;        ///< At least four, ascending, at any spacing.
  std::vector<double> energies;
  std::vector<double> forces{};  ///< -dV/dr; if there are none, they come from the energies.
  /// The kernels' force stays within this share of the largest force nearby, or of 1 kJ/mol/nm.
  double accuracy = 1e-5;
  bool operator==(const PairTable&) const = default;
};

/// A table of `energy(r)` from `first` to `last`, with as many points as `accuracy` needs. It calls
/// the function only in that range, and only now.
[[nodiscard]] NBTWIN_API PairTable tabulate(std::array<std::int32_t, 2> types,
                                            const std::function<double(double)>& energy,
                                            double first, double last, double accuracy = 1e-5);

/// Two atoms that do not interact through their charges and types. Order and repeats are of no
/// account.
struct Exclusion {
  std::int32_t i = 0;
  std::int32_t j = 0;
};

/// A 1-4 pair: plain Coulomb and LJ between nearest images, with no cut-off or modifier. It adds
/// to whatever else acts between the two atoms, so they are normally excluded as well.
struct ScaledPair {
  std::int32_t i = 0;
  std::int32_t j = 0;
  double charge_product = 0;  ///< q_i q_j times the force field's 1-4 scale.
  LjPair lj;
  /// If not 0, the pair follows the atoms' charges: this times q_i q_j replaces `charge_product`.
  /// Only such pairs count in potentials and fields, and change with `Engine::set_charges`.
  double charge_scale = 0;
  bool counts_as_short_range = false;  ///< Its energy goes to the short-range terms, not the 1-4.
};

/// An atom's charge and LJ type in state B of a free-energy perturbation.
struct PerturbedAtom {
  std::int32_t atom = 0;
  std::int32_t type = 0;
  double charge = 0;
};

/// The same for one of `System::pairs`. With a `charge_scale`, it takes the atoms' charges in
/// state B in place of `charge_product`.
struct PerturbedPair {
  std::int64_t pair = 0;
  double charge_product = 0;
  LjPair lj;
};

/// GROMACS's constructions, from the atoms i, j, k and l. docs/physics.md has the formulas.
enum class SiteKind : std::int32_t {
  on_atom,    ///< 1: at i.
  two,        ///< 2: a.
  two_fd,     ///< 2fd: the distance.
  three,      ///< 3: a, b.
  three_fd,   ///< 3fd: a, the distance.
  three_fad,  ///< 3fad: d cos(theta), d sin(theta).
  three_out,  ///< 3out: a, b, c.
  four_fd,    ///< The obsolete 4fd: a, b, the distance.
  four_fdn,   ///< 4fdn: a, b, the distance.
  weighted,   ///< N: one entry for each atom i of a site, with its weight. The weights sum to 1.
};

/// A particle whose position follows from others, which may be sites themselves.
struct VirtualSite {
  std::int32_t site = 0;
  SiteKind kind = SiteKind::on_atom;
  std::array<std::int32_t, 4> from{};  ///< As many as the kind needs.
  std::array<double, 3> parameters{};  ///< The same.
};

/// The most energy groups.
inline constexpr std::int32_t max_groups = 256;

struct System {
  std::vector<double> charges;      ///< One for each atom.
  std::vector<std::int32_t> types;  ///< One for each atom, in [0, type_count).
  std::int32_t type_count = 0;
  std::vector<LjPair> lj_table;  ///< Symmetric; types s and t are at [s * type_count + t].
  std::vector<Exclusion> exclusions;
  std::vector<ScaledPair> pairs;

  /// Above 0, `Engine::set_charges` may give each atom any charge up to this size.
  double charge_limit = 0;
  /// State B, where it differs from the above; see `FreeEnergySettings`.
  std::vector<PerturbedAtom> perturbed_atoms;
  std::vector<PerturbedPair> perturbed_pairs;
  /// The engine ignores the positions given for these, and moves their forces to their atoms.
  std::vector<VirtualSite> sites;
  /// For `Outputs::group_energies`: none, or one for each atom, in [0, group_count).
  std::vector<std::int32_t> groups;
  std::int32_t group_count = 0;

  // These add to LJ, and share its cut-off and modifier. To replace LJ, give it zeros.
  std::vector<BuckinghamPair> buckingham_table{};  ///< Empty, or laid out as `lj_table`.
  std::vector<PairTable> pair_tables{};            ///< At most one for each pair of types.
};

/// How the parameters of two LJ types combine. The values are GROMACS's rule numbers.
enum class CombinationRule {
  geometric_c6_c12 = 1,   ///< Each type gives {c6, c12}; geometric means.
  lorentz_berthelot = 2,  ///< Each gives {sigma, epsilon}; arithmetic and geometric mean.
  geometric_sigma = 3,    ///< Each gives {sigma, epsilon}; geometric means.
};

/// The table for `System::lj_table`. To override a pair, assign both of its entries afterwards.
[[nodiscard]] NBTWIN_API std::vector<LjPair> combine_lj(
    CombinationRule rule, const std::vector<std::array<double, 2>>& types);

}  // namespace nbtwin
