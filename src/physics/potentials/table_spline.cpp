// The splines through a user's table, its checks, and the table of a function.
#include <algorithm>
#include <set>

#include "base/float_environment.hpp"
#include "base/refusal.hpp"
#include "physics/fitting.hpp"
#include "physics/potentials/tabulated.hpp"

namespace nbtwin {
namespace {

/// The slopes at the points of the cubic spline whose end slopes are those of the cubics through
/// the four points at each end.
std::vector<double> spline_slopes(const std::vector<double>& x, const std::vector<double>& y) {
  const std::size_t last = x.size() - 1;
  const auto end_slope = [&](std::size_t first, std::size_t at) {
    return cubic_through(
        {x[first] - x[at], x[first + 1] - x[at], x[first + 2] - x[at], x[first + 3] - x[at]},
        {y[first], y[first + 1], y[first + 2], y[first + 3]})[1];
  };
  std::vector<double> slope(x.size());
  std::vector<double> upper(x.size());
  slope[0] = end_slope(0, 0);
  for (std::size_t k = 1; k < last; ++k) {
    const double left = 1 / (x[k] - x[k - 1]);
    const double right = 1 / (x[k + 1] - x[k]);
    const double pivot = 2 * (left + right) - left * upper[k - 1];
    const double pull = 3 * ((y[k] - y[k - 1]) * left * left + (y[k + 1] - y[k]) * right * right);
    upper[k] = right / pivot;
    slope[k] = (pull - left * slope[k - 1]) / pivot;
  }
  slope[last] = end_slope(last - 3, last);
  for (std::size_t k = last - 1; k > 0; --k) slope[k] -= upper[k] * slope[k + 1];
  return slope;
}

/// The spline between the points k and k + 1.
Radial between(const std::vector<double>& x, const std::vector<double>& y,
               const std::vector<double>& slope, std::size_t k, double r) {
  const double h = x[k + 1] - x[k];
  const double rise = (y[k + 1] - y[k]) / h;
  const double second = (3 * rise - 2 * slope[k] - slope[k + 1]) / h;
  const double third = (slope[k] + slope[k + 1] - 2 * rise) / (h * h);
  const double d = r - x[k];
  return {y[k] + d * (slope[k] + d * (second + d * third)),
          slope[k] + d * (2 * second + 3 * d * third), 2 * second + 6 * d * third};
}

template <class... Args>
[[noreturn]] void refuse_table(const PairTable& table, fmt::format_string<Args...> cause,
                               Args&&... args) {
  refuse("the table of types {} and {} {}", table.types[0], table.types[1],
         fmt::format(cause, std::forward<Args>(args)...));
}

void check_accuracy(const PairTable& table) {
  if (within(table.accuracy, 1e-6, 0.1)) return;
  refuse_table(table, "has the accuracy {}; it must lie between 1e-06 and 0.1", table.accuracy);
}

void check_values(const PairTable& table, const std::vector<double>& values, const char* what) {
  for (std::size_t k = 0; k < values.size(); ++k) {
    if (fits(values[k], max_coefficient)) continue;
    refuse_table(table, "has the {} {} at {} nm; it must be finite and at most {} in size", what,
                 values[k], table.distances[k], max_coefficient);
  }
}

/// Finds a wrong sign or unit. Each interval counts by its own size, so the core does not decide.
void check_forces(const PairTable& table) {
  const auto& [types, r, v, f, accuracy] = table;
  std::size_t sloped = 0;
  std::size_t wrong = 0;
  for (std::size_t k = 1; k < f.size(); ++k) {
    const double fall = (v[k - 1] - v[k]) / (r[k] - r[k - 1]);
    const auto [low, high] = std::minmax(f[k - 1], f[k]);
    if (fall == 0) continue;
    ++sloped;
    if (fall < low - 0.25 * std::abs(low) || fall > high + 0.25 * std::abs(high)) ++wrong;
  }
  if (2 * wrong > sloped) refuse_table(table, "has forces that are not -dV/dr of its energies");
}

void check_table(const PairTable& table, double cutoff) {
  const std::vector<double>& r = table.distances;
  if (r.size() < 4 || r.size() > max_table_points) {
    refuse_table(table, "has {} points; it needs at least 4, and the limit is {}", r.size(),
                 max_table_points);
  }
  if (table.energies.size() != r.size() ||
      (!table.forces.empty() && table.forces.size() != r.size())) {
    refuse_table(table, "has {} distances, but {} energies and {} forces", r.size(),
                 table.energies.size(), table.forces.size());
  }
  for (std::size_t k = 0; k < r.size(); ++k) {
    if (within(r[k], 0, 1e9) && (k == 0 || r[k] > r[k - 1])) continue;
    refuse_table(table, "has {} as distance {}; they must be finite, at least 0 and ascending",
                 r[k], k);
  }
  // Distances that were summed up, or were floats, may fall a little short.
  if (r.back() < cutoff * (1 - 1e-6) || r.front() > 0.99 * cutoff) {
    refuse_table(table,
                 "runs from {} to {} nm; it must begin below the LJ cut-off, {} nm, and reach it",
                 r.front(), r.back(), cutoff);
  }
  check_values(table, table.energies, "energy");
  check_values(table, table.forces, "force");
  check_forces(table);
  check_accuracy(table);
}

}  // namespace

TableSpline::TableSpline(const PairTable& table)
    : table_(table), energy_slopes_(spline_slopes(table.distances, table.energies)) {
  if (!table.forces.empty()) force_slopes_ = spline_slopes(table.distances, table.forces);
}

Radial TableSpline::operator()(double r) const {
  const std::vector<double>& x = table_.distances;
  if (r > x.back() * (1 + 2e-6)) {
    return table_.energies.back() / inverse_power(6, x.back()).value * inverse_power(6, r);
  }
  const std::size_t k = std::upper_bound(x.begin() + 1, x.end() - 1, r) - x.begin() - 1;
  const Radial energy = between(x, table_.energies, energy_slopes_, k, r);
  if (force_slopes_.empty()) return energy;
  const Radial force = between(x, table_.forces, force_slopes_, k, r);
  return {energy.value, -force.value, -force.slope};
}

void Tabulated::check(const System& system, const Settings& settings) {
  std::set<std::pair<int, int>> seen;
  for (const PairTable& table : system.pair_tables) {
    const auto [s, t] = std::minmax(table.types[0], table.types[1]);
    if (s < 0 || t >= system.type_count) {
      refuse_table(table, "names a type that does not exist; type_count is {}", system.type_count);
    }
    if (!seen.emplace(s, t).second) refuse_table(table, "is given twice");
    check_table(table, settings.lj.cutoff);
  }
}

// Points are added between those so far, until the spline foretells the new ones.
PairTable tabulate(std::array<std::int32_t, 2> types, const std::function<double(double)>& energy,
                   double first, double last, double accuracy) {
  PairTable table{types, {first, last}, {}, {}, accuracy};
  check_accuracy(table);
  if (!within(first, 0, 1e9) || !within(last, first * (1 + 1e-6) + 1e-9, 1e9)) {
    refuse_table(table, "is to run from {} to {} nm; both must be finite, at least 0 and ascending",
                 first, last);
  }
  table.energies = {energy(first), energy(last)};
  for (double worst = first;;) {
    PairTable finer{types, {first}, {table.energies[0]}, {}, accuracy};
    const std::vector<double>& r = table.distances;
    for (std::size_t k = 1; k < r.size(); ++k) {
      // The spacing grows with the distance, past the first tenth of a nm.
      const double middle = std::sqrt((r[k - 1] + 0.1) * (r[k] + 0.1)) - 0.1;
      finer.distances.insert(finer.distances.end(), {middle, r[k]});
      finer.energies.insert(finer.energies.end(), {energy(middle), table.energies[k]});
    }
    check_values(finer, finer.energies, "energy");
    double largest = r.size() < 256 ? unbounded : 0;
    if (largest == 0) {
      const FloatEnvironment modes;
      const TableSpline coarse(table);
      const TableSpline fine(finer);
      for (std::size_t k = 1; k < r.size(); ++k) {
        const double at = 0.8 * r[k - 1] + 0.2 * r[k];
        const Radial v = fine(at);
        const double size = std::max(std::abs(v.slope) + 0.1 * at * std::abs(v.curvature), 1.0);
        // As for the kernels' pieces, an error counts by the share of 2% of r that it covers.
        const double share = std::min((r[k] - r[k - 1]) / (0.02 * r[k]) * 16, 1.0);
        const double error = std::abs(coarse(at).slope - v.slope) * share /
                             std::min(size, 10 * std::abs(v.slope) + 1e3);
        if (error > largest) largest = error, worst = at;
      }
    }
    table = std::move(finer);
    if (largest < accuracy) return table;
    if (table.distances.size() >= max_table_points / 2) {
      refuse_table(table,
                   "does not reach the accuracy {}: the function is not smooth near {:.4g} nm",
                   accuracy, worst);
    }
  }
}

}  // namespace nbtwin
