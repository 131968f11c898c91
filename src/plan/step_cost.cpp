#include "plan/step_cost.hpp"

#include <algorithm>
#include <cmath>

#include "plan/list_plan.hpp"
#include "plan/mesh_plan.hpp"
#include "plan/pair_plan.hpp"

namespace nbtwin {
namespace {

/// What the van der Waals part adds to a pair, counted in the GPU's machine code.
double vdw_instructions(const VdwParameters& vdw) {
  const auto has = [&](PotentialSet one) { return (vdw.set & one) != 0 ? 1.0 : 0.0; };
  const double modified = has(set_of<LennardJones>) + has(set_of<Buckingham>);
  return 8 * has(set_of<LennardJones>) + 22 * has(set_of<MeshDispersion>) +
         24 * has(set_of<Buckingham>) + 20 * has(set_of<Tabulated>) +
         (vdw.modifier != Modifiers::index_of<PotentialShift> ? 12 * modified : 0);
}

}  // namespace

// Measured on a Zen 5 core.
Rates rates_of_core(Simd simd) {
  if (simd == Simd::avx512) return {0.32, 45, {20, 36, 52}, 0.6, 0.3, false};
  if (simd == Simd::avx2) return {0.58, 45, {26, 52, 72}, 0.9, 0.45, false};
  return {1.4, 45, {40, 80, 110}, 1.4, 0.8, false};
}

Rates exact_mode_rates() { return rates_of_card(132 * 128, 1980, true); }

StepCost::StepCost(const Rates& rates, const Topology& topology, const Settings& settings,
                   double volume, double share)
    : rates_(rates),
      topology_(topology),
      settings_(settings),
      density_(topology.atom_count() / volume),
      share_(share),
      channels_((topology.charges_differ ? 2 : 1) + (topology.dispersion_sources.empty() ? 0 : 1)) {
}

double StepCost::of_pairs(const CoulombSettings& coulomb) const {
  // A larger force at the cut-off needs a larger buffer for the same drift.
  const double edge = coulomb.pme.tolerance * (coulomb.pme.splitting == Splitting::prolate ? 1 : 6);
  const double buffer =
      settings_.list.drift_tolerance > 0 ? 0.035 * elementary::cube_root(edge / 2e-4) : 0.09 + edge;
  const double share = topology_.vdw_share;
  const ExpectedRuns runs = expected_runs(
      coulomb.cutoff, std::max(coulomb.cutoff, settings_.lj.cutoff), buffer, density_, share);

  const int degree = screening_degree(coulomb);
  const double charged =
      rates_.chunk + cluster_size * (degree + (degree > most_plain_degree ? 19 : 18));
  // The loop takes the van der Waals part of four atoms, or of all.
  const double places = std::clamp(10 * share + 0.7, 4.0, 8.0);
  const double vdw = vdw_instructions(topology_.vdw.parameters);
  const double far = degree == most_plain_degree ? rates_.chunk + places * (13 + vdw)
                                                 : charged + cluster_size * (vdw + 6);
  const double instructions = runs.with_vdw * (charged + places * vdw) + runs.charged * charged +
                              (runs.far > 0 ? (runs.far + chunk_size / 2.0) * far : 0);
  constexpr double of_cluster = 1300;  // Its start and end, and the waiting there.
  return (of_cluster + instructions / chunk_size) * topology_.atom_count() / cluster_size *
         rates_.instruction;
}

StepCost::Grid StepCost::of_grid(const std::array<int, 3>& size) const {
  double points = 1;
  double passes = 0;
  for (const int edge : size) {
    points *= edge;
    const auto own = static_cast<double>(fft_factors(edge).size());
    passes += own > 0 ? own : 6;
  }
  const double work = channels_ * points * (rates_.point + passes * rates_.point_pass);
  if (!rates_.mesh_runs_beside) return {work, 0};
  const bool is_alone = share_ == 1 && !settings_.exact;
  const bool has_band = is_alone && topology_.dispersion_sources.empty() &&
                        suits_band_kernels({size[0], size[1], size[2]});
  const double convolution = has_band ? 2000 + 0.33 * points : 9000 + 1200 * passes + 2 * work;
  // In the smallest systems, `spread` runs beside the search.
  return {work,
          convolution + (is_alone && topology_.atom_count() <= most_direct_atoms ? 3000 : 7000)};
}

double StepCost::of_step(double pairs, const Grid& grid, int order) const {
  const double atoms = channels_ * topology_.atom_count() * rates_.atom_by_order[order - 4];
  if (!rates_.mesh_runs_beside) return pairs + atoms + grid.work;
  // The mesh's kernels take their share of the card from the pair kernel, but `gather` follows it.
  // However few the clusters are, a warp takes its time over half of a list.
  const double one_list = 1400 * pairs * cluster_size / topology_.atom_count();
  const double pair_chain =
      std::max(4000 * share_ + pairs + atoms / 2 + grid.work, share_ * one_list);
  const auto [shorter, longer] = std::minmax({pair_chain, share_ * grid.latency});
  return longer + 0.1 * shorter + atoms / 2;
}

}  // namespace nbtwin
