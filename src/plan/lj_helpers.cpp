// What the public API works out about LJ without an engine: combination rules, and energies.
#include <fmt/format.h>

#include <cmath>
#include <cstddef>

#include "nbtwin/error.hpp"
#include "nbtwin/system.hpp"
#include "physics/potentials/potential.hpp"
#include "plan/validation.hpp"

namespace nbtwin {
namespace {

using Parameters = std::array<double, 2>;

void check(CombinationRule rule, const Parameters& type, std::size_t index) {
  const bool direct = rule == CombinationRule::geometric_c6_c12;
  const bool finite = std::isfinite(type[0]) && std::isfinite(type[1]);
  if (finite && type[1] >= 0 && (type[0] >= 0 || !direct)) return;
  throw Error(
      ErrorKind::input,
      fmt::format("LJ type {} has {} = {}, {} = {}; both must be finite, and a geometric mean "
                  "needs {} of at least 0",
                  index, direct ? "c6" : "sigma", type[0], direct ? "c12" : "epsilon", type[1],
                  direct ? "values" : "an epsilon"));
}

LjPair combine(CombinationRule rule, const Parameters& s, const Parameters& t) {
  if (rule == CombinationRule::geometric_c6_c12) {
    return {std::sqrt(s[0] * t[0]), std::sqrt(s[1] * t[1])};
  }
  const double sigma = rule == CombinationRule::lorentz_berthelot
                           ? (std::abs(s[0]) + std::abs(t[0])) / 2
                           : std::sqrt(std::abs(s[0] * t[0]));
  const double epsilon = std::sqrt(s[1] * t[1]);
  const double sigma6 = std::pow(sigma, 6);
  const bool repulsion_only = s[0] < 0 || t[0] < 0;  // GROMACS's meaning of a negative sigma
  return {repulsion_only ? 0 : 4 * epsilon * sigma6, 4 * epsilon * sigma6 * sigma6};
}

}  // namespace

std::vector<LjPair> combine_lj(CombinationRule rule, const std::vector<Parameters>& types) {
  if (rule < CombinationRule::geometric_c6_c12 || rule > CombinationRule::geometric_sigma) {
    throw Error(ErrorKind::input, fmt::format("the combination rule is {}; it must be 1, 2 or 3",
                                              static_cast<int>(rule)));
  }
  const std::size_t count = types.size();
  std::vector<LjPair> table(count * count);
  for (std::size_t s = 0; s < count; ++s) {
    check(rule, types[s], s);
    for (std::size_t t = 0; t <= s; ++t) {
      table[s * count + t] = table[t * count + s] = combine(rule, types[s], types[t]);
    }
  }
  return table;
}

std::vector<double> lj_energies(const LjPair& pair, const LjSettings& lj,
                                const std::vector<double>& distances) {
  validate(lj);
  const Truncation truncation(lj);
  const auto bare = [&](double r) {
    return pair.c12 * inverse_power(12, r) + -pair.c6 * inverse_power(6, r);
  };
  const Offsets<double> offsets = truncation.offsets(bare(lj.cutoff));
  std::vector<double> energies;
  energies.reserve(distances.size());
  for (const double r : distances)
    energies.push_back(r < lj.cutoff ? truncation.modified(bare(r), offsets, r).energy : 0);
  return energies;
}

}  // namespace nbtwin
