#include "reference/further_potentials.hpp"

#include <algorithm>
#include <cmath>

namespace nbtwin::reference {
namespace {

/// Of Lagrange's polynomial through the four points from `first` on, at the point `at`.
double lagrange_slope(const std::vector<double>& x, const std::vector<double>& y, std::size_t first,
                      std::size_t at) {
  double slope = 0;
  for (std::size_t k = first; k < first + 4; ++k) {
    if (k == at) continue;
    double term = (y[k] - y[at]) / (x[k] - x[at]);
    for (std::size_t other = first; other < first + 4; ++other) {
      if (other != k && other != at) term *= (x[at] - x[other]) / (x[k] - x[other]);
    }
    slope += term;
  }
  return slope;
}

Radial radial(const Ending& e) { return {e.value, e.slope}; }

Ending repulsion(const BuckinghamPair& p, double r) {
  const double value = p.a * std::exp(-std::min(p.b * r, 700.0));
  return {value, -p.b * value, p.b * p.b * value};
}

Radial removed_repulsion(const BuckinghamPair& p, double r, const LjSettings& lj) {
  return removed_part(radial(repulsion(p, r)), repulsion(p, lj.cutoff), r, lj);
}

/// Returns the bare table and what is removed of it. Below its first distance both go on straight.
std::pair<Radial, Radial> parts_of(const FurtherPotential::Table& table, double r,
                                   const LjSettings& lj) {
  const double at = std::max({r, table.first, 1e-4 * lj.cutoff});
  const Radial bare = radial(table.bare(at));
  const auto straight = [&](const Radial& f) {
    return Radial{f.value + (r - at) * f.slope, f.slope};
  };
  return {straight(bare), straight(removed_part(bare, table.bare(lj.cutoff), at, lj))};
}

}  // namespace

// The equations for the curvatures are tridiagonal.
Spline::Spline(std::vector<double> x, std::vector<double> y)
    : x_(std::move(x)), y_(std::move(y)), curvature_(x_.size()) {
  const std::size_t last = x_.size() - 1;
  const auto width = [&](std::size_t k) { return k < last ? x_[k + 1] - x_[k] : 0; };
  std::vector<double> diagonal(x_.size());
  double slope_before = lagrange_slope(x_, y_, 0, 0);
  for (std::size_t k = 0; k <= last; ++k) {
    const double before = k > 0 ? width(k - 1) : 0;
    const double slope =
        k < last ? (y_[k + 1] - y_[k]) / width(k) : lagrange_slope(x_, y_, last - 3, last);
    const double share = k > 0 ? before / diagonal[k - 1] : 0;
    diagonal[k] = 2 * (before + width(k)) - share * before;
    curvature_[k] = 6 * (slope - slope_before) - (k > 0 ? share * curvature_[k - 1] : 0);
    slope_before = slope;
  }
  for (std::size_t k = last + 1; k-- > 0;) {
    curvature_[k] = (curvature_[k] - (k < last ? width(k) * curvature_[k + 1] : 0)) / diagonal[k];
  }
}

Ending Spline::operator()(double r) const {
  const std::size_t k = std::upper_bound(x_.begin() + 1, x_.end() - 1, r) - x_.begin() - 1;
  const double h = x_[k + 1] - x_[k];
  const double b = (r - x_[k]) / h;
  const double a = 1 - b;
  const double left = curvature_[k];
  const double right = curvature_[k + 1];
  return {
      a * y_[k] + b * y_[k + 1] + ((a * a - 1) * a * left + (b * b - 1) * b * right) * h * h / 6,
      (y_[k + 1] - y_[k]) / h + ((3 * b * b - 1) * right - (3 * a * a - 1) * left) * h / 6,
      a * left + b * right};
}

FurtherPotential::Table::Table(const PairTable& given)
    : first(given.distances.front()),
      last(given.distances.back()),
      energy(given.distances, given.energies) {
  if (!given.forces.empty()) force.emplace(given.distances, given.forces);
}

Ending FurtherPotential::Table::bare(double r) const {
  if (r > last * (1 + 2e-6)) {
    const double value = energy(last).value * std::pow(last / r, 6);
    return {value, -6 * value / r, 42 * value / (r * r)};
  }
  if (!force) return energy(r);
  const Ending f = (*force)(r);
  return {energy(r).value, -f.value, -f.slope};
}

Radial FurtherPotential::operator()(double r, const LjSettings& lj) const {
  if (r >= lj.cutoff) return {};
  Radial sum = radial(repulsion(buckingham, r)) - removed_repulsion(buckingham, r, lj) +
               lennard_jones({buckingham.c6, 0}, r, lj);
  if (table) {
    const auto [bare, removed] = parts_of(*table, r, lj);
    sum = sum + bare - removed;
  }
  return sum;
}

Radial FurtherPotential::removed(double r, const LjSettings& lj, bool with_repulsion) const {
  Radial sum = -buckingham.c6 * removed_part(6, r, lj);
  if (with_repulsion) sum = sum + removed_repulsion(buckingham, r, lj);
  return table ? sum + parts_of(*table, r, lj).second : sum;
}

FurtherPotentials further_potentials(const System& system) {
  FurtherPotentials all;
  for (std::size_t entry = 0; entry < system.buckingham_table.size(); ++entry) {
    const BuckinghamPair& p = system.buckingham_table[entry];
    const auto s = static_cast<int>(entry / system.type_count);
    const auto t = static_cast<int>(entry % system.type_count);
    if (s <= t && (p.a != 0 || p.c6 != 0)) all[{s, t}].buckingham = p;
  }
  for (const PairTable& table : system.pair_tables)
    all[std::minmax(table.types[0], table.types[1])].table.emplace(table);
  return all;
}

}  // namespace nbtwin::reference
