#include "engine/dispersion.hpp"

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
/// which only excluded pairs use has no effect, however large it is. With LJ-PME, c6 is what the
/// mesh lacks.
LjPair mean_coefficients(const System& system, LjMethod method) {
  const auto types = static_cast<std::size_t>(system.type_count);
  std::vector<std::int64_t> population(types);
  for (const std::int32_t type : system.types) ++population[type];

  std::vector<std::int64_t> ordered_pairs(types * types);
  for (std::size_t s = 0; s < types; ++s) {
    for (std::size_t t = 0; t < types; ++t) {
      ordered_pairs[s * types + t] = population[s] * (population[t] - (s == t ? 1 : 0));
    }
  }
  for_each_excluded_pair(system, [&](std::int32_t i, std::int32_t j) {
    --ordered_pairs[system.types[i] * types + system.types[j]];
    --ordered_pairs[system.types[j] * types + system.types[i]];
  });

  const std::int64_t total = std::reduce(ordered_pairs.begin(), ordered_pairs.end());
  LjPair mean;
  if (total == 0) return mean;
  for (std::size_t entry = 0; entry < ordered_pairs.size(); ++entry) {
    const double share = static_cast<double>(ordered_pairs[entry]) / static_cast<double>(total);
    const auto own_c6 = [&](std::size_t type) { return system.lj_table[type * (types + 1)].c6; };
    const bool on_mesh = method == LjMethod::pme && share != 0;
    const double mesh_c6 = on_mesh ? std::sqrt(own_c6(entry / types) * own_c6(entry % types)) : 0;
    mean.c6 += share * (system.lj_table[entry].c6 - mesh_c6);
    mean.c12 += share * system.lj_table[entry].c12;
  }
  return mean;
}

/// The part d(r) of the potential r^-p that the cut-off and the modifier remove.
struct Removed {
  double shift = 0;     ///< d(0)
  double integral = 0;  ///< Of r^2 d(r), over all r.
  double virial = 0;    ///< The integral of r^3 d'(r), without a jump at the cut-off.
};

/// Inside the cut-off, d = shift + a u^3 / 3 + b u^4 / 4 with u = max(r - r1, 0).
Removed force_switch_inside(int p, double r1, double rc) {
  const double w = rc - r1;
  const double scale = p / std::pow(rc, p + 2);
  const double a = -scale * ((p + 4) * rc - (p + 1) * r1) / (w * w);
  const double b = scale * ((p + 3) * rc - (p + 1) * r1) / (w * w * w);
  const auto moment = [&](int n) {  // of r^2 u^n
    return std::pow(w, n + 1) * (r1 * r1 / (n + 1) + 2 * r1 * w / (n + 2) + w * w / (n + 3));
  };
  const double shift = std::pow(rc, -p) - a * std::pow(w, 3) / 3 - b * std::pow(w, 4) / 4;
  return {shift, shift * std::pow(rc, 3) / 3 + a * moment(3) / 3 + b * moment(4) / 4};
}

/// Simpson's rule in log r, because the closed form cancels badly for a narrow switch.
Removed potential_switch_inside(int p, double r1, double rc) {
  constexpr int intervals = 4096;
  const double step = std::log(rc / r1) / intervals;
  double sum = 0;
  for (int n = 1; n <= intervals; ++n) {
    const double r = r1 * std::exp(n * step);
    const double t = (r - r1) / (rc - r1);
    const int weight = n == intervals ? 1 : 2 + 2 * (n % 2);
    sum += weight * std::pow(r, 3 - p) * t * t * t * (10 - 15 * t + 6 * t * t);
  }
  return {0, sum * step / 3};
}

Removed removed_from_power(int p, const LjSettings& lj) {
  const double rc = lj.cutoff;
  const double beyond = std::pow(rc, 3 - p) / (p - 3);
  Removed removed;
  switch (lj.modifier) {
    case LjModifier::none:
      return {0, beyond, -p * beyond};
    case LjModifier::potential_shift:
      removed = {std::pow(rc, -p), std::pow(rc, 3 - p) / 3};
      break;
    case LjModifier::force_switch:
      removed = force_switch_inside(p, lj.switch_from, rc);
      break;
    case LjModifier::potential_switch:
      removed = potential_switch_inside(p, lj.switch_from, rc);
      break;
  }
  removed.integral += beyond;
  removed.virial = -3 * removed.integral;  // By parts: a modifier makes d continuous.
  return removed;
}

}  // namespace

DispersionTail dispersion_tail(const System& system, const LjSettings& lj) {
  using enum DispersionCorrection;
  const DispersionCorrection kind = lj.dispersion_correction;
  if (kind == none) return {};
  const bool with_repulsion = kind == all_energy || kind == all_energy_and_pressure;
  const bool with_pressure = kind == energy_and_pressure || kind == all_energy_and_pressure;

  const LjPair mean = mean_coefficients(system, lj.method);
  const auto atoms = static_cast<double>(system.types.size());
  const double shells = 4 * std::numbers::pi * atoms * atoms / 2;
  DispersionTail tail;
  const auto add = [&](int p, double coefficient) {
    const Removed removed = removed_from_power(p, lj);
    tail.energy_times_volume += shells * coefficient * removed.integral;
    tail.constant_energy -= atoms / 2 * coefficient * removed.shift;
    if (with_pressure) tail.virial_times_volume += shells * coefficient * removed.virial / 6;
  };
  add(6, -mean.c6);
  if (with_repulsion) add(12, mean.c12);
  return tail;
}

}  // namespace nbtwin
