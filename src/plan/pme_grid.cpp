#include "plan/pme_grid.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "nbtwin/error.hpp"
#include "plan/box.hpp"
#include "plan/pair_plan.hpp"

namespace nbtwin {
namespace {

/// Whether grompp counts `size` as fast to transform. Forces agree only on the same grid.
bool is_preferred(int size) {
  constexpr std::array small{6, 8, 10, 12, 14, 16, 20, 24, 25, 28, 32, 36, 40, 42, 44};
  constexpr std::array odd_parts{1, 3, 5, 7, 9, 13, 15, 21, 25, 27, 35, 75, 81};
  if (size <= small.back()) return std::ranges::count(small, size) != 0;
  if (size % 4 != 0 || size == 140) return false;
  while (size % 2 == 0) size /= 2;
  return std::ranges::count(odd_parts, size) != 0;
}

int choose_edge(double length, double spacing, int order, char name) {
  // A spacing may be exceeded by this share of one grid cell, so that 3.6 / 0.12 gives 30.
  constexpr double slack = 0.001;
  if (length / (max_grid_edge + slack) >= spacing) {
    throw Error(
        ErrorKind::input,
        fmt::format("a PME grid spacing of {:.9g} nm needs more than {} points, the limit, along "
                    "box vector {}, which is {:.9g} nm long",
                    spacing, max_grid_edge, name, length));
  }
  int size = std::max(static_cast<int>(length / spacing + (1 - slack)), 2 * (order - 1));
  while (!is_preferred(size)) ++size;
  return size;
}

void check_size(const std::array<int, 3>& grid) {
  if (std::ranges::max(grid) > max_grid_edge ||
      1LL * grid[0] * grid[1] * grid[2] > max_grid_points) {
    throw Error(
        ErrorKind::input,
        fmt::format("a PME grid of {} x {} x {} is past the limit of {} points along an edge "
                    "and {} in all; use a wider spacing or a smaller box",
                    grid[0], grid[1], grid[2], max_grid_edge, max_grid_points));
  }
}

/// Made of square roots, which round alike on every machine.
double root(double x, int halvings) {
  for (int k = 0; k < halvings; ++k) x = std::sqrt(x);
  return x;
}

/// At order 4 the mesh's error goes as about beta^2 (beta h)^4. A higher order keeps the spacing
/// and gains accuracy. A tighter tolerance lowers the error by its own eighth root: to match it,
/// the grid would have to be thousands of times as large.
double spacing_for(double beta_ratio, double tolerance_ratio) {
  return 0.12 / beta_ratio / root(std::clamp(beta_ratio, 1.0, 4.0), 1) *
         root(std::min(tolerance_ratio, 1.0), 5);
}

}  // namespace

std::array<int, 3> choose_pme_grid(const PmeSettings& pme, const Box& box) {
  std::array<int, 3> grid = pme.grid;
  const std::array<double, 3> lengths = lengths_of(box);
  for (int axis = 0; axis < 3; ++axis) {
    if (grid[axis] == 0)
      grid[axis] = choose_edge(lengths[axis], pme.spacing, pme.order, "abc"[axis]);
  }
  check_size(grid);
  return grid;
}

double default_spacing(const Settings& settings) {
  const Settings usual;
  double spacing = INFINITY;
  const CoulombSettings& coulomb = settings.coulomb;
  if (coulomb.method == CoulombMethod::pme) {
    const auto beta = [](const CoulombSettings& c) {
      if (c.pme.splitting == Splitting::gaussian)
        return beta_times_cutoff(c.pme.tolerance) / c.cutoff;
      // Of the Gaussian that has the same curvature at 0. It falls more slowly.
      return std::sqrt(Prolate::bandwidth_for(c.pme.tolerance) / 2) / c.cutoff;
    };
    spacing = spacing_for(beta(coulomb) / beta(usual.coulomb),
                          coulomb.pme.tolerance / usual.coulomb.pme.tolerance);
  }
  if (settings.lj.method == LjMethod::pme) {
    spacing = std::min(spacing, spacing_for(MeshDispersion::beta_for(settings.lj) /
                                                MeshDispersion::beta_for(usual.lj),
                                            settings.lj.pme_tolerance / usual.lj.pme_tolerance));
  }
  return spacing;
}

GridFollower::GridFollower(const Settings& settings)
    : order_(settings.coulomb.pme.order), grid_(settings.coulomb.pme.grid) {
  const double given = settings.coulomb.pme.spacing;
  const double spacing = given > 0 ? given : default_spacing(settings);
  for (int axis = 0; axis < 3; ++axis) spacing_[axis] = grid_[axis] == 0 ? spacing : 0;
}

GridFollower::GridFollower(const PmeSettings& pme, const Box& box)
    : order_(pme.order), lengths_(lengths_of(box)), grid_(pme.grid) {
  for (int axis = 0; axis < 3; ++axis) spacing_[axis] = lengths_[axis] / grid_[axis];
}

std::array<int, 3> GridFollower::grid_for(const Box& box) {
  // The mesh's error at order 4 then grows by at most a third.
  constexpr double most_stretch = 1.07;
  const std::array<double, 3> lengths = lengths_of(box);
  bool is_outgrown = false;
  for (int axis = 0; axis < 3; ++axis) {
    const auto [less, more] = std::minmax(lengths[axis], lengths_[axis]);
    is_outgrown = is_outgrown || (spacing_[axis] > 0 && more > most_stretch * less);
  }
  if (!is_outgrown) return grid_;

  std::array<int, 3> grid = grid_;
  for (int axis = 0; axis < 3; ++axis) {
    if (spacing_[axis] == 0) continue;
    grid[axis] = choose_edge(lengths[axis], spacing_[axis], order_, "abc"[axis]);
  }
  check_size(grid);
  lengths_ = lengths;
  grid_ = grid;
  return grid_;
}

}  // namespace nbtwin
