#include "reference/lattice.hpp"

#include <Eigen/Geometry>
#include <Eigen/LU>
#include <cmath>

namespace nbtwin::reference {
namespace {

/// Subtracts the multiple of `step` that leaves `v` shortest. The margin ends ties.
bool shorten(Vector& v, const Vector& step) {
  if (step.isZero(0)) return false;
  const double multiple = v.dot(step) / step.squaredNorm();
  if (std::abs(multiple) <= 0.5 + 1e-9) return false;
  v -= std::round(multiple) * step;
  return true;
}

Matrix reduce(Matrix basis) {
  for (bool changed = true; changed;) {
    changed = false;
    for (int n = 0; n < 3; ++n) {
      Vector v = basis.col(n);
      const Vector p = basis.col((n + 1) % 3);
      const Vector q = basis.col((n + 2) % 3);
      for (const Vector& step : {p, q, Vector(p + q), Vector(p - q)}) changed |= shorten(v, step);
      basis.col(n) = v;
    }
  }
  return basis;
}

}  // namespace

Matrix cell_matrix(const Box& box) {
  Matrix cell;
  for (int n = 0; n < 3; ++n) cell.col(n) = Vector(box.vectors[n].data());
  return cell;
}

Matrix completed_cell(const Box& box, double length) {
  Matrix cell = cell_matrix(box);
  if (cell.isZero(0)) return length * Matrix::Identity();
  for (int n = 0; n < 3; ++n) {
    if (!cell.col(n).isZero(0)) continue;
    const Vector p = cell.col((n + 1) % 3);
    const Vector q = cell.col((n + 2) % 3);
    const bool has_both = !p.isZero(0) && !q.isZero(0);
    cell.col(n) = length * (has_both ? p.cross(q).normalized() : Vector(p + q).unitOrthogonal());
  }
  return cell;
}

Lattice::Lattice(const Box& box) {
  // No two atoms are half as far apart as an open direction is long. Its vector is added after the
  // reduction, which would mix its rounding into the others.
  constexpr double open_length = 1e14;
  const Matrix reduced = reduce(cell_matrix(box));
  Box shortest;
  for (int n = 0; n < 3; ++n) Eigen::Map<Vector>(shortest.vectors[n].data()) = reduced.col(n);
  basis_ = completed_cell(shortest, open_length);
  inverse_ = basis_.inverse();
  widths_ = inverse_.rowwise().norm().cwiseInverse();
  surely_nearest_ = basis_.colwise().squaredNorm().minCoeff() / 4;
  for (int i = 0; i <= 1; ++i) {
    for (int j = -1; j <= 1; ++j) {
      for (int k = -1; k <= 1; ++k) {
        if (9 * i + 3 * j + k > 0) neighbours_.emplace_back(reduced * Vector(i, j, k));
      }
    }
  }
}

// The neighbours of a reduced basis include every face of the Voronoi cell, so a vector that none
// of them shortens is the nearest image.
Vector Lattice::nearest(const Vector& d) const {
  const Vector cells = (inverse_ * d).unaryExpr([](double s) { return std::rint(s); });
  Vector image = d - basis_ * cells;
  for (bool changed = true; changed && image.squaredNorm() > surely_nearest_;) {
    changed = false;
    for (const Vector& step : neighbours_) changed |= shorten(image, step);
  }
  return image;
}

}  // namespace nbtwin::reference
