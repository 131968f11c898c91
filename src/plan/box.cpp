#include "plan/box.hpp"

#include <algorithm>
#include <cmath>
#include <span>
#include <string_view>

#include "base/refusal.hpp"
#include "plan/validation.hpp"

namespace nbtwin {
namespace {

constexpr double max_box_element = 1e6;
constexpr double max_cutoff_per_width = 0.9;
constexpr std::string_view vector_names = "abc";
constexpr std::string_view axis_names = "xyz";

/// Other programs keep their boxes within half a cell, and a barostat takes them a little past it.
/// Such a box keeps its basis, and with that its PME grid.
constexpr double most_lean = 0.51;

void subtract(Vec3& from, double multiple, const Vec3& vector) {
  for (std::size_t axis = 0; axis < 3; ++axis) from[axis] -= multiple * vector[axis];
}

void check_elements(const Box& box) {
  for (std::size_t row = 0; row < 3; ++row) {
    for (std::size_t axis = 0; axis < 3; ++axis) {
      if (fits(box.vectors[row][axis], max_box_element)) continue;
      refuse("the {} component of box vector {} is {}; it must be finite and at most {} nm in size",
             axis_names[axis], vector_names[row], box.vectors[row][axis], max_box_element);
    }
  }
}

/// A negative length is a mistake, though a vector may point backwards.
void check_diagonal(const Box& box) {
  const auto& [a, b, c] = box.vectors;
  const bool is_rectangular = b[0] == 0 && c[0] == 0 && c[1] == 0;
  for (std::size_t axis = 0; axis < 3; ++axis) {
    const double value = box.vectors[axis][axis];
    if (value > 0 || (value < 0 && !is_rectangular)) continue;
    refuse("the {} component of box vector {} is {}; it must be positive", axis_names[axis],
           vector_names[axis], value);
  }
}

/// Euclid's algorithm on one component of the first `axis + 1` vectors, until only the last of them
/// has it. What is below `noise` counts as 0.
void clear_component(Box& box, std::size_t axis, double noise) {
  const auto rows = std::span(box.vectors).first(axis + 1);
  for (bool is_clear = false; !is_clear;) {
    for (Vec3& row : rows) row[axis] = std::abs(row[axis]) > noise ? row[axis] : 0;
    const auto size = [&](const Vec3& row) {
      return row[axis] != 0 ? std::abs(row[axis]) : unbounded;
    };
    std::swap(*std::ranges::min_element(rows, {}, size), rows.back());
    is_clear = true;
    for (Vec3& row : rows.first(axis)) {
      if (row[axis] == 0) continue;
      subtract(row, std::round(row[axis] / rows.back()[axis]), rows.back());
      is_clear = false;
    }
  }
}

Box triangular_basis(const Box& given) {
  // The box may have been held in floats. A lattice that is turned away from the axes leaves ever
  // smaller remainders, and so ends as a cell that is far too flat.
  const double longest = std::ranges::max(lengths_of(given));
  const double noise = 1e-6 * longest;
  if (given.volume() < noise * longest * longest * 1e-6) refuse("the box vectors lie in one plane");
  Box box = given;
  clear_component(box, 2, noise);
  clear_component(box, 1, noise);
  const auto& [a, b, c] = box.vectors;
  if (std::min({std::abs(a[0]), std::abs(b[1]), std::abs(c[2])}) < 100 * noise) {
    refuse(
        "the box's lattice is turned away from the axes; rotate the system so that box vector a "
        "lies along x, and b in the xy plane");
  }
  return box;
}

double shortest_period(const Box& box) { return std::sqrt(norm2(shortest_basis(box).a)); }

/// The smallest distance between opposite faces.
double smallest_width(const Box& box) {
  const auto& [a, b, c] = box.vectors;
  const double area_bc = std::hypot(b[1] * c[2], b[0] * c[2], b[0] * c[1] - b[1] * c[0]);
  const double area_ca = a[0] * std::hypot(c[1], c[2]);
  const double area_ab = a[0] * b[1];
  return box.volume() / std::max({area_bc, area_ca, area_ab});
}

}  // namespace

bool is_triangular(const Box& box) {
  return box.vectors[0][1] == 0 && box.vectors[0][2] == 0 && box.vectors[1][2] == 0;
}

Box reduced(const Box& box) {
  if (box == Box{}) return box;
  check_elements(box);
  if (is_triangular(box)) check_diagonal(box);
  Box result = is_triangular(box) ? box : triangular_basis(box);
  auto& rows = result.vectors;
  for (std::size_t row = 0; row < 3; ++row) {
    if (rows[row][row] < 0) subtract(rows[row], 2, Vec3(rows[row]));
    for (std::size_t axis = row; axis-- > 0;) {
      const double lean = rows[row][axis] / rows[axis][axis];
      if (std::abs(lean) > most_lean) subtract(rows[row], std::round(lean), rows[axis]);
    }
  }
  check_elements(result);
  return result;
}

void validate(const Box& box, const Settings& settings) {
  if (box != Box{}) return validate(box, settings.coulomb.cutoff);
  if (needs_grid(settings)) refuse("there is no box (it is all zeros), and PME needs one");
  if (settings.lj.dispersion_correction != DispersionCorrection::none) {
    refuse("there is no box (it is all zeros), and the dispersion correction needs its volume");
  }
}

void validate(const Box& box, double cutoff) {
  if (box == Box{}) refuse("there is no box (it is all zeros)");
  if (const double period = shortest_period(box); 2 * cutoff > period) {
    refuse("the cut-off, {:.9g} nm, is more than half of the box, which repeats after {:.9g} nm",
           cutoff, period);
  }
  if (const double width = smallest_width(box); !(cutoff <= max_cutoff_per_width * width)) {
    refuse(
        "the box is too flat: the cut-off, {:.9g} nm, is more than {} of the {:.9g} nm between two "
        "of its faces; rotate the system so that the shortest lattice vector lies along x, and the "
        "next in the xy plane",
        cutoff, max_cutoff_per_width, width);
  }
}

bool has_room_for(const Box& box, double cutoff) {
  return 2 * cutoff <= shortest_period(box) && cutoff <= max_cutoff_per_width * smallest_width(box);
}

Triangular<double> matrix_of(const Box& box) {
  const auto& [a, b, c] = box.vectors;
  return {a[0], b[0], b[1], c[0], c[1], c[2]};
}

Triangular<double> invert(const Triangular<double>& m) {
  return {1 / m.ax,
          -m.bx / (m.ax * m.by),
          1 / m.by,
          (m.bx * m.cy - m.by * m.cx) / (m.ax * m.by * m.cz),
          -m.cy / (m.by * m.cz),
          1 / m.cz};
}

// Minkowski's reduction: in three dimensions a basis is shortest when no vector is shortened by
// either of the others, by their sum or by their difference.
ShortestBasis<double> shortest_basis(const Box& box) {
  std::array<Double3, 3> v{};
  std::ranges::transform(box.vectors, v.begin(), [](const Vec3& row) {
    return Double3{row[0], row[1], row[2]};
  });
  for (int turn = 0, useless = 0; useless < 3; turn = (turn + 1) % 3) {
    const Double3 p = v[(turn + 1) % 3];
    const Double3 q = v[(turn + 2) % 3];
    ++useless;
    for (const Double3& step : {p, q, p + q, p - q}) {
      const Double3 other = v[turn] - std::rint(dot(v[turn], step) / norm2(step)) * step;
      if (!(norm2(other) < (1 - 1e-12) * norm2(v[turn]))) continue;
      v[turn] = other;
      useless = 0;
    }
  }
  for (const int k : {0, 1, 0}) {
    if (norm2(v[k + 1]) < norm2(v[k])) std::swap(v[k], v[k + 1]);
  }
  return {v[0], v[1], v[2]};
}

std::array<double, 3> lengths_of(const Box& box) {
  std::array<double, 3> lengths{};
  std::ranges::transform(box.vectors, lengths.begin(), [](const Vec3& row) {
    return std::sqrt(norm2(Double3{row[0], row[1], row[2]}));
  });
  return lengths;
}

}  // namespace nbtwin
