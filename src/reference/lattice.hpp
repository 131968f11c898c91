// The reference's nearest images.
#pragma once

#include <Eigen/Core>
#include <optional>
#include <vector>

#include "nbtwin/system.hpp"

namespace nbtwin::reference {

using Vector = Eigen::Vector3d;
using Matrix = Eigen::Matrix3d;

/// The lattice vectors as columns.
[[nodiscard]] Matrix cell_matrix(const Box& box);

/// Nearest images in a periodic box of any shape. Without a box, a vector is its only image.
class Lattice {
 public:
  explicit Lattice(const Box& box);

  /// The shortest vector that differs from `d` by a lattice translation.
  [[nodiscard]] Vector nearest(const Vector& d) const;

  /// The same, if it is shorter than `radius`.
  [[nodiscard]] std::optional<Vector> nearest_within(const Vector& d, double radius) const {
    const Vector cells = inverse_ * d;
    for (int axis = 0; axis < 3; ++axis) {
      if (std::abs(cells[axis] - std::rint(cells[axis])) * widths_[axis] > radius) return {};
    }
    Vector image = nearest(d);
    if (image.squaredNorm() >= radius * radius) return {};
    return image;
  }

 private:
  Matrix basis_ = Matrix::Zero();  ///< Minkowski-reduced.
  Matrix inverse_ = Matrix::Zero();
  Vector widths_ = Vector::Zero();
  std::vector<Vector> neighbours_;  ///< One of each opposite pair.
  double surely_nearest_ = 0;       ///< The square of half the shortest lattice vector.
};

}  // namespace nbtwin::reference
