#include "plan/tail.hpp"

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <numbers>
#include <numeric>
#include <vector>

namespace nbtwin {
namespace {

/// Calls `visit(i, j)` once for each distinct excluded pair, in linear time.
template <class Visit>
void for_each_excluded_pair(const System& system, Visit visit) {
  const auto atoms = static_cast<std::int32_t>(system.types.size());
  std::vector<std::uint32_t> start(system.types.size() + 1);
  for (const auto [i, j] : system.exclusions) ++start[std::min(i, j)];
  std::partial_sum(start.begin(), start.end(), start.begin());
  std::vector<std::int32_t> partners(system.exclusions.size());
  for (const auto [i, j] : system.exclusions) partners[--start[std::min(i, j)]] = std::max(i, j);

  std::vector<std::int32_t> last_seen_by(system.types.size(), -1);
  for (std::int32_t i = 0; i < atoms; ++i) {
    last_seen_by[i] = i;
    for (std::uint32_t n = start[i]; n < start[i + 1]; ++n) {
      const std::int32_t j = partners[n];
      if (last_seen_by[j] != i) visit(i, j);
      last_seen_by[j] = i;
    }
  }
}

/// The mean over pairs that are not excluded. Pairs are counted in integers first, so that an entry
/// which only excluded pairs use has no effect, however large it is.
Tail mean_tail(const System& system, const std::vector<std::int32_t>& type_of,
               const TypePairs& pairs) {
  const auto types = static_cast<std::size_t>(system.type_count);
  std::vector<std::int64_t> population(types);
  for (const std::int32_t type : type_of) ++population[type];

  std::vector<std::int64_t> ordered_pairs(types * types);
  for (std::size_t s = 0; s < types; ++s) {
    for (std::size_t t = 0; t < types; ++t) {
      ordered_pairs[s * types + t] = population[s] * (population[t] - (s == t ? 1 : 0));
    }
  }
  for_each_excluded_pair(system, [&](std::int32_t i, std::int32_t j) {
    --ordered_pairs[type_of[i] * types + type_of[j]];
    --ordered_pairs[type_of[j] * types + type_of[i]];
  });

  const std::int64_t total = std::reduce(ordered_pairs.begin(), ordered_pairs.end());
  Tail mean;
  for (std::size_t entry = 0; entry < ordered_pairs.size(); ++entry) {
    if (ordered_pairs[entry] == 0) continue;
    const double share = static_cast<double>(ordered_pairs[entry]) / static_cast<double>(total);
    mean =
        mean + share * pairs.tail(static_cast<int>(entry / types), static_cast<int>(entry % types));
  }
  return mean;
}

}  // namespace

DispersionTail dispersion_tail(const Tail& mean, double atoms, DispersionCorrection kind) {
  using enum DispersionCorrection;
  const bool with_pressure = kind == energy_and_pressure || kind == all_energy_and_pressure;
  const double shells = 4 * std::numbers::pi * atoms * atoms / 2;
  return {shells * mean.energy, with_pressure ? shells * mean.virial / 6 : 0,
          -atoms / 2 * mean.at_contact};
}

DispersionTail dispersion_tail(const System& system, const std::vector<std::int32_t>& types,
                               const TypePairs& pairs) {
  const DispersionCorrection kind = pairs.truncation().settings().dispersion_correction;
  if (kind == DispersionCorrection::none) return {};
  return dispersion_tail(mean_tail(system, types, pairs), static_cast<double>(types.size()), kind);
}

}  // namespace nbtwin
