#include "plan/pme_candidates.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include "physics/spline.hpp"
#include "plan/box.hpp"

namespace nbtwin {
namespace {

constexpr std::array tolerances{4e-3, 2e-3, 1e-3, 6e-4, 4e-4, 3e-4, 2.5e-4, 2e-4, 1.4e-4,
                                1e-4, 7e-5, 5e-5, 2e-5, 1e-5, 3e-6, 1e-6,   3e-7, 1e-7};

/// At a cut-off of 1.
const Spectrum& unit_spectrum(double tolerance) {
  static const std::map<double, Spectrum> all = [] {
    std::map<double, Spectrum> spectra;
    for (const double one : tolerances)
      spectra.emplace(one,
                      Spectrum::of({.pme = {.tolerance = one, .splitting = Splitting::prolate}}));
    return spectra;
  }();
  return all.at(tolerance);
}

/// The first size from `least` on that the FFT is quick at. A batch pays for every point of its
/// small grids, so it takes odd sizes too.
int quick_size(int least, bool in_batch) {
  for (int size = std::max(least, 6);; ++size) {
    if (size % 2 != 0 && (size > 32 || !in_batch)) continue;
    int rest = size;
    for (const int prime : {2, 3, 5, 7}) {
      while (rest % prime == 0) rest /= prime;
    }
    if (rest == 1) return size;
  }
}

double spacing_of(const Box& box, const std::array<int, 3>& size) {
  const std::array<double, 3> lengths = lengths_of(box);
  return std::max({lengths[0] / size[0], lengths[1] / size[1], lengths[2] / size[2]});
}

/// LJ's cut-off is the caller's, so pairs up to there come at a lower price.
double usual_cutoff(const Settings& settings) {
  return std::max(settings.lj.cutoff, 0.7 * settings.coulomb.cutoff);
}

}  // namespace

PmeCandidates::PmeCandidates(const Rates& rates, const Topology& topology, const Settings& settings,
                             const Box& box, double share)
    : settings_(settings),
      cost_(rates, topology, settings, box.volume(), share),
      model_(topology.atom_count(), box) {
  list_splits(box);
  list_grids(box, share < 1);
  widest_spacing_.fill(INFINITY);
  if (topology.dispersion_sources.empty()) return;
  // LJ-PME shares the grid. Its error hardly shows in the forces, but does in the pressure.
  const double given = spacing_of(box, settings.coulomb.pme.grid);
  for (int order = min_spline_order; order <= max_spline_order; ++order) {
    const int gain = order - settings.coulomb.pme.order;
    widest_spacing_[order - min_spline_order] =
        given * (gain > 0 ? 1.35 : (gain == 0 ? 1.001 : 0.6));
  }
}

CoulombSettings PmeCandidates::settings_for(double cutoff, double tolerance) const {
  CoulombSettings coulomb = settings_.coulomb;
  coulomb.cutoff = cutoff;
  coulomb.pme.tolerance = tolerance;
  coulomb.pme.splitting = Splitting::prolate;
  return coulomb;
}

void PmeCandidates::list_splits(const Box& box) {
  const double usual = usual_cutoff(settings_);
  for (int fortieths = 28; fortieths <= 56; fortieths += fortieths < 40 ? 1 : 4) {
    // In few digits, since reports show it.
    const double cutoff = fortieths == 40 ? usual : std::round(usual * fortieths * 250) / 1e4;
    if (fortieths > 40 && !has_room_for(box, cutoff)) break;
    if (fortieths < 40 && cutoff < 0.1) continue;
    for (const double tolerance : tolerances)
      splits_.push_back({cutoff, tolerance, cost_.of_pairs(settings_for(cutoff, tolerance))});
  }
  std::ranges::stable_sort(splits_, {}, &Split::cost);
}

// Each has about the same spacing along all three vectors.
void PmeCandidates::list_grids(const Box& box, bool in_batch) {
  const std::array<double, 3> lengths = lengths_of(box);
  double spacing = 0.5 * usual_cutoff(settings_);
  for (int step = 0; step < 100; ++step, spacing *= 0.975) {
    std::array<int, 3> size{};
    for (std::size_t axis = 0; axis < 3; ++axis) {
      const double points = std::ceil(lengths[axis] / spacing);
      if (points > (settings_.exact ? max_fft_size : max_grid_edge)) return;
      size[axis] = quick_size(static_cast<int>(points), in_batch);
    }
    if (1LL * size[0] * size[1] * size[2] > max_grid_points) return;
    if (grids_.empty() || size != grids_.back().size)
      grids_.push_back({size, cost_.of_grid(size), spacing_of(box, size)});
  }
}

Candidate PmeCandidates::rate(const CoulombSettings& coulomb) const {
  return {
      coulomb, model_(coulomb),
      cost_.of_step(cost_.of_pairs(coulomb), cost_.of_grid(coulomb.pme.grid), coulomb.pme.order)};
}

std::optional<Candidate> PmeCandidates::cheapest(
    const std::function<bool(const PmeError&, const CoulombSettings&)>& is_small,
    double most_cost) const {
  std::optional<Candidate> best;
  for (const Split& split : splits_) {
    const Spectrum spectrum = unit_spectrum(split.tolerance).at_cutoff(split.cutoff);
    for (int order = max_spline_order; order >= min_spline_order; --order) {
      CoulombSettings coulomb = settings_for(split.cutoff, split.tolerance);
      coulomb.pme.order = order;
      if (!is_small({model_.real(spectrum), 0}, coulomb)) continue;
      const auto cost = [&](const Grid& grid) {
        return cost_.of_step(split.cost, grid.cost, order);
      };
      const auto is_too_coarse = [&](const Grid& grid) {
        return grid.spacing > widest_spacing_[order - min_spline_order] ||
               !is_small(model_(spectrum, order, grid.size), coulomb);
      };
      // A finer grid is mostly dearer, but not always.
      auto end = grids_.end();
      while (end != grids_.begin() && cost(end[-1]) >= most_cost) --end;
      if (end == grids_.begin() || is_too_coarse(end[-1])) continue;
      const auto grid = std::ranges::min_element(
          std::partition_point(grids_.begin(), end - 1, is_too_coarse), end, {}, cost);
      most_cost = cost(*grid);
      coulomb.pme.grid = grid->size;
      best = {coulomb, model_(spectrum, order, grid->size), most_cost};
    }
  }
  return best;
}

}  // namespace nbtwin
