#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "engine/dispersion.hpp"
#include "layout/workspace.hpp"
#include "nbtwin/settings.hpp"

namespace nbtwin {

namespace extras {
struct Tables;
}

inline constexpr double liquid_density = 100;  ///< In atoms/nm^3.

[[nodiscard]] inline LjCoefficients<float> coefficients(const LjPair& lj) {
  return {static_cast<float>(6 * lj.c6), static_cast<float>(12 * lj.c12)};
}

/// How strongly an atom interacts. No pair's coefficients are larger than the mean of its two
/// atoms', so an average over the atoms holds however the strong ones crowd together.
struct Strength {
  double qq = 0, c6 = 0, c12 = 0;
};

/// A system in the form that the kernels read; see `TopologyView`.
struct Topology {
  Topology(const System& system, const Settings& settings);

  [[nodiscard]] int atom_count() const { return static_cast<int>(charge.size()); }
  [[nodiscard]] bool may_be_charged(std::int32_t atom) const {
    return charge_limit > 0 || charge[atom] != 0;
  }
  /// Then the terms that need no positions are not known in advance, and no `Frame` has them.
  [[nodiscard]] bool varies() const { return charge_limit > 0 || has_perturbed_atoms; }

  /// In any state, and with any charge within the limit.
  [[nodiscard]] Strength strength_of(std::int32_t atom) const;

  std::vector<float> charge;
  std::vector<std::int32_t> type;
  std::int32_t type_count = 1;
  std::vector<LjCoefficients<float>> lj_table;
  std::vector<std::uint32_t> weight;
  std::vector<LjPair> lj_strength;  ///< For each type.
  std::vector<std::int32_t> partner_start, partner;
  std::vector<AtomPair> excluded, scaled;
  std::vector<ScaledTerm> scaled_term;
  std::int32_t second_side = 0;

  double coulomb_constant;  ///< The charges carry its root.
  double charge_limit;
  int group_count;
  bool is_perturbed;
  bool has_perturbed_atoms;  ///< They have no charge and no LJ in the arrays above.
  bool has_extras = false;   ///< Whether even a step for forces alone needs `Extras`.
  std::shared_ptr<const extras::Tables> tables;

  // In state A, and as the engine was made; the largest charge is of any state.
  double net_charge = 0;
  double squared_charge = 0;  ///< Summed over the atoms.
  double largest_charge = 0;
  float grid_gain = 1;
  double mean_abs_charge = 0;
  double mean_abs_c6 = 0;  ///< Over all pairs of atoms.
  Strength mean_strength;
  DispersionTail dispersion;
};

}  // namespace nbtwin
