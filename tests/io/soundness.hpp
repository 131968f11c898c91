#pragma once

#include <cstdint>
#include <string>
#include <utility>

#include "nbtwin/gromacs.hpp"

namespace nbtwin::test {

/// What a reader must never return, whatever it was given: an index or a size that does not fit.
/// Empty if there is none.
inline std::string unsoundness(const gromacs::Input& input) {
  const System& system = input.system;
  const std::size_t atoms = input.frame.positions.size();
  std::string found;
  const auto below = [&](const char* what, std::int64_t index, std::int64_t size) {
    if (found.empty() && (index < 0 || index >= size)) found = std::string(": bad ") + what;
  };
  const auto atom = [&](const char* what, auto... indices) {
    (below(what, indices, static_cast<std::int64_t>(atoms)), ...);
  };

  for (const std::size_t size :
       {system.charges.size(), system.types.size(), input.masses.size(), input.frame.labels.size(),
        input.frame.velocities.empty() ? atoms : input.frame.velocities.size(),
        system.groups.empty() ? atoms : system.groups.size()}) {
    if (size != atoms) return ": an array of another size";
  }
  if (std::ssize(system.lj_table) != std::int64_t{system.type_count} * system.type_count ||
      std::ssize(input.group_names) != system.group_count) {
    return ": a table of another size";
  }
  for (const std::int32_t type : system.types) below("type", type, system.type_count);
  for (const std::int32_t group : system.groups) below("group", group, system.group_count);
  for (const auto [i, j] : system.exclusions) atom("exclusion", i, j);
  for (const ScaledPair& pair : system.pairs) atom("pair", pair.i, pair.j);
  for (const PerturbedAtom& other : system.perturbed_atoms) {
    atom("perturbed atom", other.atom);
    below("perturbed type", other.type, system.type_count);
  }
  for (const PerturbedPair& other : system.perturbed_pairs) {
    below("perturbed pair", other.pair, std::ssize(system.pairs));
  }
  for (const gromacs::Settle& water : input.settles) atom("water", water.oxygen, water.oxygen + 2);
  for (const std::int32_t site : input.virtual_sites) atom("site", site);
  for (const auto& [site, kind, from, parameters] : input.site_constructions) {
    atom("construction", site, from[0], from[1], from[2], from[3]);
  }
  return found;
}

}  // namespace nbtwin::test
