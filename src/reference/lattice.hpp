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

/// The same with a vector of that `length` for each that is zero, at right angles to the others.
[[nodiscard]] Matrix completed_cell(const Box& box, double length);

/// Images in a cell of any shape, which is periodic in any of its directions.
class Lattice {
 public:
  explicit Lattice(const Box& box);

  /// The shortest vector that differs from `d` by a lattice translation.
  [[nodiscard]] Vector nearest(const Vector& d) const;

  /// Calls `visit(image, whether it is the nearest)` for those that are shorter than `radius`.
  template <class Visit>
  void for_each_image(const Vector& d, double radius, const Visit& visit) const {
    const Vector cells = inverse_ * d;
    for (int axis = 0; axis < 3; ++axis) {
      if (std::abs(cells[axis] - std::rint(cells[axis])) * widths_[axis] > radius) return;
    }
    const Vector closest = nearest(d);
    if (closest.squaredNorm() >= radius * radius) return;
    visit(closest, true);
    if (radius * radius <= surely_nearest_) return;
    const Eigen::Array3i reach = reach_of(radius);
    for (int a = -reach[0]; a <= reach[0]; ++a) {
      for (int b = -reach[1]; b <= reach[1]; ++b) {
        for (int c = -reach[2]; c <= reach[2]; ++c) {
          const Vector image = closest + basis_ * Vector(a, b, c);
          if ((a != 0 || b != 0 || c != 0) && image.squaredNorm() < radius * radius)
            visit(image, false);
        }
      }
    }
  }

  /// So many cells to either side hold every image within `radius`, from the nearest.
  [[nodiscard]] Eigen::Array3i reach_of(double radius) const {
    return (radius / widths_.array() + 1.5).min(1e6).cast<int>() *
           (widths_.array() < 1e12).cast<int>();
  }

 private:
  Matrix basis_ = Matrix::Zero();  ///< Minkowski-reduced.
  Matrix inverse_ = Matrix::Zero();
  Vector widths_ = Vector::Zero();
  std::vector<Vector> neighbours_;  ///< One of each opposite pair.
  double surely_nearest_ = 0;       ///< The square of half the shortest lattice vector.
};

}  // namespace nbtwin::reference
