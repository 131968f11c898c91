#pragma once

#include <memory>
#include <vector>

#include "backend/backend.hpp"
#include "support/scenes.hpp"

namespace nbtwin::reference {
class Lattice;
}

namespace nbtwin::test {

/// The reference backend's nearest images, for code that does not include Eigen.
class Images {
 public:
  explicit Images(const Box& box);
  [[nodiscard]] Vec3 nearest(const Vec3& d) const;
  [[nodiscard]] bool within(const Vec3& d, double radius) const;

 private:
  std::shared_ptr<const reference::Lattice> lattice_;
};

[[nodiscard]] Vec3 fractional(const Box& box, const Vec3& x);

/// The largest coordinate of a corner of the box.
[[nodiscard]] double extent(const Box& box);

/// Nudges atoms until no pair is so near a cut-off that rounding to float decides whether it
/// counts, or within `margin` of one.
void move_off_cutoffs(Scene& scene, double margin = 0);

/// By brute force, the pairs nearer than `radius` that are not excluded; sorted, with i < j.
[[nodiscard]] std::vector<ListedPair> pairs_within(const Scene& scene, double radius);

}  // namespace nbtwin::test
