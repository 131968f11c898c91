// Continues each pair's potential from a nearby configuration, past any jump on the way.
#pragma once

#include <Eigen/LU>
#include <algorithm>
#include <cmath>
#include <vector>

#include "reference/lattice.hpp"
#include "reference/potentials.hpp"

namespace nbtwin::reference {

class Continuation {
 public:
  /// It changes nothing.
  Continuation() = default;

  Continuation(const std::vector<Vector>& from, const Box& from_box, const std::vector<Vector>& x,
               const Box& box, double cutoff)
      : unstrain_(completed_cell(from_box, 1) * completed_cell(box, 1).inverse()) {
    for (std::size_t i = 0; i < x.size(); ++i) {
      back_.emplace_back(from[i] - unstrain_ * x[i]);
      margin_ = std::max(margin_, 2 * back_.back().norm());
    }
    margin_ += 2 * cutoff * (unstrain_ - Matrix::Identity()).norm();
  }

  /// A pair may have been inside the cut-off if it is no further past it than this.
  [[nodiscard]] double margin() const { return margin_; }

  /// `potential(r)` for the pair that is now `d` apart.
  template <class Potential>
  [[nodiscard]] Radial operator()(std::int32_t i, std::int32_t j, const Vector& d,
                                  const Potential& potential) const {
    const double r = d.norm();
    const Radial here = potential(r);
    if (back_.empty()) return here;
    const double before = (unstrain_ * d + back_[i] - back_[j]).norm();
    const Radial start = potential(before);
    const Radial behind = potential(std::abs(2 * before - r));
    // A smooth function changes alike to either side, and a jump is on one side only.
    const auto continued = [&](double Radial::*part) {
      const double mirrored = start.*part - behind.*part;
      return std::abs(here.*part - start.*part) > 2 * std::abs(mirrored) ? start.*part + mirrored
                                                                         : here.*part;
    };
    return {continued(&Radial::value), continued(&Radial::slope)};
  }

 private:
  Matrix unstrain_ = Matrix::Identity();
  std::vector<Vector> back_;  ///< What takes each atom to where it was, after the strain is undone.
  double margin_ = 0;
};

}  // namespace nbtwin::reference
