#pragma once

#include "cuda/runtime/context.hpp"
#include "cuda/runtime/warp.cuh"

namespace nbtwin::cuda {

struct SolveArguments {
  InfluenceParameters influence;
  double* tally;  ///< Null unless totals are wanted.
  TallyRounding tally_rounding;
};

inline SolveArguments solve_arguments(const Context& c, const Job& job) {
  return {job.frame.influence, job.wants_totals() ? c.w.tally : nullptr, c.plan->tally_rounding};
}

/// One thread's waves, and its share of their energy and virial.
template <bool Totals>
class Solver {
 public:
  __device__ __forceinline__ Solver(const SolveArguments& a, const MeshView& mesh)
      : a_(a), mesh_(mesh) {}

  __device__ __forceinline__ void solve(const Int3& k, Complex<float>& amplitude) {
    const Int3 numbers{wave_number(k.x, mesh_.size.x), wave_number(k.y, mesh_.size.y), k.z};
    const float deconvolution = __ldg(mesh_.deconvolution[0] + k.x) *
                                __ldg(mesh_.deconvolution[1] + k.y) *
                                __ldg(mesh_.deconvolution[2] + k.z);
    const Wave<float> w = wave<ScalarMath<false>>(a_.influence, numbers.as<float>(), deconvolution);
    if constexpr (Totals) {
      for_each_tally(wave_sums(a_.influence, w, norm2(amplitude), wave_copies(k.z, mesh_.size.z)),
                     [&](Tally which, float term) { sums_[which] += a_.tally_rounding(term); });
    }
    amplitude = w.influence * amplitude;
  }

  /// The whole warp calls it.
  __device__ __forceinline__ void finish() const {
    if constexpr (Totals) {
#pragma unroll
      for (int which = tally_reciprocal; which < tally_count; ++which) {
        TallyAdder{a_.tally, a_.tally_rounding}.add_rounded(which, sums_[which]);
      }
    }
  }

 private:
  const SolveArguments& a_;
  const MeshView& mesh_;
  double sums_[tally_count]{};
};

/// The charge of one count on the grid.
__device__ __forceinline__ float charge_unit(const MeshView& mesh, const float* grid_gain) {
  return grid_gain != nullptr ? mesh.from_grid_charge / *grid_gain : mesh.from_grid_charge;
}

}  // namespace nbtwin::cuda
