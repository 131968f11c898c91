#include "plan/step_cost.hpp"

#include <algorithm>
#include <cmath>

#include "plan/list_plan.hpp"
#include "plan/mesh_plan.hpp"
#include "plan/pair_plan.hpp"

namespace nbtwin {
namespace {

constexpr Rates h100{0.0135, {0.12, 0.16, 0.25}, 0.012, 0.002, 400, true};
/// One core with AVX-512.
constexpr Rates cpu_core{3.15, {20, 36, 52}, 0.6, 0.32, 0, false};

}  // namespace

double step_cost(const CoulombSettings& coulomb, int atoms, double density, bool on_gpu,
                 double share) {
  const Rates& rates = on_gpu ? h100 : cpu_core;
  const PmeSettings& pme = coulomb.pme;
  // A larger force at the cut-off needs a larger buffer for the same drift.
  const double buffer = 0.02 * elementary::cube_root(pme.tolerance / 1e-5);
  const double entries = expected_entries(coulomb.cutoff + buffer, density) * atoms / cluster_size;
  const int degree = rates.degree_matters ? screening_degree(coulomb) : 11;
  const double arithmetic = (degree + 27.0) / (11 + 27);

  double points = 1;
  double passes = 0;
  for (const int size : pme.grid) {
    points *= size;
    const auto own = static_cast<double>(fft_factors(size).size());
    passes += own > 0 ? own : 6;
  }
  return entries * arithmetic * rates.entry + atoms * rates.atom_by_order[pme.order - 4] +
         points * (rates.point + passes * rates.point_pass) + share * passes * rates.pass;
}

}  // namespace nbtwin
