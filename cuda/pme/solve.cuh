// The `solve` stage for one thread's waves, in its own kernel and between the FFT's passes.
#pragma once

#include "cuda/runtime/context.hpp"
#include "cuda/runtime/grid.cuh"
#include "cuda/runtime/sums.cuh"

namespace nbtwin::cuda {

template <class Grid>
struct SolveArguments : Grid {
  using Own = int;

  Held<Grid, MeshView> mesh;
  Held<Grid, MeshChannels> channels;
  int stress;
  double* tally;
  TallyRounding tally_rounding;

  NBTWIN_INLINE static SolveArguments of(const Grid& grid, int stress, const SystemRow& r,
                                         NothingCommon /*common*/) {
    return {grid, r.mesh, r.c.step.channels, stress, r.c.w.tally, r.c.tally_rounding};
  }
};

inline bool solves_totals(const Launch& l, int stress) {
  return l.row.c.request.totals && stress == no_stress;
}

/// The arrays of the block's channel.
struct OwnChannel {
  const MeshView& mesh;

  __device__ __forceinline__ std::int32_t* charge() const {
    return mesh.charge + blockIdx.y * mesh.point_pitch();
  }
  __device__ __forceinline__ Complex<float>* spectrum() const {
    return mesh.spectrum + blockIdx.y * mesh.wave_pitch();
  }
  __device__ __forceinline__ float* potential() const {
    return mesh.potential + blockIdx.y * mesh.point_pitch();
  }
};

/// One thread's waves, and its share of their energy and virial.
template <bool Totals, bool ChargesAlone = false>
class Solver {
 public:
  __device__ __forceinline__ explicit Solver(const auto& a)
      : adder_{a.tally, a.tally_rounding},
        influence_(a.channels.at[ChargesAlone ? 0 : blockIdx.y].influence),
        mesh_(a.mesh) {
    influence_.stress = a.stress;
    // The last three parameters are then their defaults, and the compiler drops the other cases.
    if constexpr (ChargesAlone) {
      influence_ = {
          influence_.inverse, influence_.decay, influence_.prefactor,
          influence_.kernel == MeshKernel::prolate ? MeshKernel::prolate : MeshKernel::gaussian};
    }
  }

  __device__ __forceinline__ void solve(const Int3& k, Complex<float>& amplitude) {
    solve(k, {wave_number(k.x, mesh_.size.x), wave_number(k.y, mesh_.size.y), k.z},
          wave_copies(k.z, mesh_.size.z), amplitude);
  }

  /// `k` is the place of the signed `numbers`, or of their mirror image.
  __device__ __forceinline__ void solve(const Int3& k, const Int3& numbers, float copies,
                                        Complex<float>& amplitude) {
    const float deconvolution = __ldg(mesh_.deconvolution[0] + k.x) *
                                __ldg(mesh_.deconvolution[1] + k.y) *
                                __ldg(mesh_.deconvolution[2] + k.z);
    const Wave<float> w =
        wave<ScalarMath<true>>(influence_, mesh_.prolate, numbers.as<float>(), deconvolution);
    if constexpr (Totals) {
      const WaveSums<float> own = wave_sums(influence_, w, norm2(amplitude), copies);
      const auto add = [&](double sum, float term) { return sum + adder_.round(term); };
      const auto at = [&](int element) {
        return add(sums_.r_times_f[element], own.r_times_f[element]);
      };
      sums_ = {add(sums_.energy, own.energy),
               add(sums_.slope, own.slope),
               {at(0), at(1), at(2), at(3), at(4), at(5)}};
    }
    amplitude = wave_factor(influence_, w) * amplitude;
  }

  /// The whole warp calls it.
  __device__ __forceinline__ void finish() const {
    if constexpr (Totals)
      adder_.add_eight_rounded([&](const auto& add) { for_each_tally(sums_, influence_, add); });
  }

 private:
  TallyAdder adder_;
  InfluenceParameters influence_;
  const MeshView& mesh_;
  WaveSums<double> sums_{};
};

/// The charge of one count on the grid.
__device__ __forceinline__ float charge_unit(const MeshView& mesh, const MeshChannels& channels) {
  const float* grid_gain = channels.at[blockIdx.y].grid_gain;
  return grid_gain != nullptr ? mesh.from_grid_charge / *grid_gain : mesh.from_grid_charge;
}

}  // namespace nbtwin::cuda
