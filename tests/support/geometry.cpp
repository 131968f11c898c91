#include "support/geometry.hpp"

#include <algorithm>
#include <set>
#include <stdexcept>

#include "reference/lattice.hpp"

namespace nbtwin::test {

Images::Images(const Box& box) : lattice_(std::make_shared<reference::Lattice>(box)) {}

Vec3 Images::nearest(const Vec3& d) const {
  const reference::Vector image = lattice_->nearest(reference::Vector(d.data()));
  return {image[0], image[1], image[2]};
}

bool Images::within(const Vec3& d, double radius) const {
  bool found = false;
  lattice_->for_each_image(reference::Vector(d.data()), radius,
                           [&](const reference::Vector&, bool) { found = true; });
  return found;
}

Vec3 fractional(const Box& box, const Vec3& x) {
  const auto& [a, b, c] = box.vectors;
  const double along_c = x[2] / c[2];
  const double along_b = (x[1] - along_c * c[1]) / b[1];
  return {(x[0] - along_b * b[0] - along_c * c[0]) / a[0], along_b, along_c};
}

double extent(const Box& box) {
  const auto& [a, b, c] = box.vectors;
  return std::max({a[0] + std::abs(b[0]) + std::abs(c[0]), b[1] + std::abs(c[1]), c[2]});
}

void move_off_cutoffs(Scene& scene, double margin) {
  // Two positions and a lattice vector are rounded, along three axes.
  margin = std::max(margin, 16 * 0x1p-24 * extent(scene.box));
  const reference::Lattice lattice(scene.box);
  const double coulomb = scene.settings.coulomb.cutoff;
  const double lj = scene.settings.lj.cutoff;
  Random random(0);
  for (auto x = scene.positions.begin(); x != scene.positions.end(); ++x) {
    const auto on_cutoff = [&](const Vec3& y) {
      bool is_on = false;
      lattice.for_each_image(reference::Vector((*x - y).data()), std::max(coulomb, lj) + margin,
                             [&](const reference::Vector& d, bool) {
                               is_on |= std::abs(d.norm() - coulomb) < margin ||
                                        std::abs(d.norm() - lj) < margin;
                             });
      return is_on;
    };
    for (int nudges = 0; std::any_of(scene.positions.begin(), x, on_cutoff); ++nudges) {
      if (nudges > 1000) throw std::invalid_argument("the margin is too wide for these atoms");
      *x = *x + 2 * margin * random.direction();
    }
  }
}

std::vector<ListedPair> pairs_within(const Scene& scene, double radius) {
  std::set<ListedPair> excluded;
  for (const auto [i, j] : scene.system.exclusions)
    excluded.insert({std::min(i, j), std::max(i, j)});
  const Images images(scene.box);
  std::vector<ListedPair> pairs;
  for (int i = 0; i < scene.atoms(); ++i) {
    for (int j = i + 1; j < scene.atoms(); ++j) {
      if (images.within(scene.positions[i] - scene.positions[j], radius) &&
          !excluded.contains({i, j})) {
        pairs.push_back({i, j});
      }
    }
  }
  return pairs;
}

}  // namespace nbtwin::test
