#include "gromacs/dipole_images.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <queue>
#include <tuple>

namespace nbtwin::gromacs {
namespace {

/// The image of `x` in the brick that has the box's diagonal for edges and begins at `corner`.
Vec3 in_brick(Vec3 x, const Vec3& corner, const Box& box) {
  for (int axis = 2; axis >= 0; --axis) {
    const double cells = std::floor((x[axis] - corner[axis]) / box.vectors[axis][axis]);
    for (int k = 0; k <= axis; ++k) x[k] -= cells * box.vectors[axis][k];
  }
  return x;
}

Vec3 beside(const Vec3& x, Vec3 other, const Box& box) {
  for (int axis = 0; axis < 3; ++axis) other[axis] -= box.vectors[axis][axis] / 2;
  return in_brick(x, other, box);
}

/// Where atoms in the box interact across z = 0 and leave a gap elsewhere, they are one slab. Moves
/// its smaller part to the other, and returns whether there was one.
bool join_slab(const Box& box, double cutoff, std::vector<Vec3>& positions) {
  std::vector<double> heights;
  for (const Vec3& x : positions) {
    if (std::isfinite(x[2])) heights.push_back(x[2]);
  }
  if (heights.empty()) return false;
  const auto [bottom, top] = std::ranges::minmax(heights);
  const Vec3& c = box.vectors[2];
  if (bottom + c[2] - top >= cutoff) return false;

  std::ranges::sort(heights);
  double gap = cutoff;
  std::size_t below = 0;  // The atoms under the widest gap.
  for (std::size_t k = 1; k < heights.size(); ++k) {
    if (heights[k] - heights[k - 1] <= gap) continue;
    gap = heights[k] - heights[k - 1];
    below = k;
  }
  if (below == 0) return false;
  const bool lowers_top = 2 * below >= heights.size();
  for (Vec3& x : positions) {
    if ((x[2] >= heights[below]) != lowers_top) continue;
    for (std::size_t axis = 0; axis < 3; ++axis) x[axis] += lowers_top ? -c[axis] : c[axis];
  }
  return true;
}

}  // namespace

DipoleImages::DipoleImages(const Input& input)
    : has_dipole_(input.settings.coulomb.pme.slab ||
                  input.settings.coulomb.pme.epsilon_surface != 0),
      cutoff_(input.settings.coulomb.cutoff) {
  if (input.settings.coulomb.pme.epsilon_surface == 0) return;
  links_.resize(input.system.charges.size());
  const auto link = [&](std::int32_t i, std::int32_t j) {
    links_[i].push_back(j);
    links_[j].push_back(i);
  };
  for (const auto [i, j] : input.system.exclusions) link(i, j);
  for (const Settle& water : input.settles) {
    link(water.oxygen, water.oxygen + 1);
    link(water.oxygen, water.oxygen + 2);
  }
  for (const auto* sites : {&input.site_constructions, &input.system.sites}) {
    for (const VirtualSite& site : *sites) link(site.site, site.from[0]);
  }
}

bool DipoleImages::choose(const Box& box, std::vector<Vec3>& positions) const {
  if (!has_dipole_) return false;
  for (Vec3& x : positions) x = in_brick(x, {}, box);
  if (links_.empty()) return join_slab(box, cutoff_, positions);

  // Shortest links first, since an exclusion may be longer than half the box.
  using Link = std::tuple<double, std::int32_t, std::int32_t>;
  std::priority_queue<Link, std::vector<Link>, std::greater<>> open;
  std::vector<bool> placed(links_.size());
  const auto place = [&](std::int32_t i) {
    placed[i] = true;
    const Vec3& x = positions[i];
    for (const std::int32_t j : links_[i]) {
      if (placed[j]) continue;
      const Vec3 y = beside(positions[j], x, box);
      open.emplace(std::hypot(y[0] - x[0], y[1] - x[1], y[2] - x[2]), i, j);
    }
  };
  for (std::int32_t first = 0; first < std::ssize(links_); ++first) {
    if (!placed[first]) place(first);
    while (!open.empty()) {
      const auto [length, i, j] = open.top();
      open.pop();
      if (placed[j]) continue;
      positions[j] = beside(positions[j], positions[i], box);
      place(j);
    }
  }
  return false;
}

}  // namespace nbtwin::gromacs
