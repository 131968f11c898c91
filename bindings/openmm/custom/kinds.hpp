// The particles of a CustomNonbondedForce, sorted into kinds by the parameters that its expression
// uses and by their interaction groups.
#pragma once

#include <cstdint>
#include <functional>

#include "custom/formula.hpp"

namespace nbtwin::openmm {

/// They are fixed when a Context is made.
struct InteractionGroups {
  explicit InteractionGroups(const OpenMM::CustomNonbondedForce& force);

  /// How many times a pair counts: once for each group that has it, or once if there are none.
  [[nodiscard]] int weight(int one, int other) const {
    return weights[one * std::size_t(membership_count) + other];
  }

  bool are_given;
  /// For each particle. It numbers the combinations of sets that particles are in.
  std::vector<std::int32_t> membership;
  std::int32_t membership_count = 0;
  std::vector<std::int32_t> weights;
};

struct Kinds {
  Kinds(const OpenMM::CustomNonbondedForce& force, const Formula& formula, InteractionGroups fixed);

  struct Kind {
    Values parameters;
    std::int32_t membership;
    std::int64_t population;
  };

  [[nodiscard]] int count() const { return static_cast<int>(all.size()); }
  [[nodiscard]] int weight(int s, int t) const {
    return groups.weight(all[s].membership, all[t].membership);
  }
  /// Whether the System has a pair of these kinds that counts.
  [[nodiscard]] bool meet(int s, int t) const {
    return weight(s, t) != 0 && (s != t || all[s].population > 1);
  }
  [[nodiscard]] std::int64_t population_of(const std::vector<bool>& chosen) const;

  /// Kinds with few particles, among which is one of the two in each pair that `is_marked`.
  [[nodiscard]] std::vector<bool> cover(const std::function<bool(int, int)>& is_marked) const;
  /// The same for all pairs that count. Its time does not grow with the square of the kinds.
  [[nodiscard]] std::vector<bool> cover_of_groups() const;

  std::vector<Kind> all;
  std::vector<std::int32_t> of_atom;
  InteractionGroups groups;
};

}  // namespace nbtwin::openmm
