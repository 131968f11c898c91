#include "forms/forms.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace nbtwin::forms {
namespace {

/// Of the size of a potential's terms. It admits constants that were written with seven digits.
constexpr double fit_tolerance = 2e-6;

/// A table goes inwards up to this energy in kJ/mol, and from there on keeps its force.
constexpr double highest_energy = 1e15;
/// No simulation crosses a wall of so many kJ/mol.
constexpr double impassable_energy = 1e3;

/// Up to where a potential may have features, in nm.
double inner_range(double cutoff) { return cutoff < endless_cutoff ? cutoff : 4; }

/// None is a round number, at which an expression might switch.
Values sample_distances(double cutoff, bool quick) {
  const double range = inner_range(cutoff);
  Values distances{0.2037 * range, 0.6113 * range, (1 - 1e-9) * cutoff};
  const int stride = quick ? 4 : 1;
  for (int k = 0; k < 104; k += stride)
    distances.push_back(range * (1 - (k + std::numbers::inv_pi) / 110));
  for (int k = 0; k < 24; k += stride)
    distances.push_back(cutoff * std::pow(2e-3 * range / cutoff, (k + std::numbers::ln2) / 24));
  return distances;
}

/// The least of a function with one minimum between `low` and `high`.
double golden_section(double low, double high, const Potential& f) {
  for (int step = 0; step < 40; ++step) {
    const double reach = (high - low) / std::numbers::phi;
    f(high - reach) < f(low + reach) ? high = low + reach : low = high - reach;
  }
  return (low + high) / 2;
}

/// The edge between a distance where the function is 0 and one where it is not, on the latter's
/// side.
double edge_of_zeros(const Potential& potential, double zero, double other) {
  for (int step = 0; step < 60; ++step) {
    const double middle = (zero + other) / 2;
    (potential(middle) == 0 ? zero : other) = middle;
  }
  return other;
}

/// Where the table starts. A tabulated function may be 0 below its first point, which behind a wall
/// is not what its author means.
double table_start(const Potential& potential, double cutoff) {
  const double range = inner_range(cutoff);
  constexpr double ratio = 0.95;
  double r = 0.9 * range;
  while (r > 1e-3 * range) {
    const double energy = potential(ratio * r);
    if (!(std::abs(energy) < highest_energy)) break;
    if (energy == 0 && potential(r) != 0) {
      const double wall = (1 + 1e-12) * edge_of_zeros(potential, ratio * r, r);
      if (potential(wall) > impassable_energy) return wall;
    }
    r *= ratio;
  }
  return r;
}

}  // namespace

LjFit::LjFit(const LjSettings& lj, bool quick)
    : distances_(sample_distances(lj.cutoff, quick)),
      of_c6_(lj_energies({1, 0}, lj, distances_)),
      of_c12_(lj_energies({0, 1}, lj, distances_)) {}

Values LjFit::energies_of(const Potential& potential) const {
  Values energies(distances_.size());
  std::ranges::transform(distances_, energies.begin(), potential);
  return energies;
}

double LjFit::misfit(const Values& energies, LjPair& nearest) const {
  const double determinant = of_c6_[0] * of_c12_[1] - of_c6_[1] * of_c12_[0];
  auto& [c6, c12] = nearest = {(energies[0] * of_c12_[1] - energies[1] * of_c12_[0]) / determinant,
                               (energies[1] * of_c6_[0] - energies[0] * of_c6_[1]) / determinant};
  // A term that the expression lacks comes out as rounding error.
  if (std::abs(c6 * of_c6_[1]) < 1e-11 * std::abs(energies[1])) c6 = 0;
  if (std::abs(c12 * of_c12_[0]) < 1e-11 * std::abs(energies[0])) c12 = 0;
  double largest = 0;
  for (std::size_t k = 0; k < energies.size(); ++k) {
    const double r2 = distances_[k] * distances_[k];
    const double r6 = r2 * r2 * r2;
    const double miss = std::abs(energies[k] - c6 * of_c6_[k] - c12 * of_c12_[k]);
    if (!std::isfinite(miss)) return INFINITY;
    if (miss > 0) largest = std::max(largest, miss / ((std::abs(c6) + std::abs(c12) / r6) / r6));
  }
  return largest;
}

std::optional<LjPair> LjFit::operator()(const Potential& potential) const {
  LjPair nearest;
  if (misfit(energies_of(potential), nearest) > fit_tolerance) return std::nullopt;
  return nearest;
}

LjSettings find_modifier(const Potential& potential, double cutoff) {
  using enum LjModifier;
  const LjSettings plain{.cutoff = cutoff, .modifier = none};
  const Values energies = LjFit(plain, false).energies_of(potential);
  const auto misfit = [&](LjModifier modifier, double switch_from) {
    LjPair nearest;
    return LjFit({cutoff, modifier, switch_from}, false).misfit(energies, nearest);
  };
  for (const LjModifier modifier : {none, potential_shift}) {
    if (misfit(modifier, 0) <= fit_tolerance) return {cutoff, modifier};
  }
  for (const LjModifier modifier :
       {charmm_force_switch, force_switch, potential_switch, charmm_switch}) {
    const double step = cutoff / 32;
    const double lowest = modifier == charmm_force_switch ? 0.1 * cutoff : 0;
    const double highest = 0.999 * cutoff;
    const auto misfit_from = [&](double from) { return misfit(modifier, from); };
    std::pair<double, double> best{INFINITY, lowest};
    for (int k = 0; lowest + k * step < highest; ++k)
      best = std::min(best, {misfit_from(lowest + k * step), lowest + k * step});
    const double found = golden_section(std::max(best.second - step, lowest),
                                        std::min(best.second + step, highest), misfit_from);
    // The number that the user wrote lets forces with the same switch share an engine.
    for (const double digits : {1e4, 1e9}) {
      const double from = std::max(std::round(found * digits) / digits, lowest);
      if (misfit_from(from) <= fit_tolerance) return {cutoff, modifier, from};
    }
  }
  return plain;
}

std::optional<BuckinghamPair> fit_buckingham(const Potential& potential, const Values& distances) {
  const double far = 1000 * distances[0];
  const double c6 = -potential(far) * std::pow(far, 6);
  const auto repulsion = [&](double r) { return potential(r) + c6 / std::pow(r, 6); };
  const double near = distances[0];
  const bool repels = std::abs(repulsion(near)) > 1e-10 * std::abs(potential(near));
  const double b = repels ? std::log(repulsion(near) / repulsion(1.25 * near)) / (0.25 * near) : 0;
  const double a = repels ? repulsion(near) * std::exp(b * near) : 0;
  const auto fits = [&](double r) {
    const double exponential = a * std::exp(-b * r);
    return std::abs(repulsion(r) - exponential) <=
           fit_tolerance * (std::abs(exponential) + std::abs(c6) / std::pow(r, 6));
  };
  if ((repels && !(b > 1e-3)) || !std::ranges::all_of(distances, fits)) return std::nullopt;
  return BuckinghamPair{a, b, c6};
}

double range_of(const Potential& potential, double cutoff) {
  const double range = inner_range(cutoff);
  if (potential(cutoff) != 0 || potential(range) != 0) return cutoff;
  constexpr int steps = 256;
  for (int k = steps - 1; k > 0; --k) {
    if (potential(range * k / steps) != 0)
      return edge_of_zeros(potential, range * (k + 1) / steps, range * k / steps);
  }
  return 0;
}

PairTable table_of(std::array<std::int32_t, 2> types, const Potential& potential, double cutoff) {
  // The value at the cut-off itself never counts, and some expressions jump just there.
  return tabulate(types, potential, table_start(potential, cutoff), (1 - 1e-9) * cutoff);
}

}  // namespace nbtwin::forms
