// A system as the reference reads it.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "nbtwin/buffers.hpp"
#include "reference/further_potentials.hpp"
#include "reference/lattice.hpp"

namespace nbtwin::reference {

/// The atoms at one end of a perturbation.
struct State {
  std::vector<double> charges;
  std::vector<std::int32_t> types;
  std::vector<double> mesh_roots;  ///< With LJ-PME, the root of each atom's own c6; else zeros.
};

/// What two atoms have between them in one state.
struct Coupling {
  double charge_product = 0;
  LjPair lj;
  double mesh_c6 = 0;
  const FurtherPotential* further = nullptr;
};

/// What stays the same from step to step.
struct Model {
  System system;
  Settings settings;
  Electrostatics electrostatics;
  MeshDispersion dispersion;
  std::vector<std::vector<std::int32_t>> excluded;  ///< Each atom's partners, ascending, once each.
  std::array<State, 2> states{};                    ///< A and B.
  std::vector<bool> perturbed{};
  /// State B of each of `system.pairs` that is perturbed.
  std::vector<std::optional<Coupling>> pairs_in_b{};
  FurtherPotentials further{};

  [[nodiscard]] std::int32_t atoms() const { return static_cast<std::int32_t>(excluded.size()); }
  [[nodiscard]] const LjPair& lj(std::int32_t s, std::int32_t t) const {
    return system.lj_table[static_cast<std::size_t>(s) * system.type_count + t];
  }
  [[nodiscard]] Coupling coupling(int state, std::int32_t i, std::int32_t j) const {
    const State& s = states[state];
    const auto found = further.find(std::minmax(s.types[i], s.types[j]));
    return {s.charges[i] * s.charges[j], lj(s.types[i], s.types[j]),
            s.mesh_roots[i] * s.mesh_roots[j], found != further.end() ? &found->second : nullptr};
  }
  /// In state A.
  [[nodiscard]] Coupling coupling(const ScaledPair& pair) const {
    const double following = pair.charge_scale * system.charges[pair.i] * system.charges[pair.j];
    return {pair.charge_scale != 0 ? following : pair.charge_product, pair.lj};
  }
};

/// Throws an input error for a system with too many atoms.
[[nodiscard]] Model make_model(const System& system, const Settings& settings);

}  // namespace nbtwin::reference
