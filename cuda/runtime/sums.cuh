// Adding to the sums that all warps share.
#pragma once

#include "cuda/runtime/warp.cuh"
#include "layout/step_data.hpp"

namespace nbtwin::cuda {

/// The first `Count` of four numbers; the others must be 0.
template <bool Exact, int Count = SlotSums::plane_width, bool Watches = false>
__device__ __forceinline__ void add_to_plane(const SlotSums& sums, int plane, std::uint32_t slot,
                                             const Float4& v) {
  const float values[]{v.x, v.y, v.z, v.w};
  if constexpr (Exact) {
    std::uint32_t beyond = 0;
#pragma unroll
    for (int k = 0; k < Count; ++k) {
      if (fabsf(values[k]) < largest_exact_force) {
        const auto before =
            atomicAdd(reinterpret_cast<unsigned long long*>(in_global(&sums.word(plane, k, slot))),
                      to_fixed(values[k]));
        if (!Watches || !nears_wrapping(before)) continue;
      }
      beyond |= SlotSums::bit(plane, k);
    }
    if (beyond != 0) atomicOr(sums.beyond + slot, beyond);
  } else {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 900
    atomicAdd(reinterpret_cast<float4*>(in_global(sums.fast[plane]) + slot),
              make_float4(values[0], values[1], values[2], values[3]));
#else
#pragma unroll
    for (int k = 0; k < Count; ++k) atomicAdd(&in_global(sums.fast[plane])[slot].x + k, values[k]);
#endif
  }
}

template <bool Exact>
__device__ __forceinline__ void add_force(const Workspace& w, std::uint32_t slot, const Float3& f) {
  add_to_plane<Exact, 3>(w.sums, force_plane, slot, {f.x, f.y, f.z, 0});
}

/// Adds a force for each lane that `has_one`, in fast mode. The whole warp calls it. The others
/// have a force of 0, which may go to the `spare` slot.
///
/// Before sm_90 an atomic takes one float, and three by the same lane are three transactions. So
/// the lanes swap their numbers in shared memory, until neighbours hold the x, y and z of one atom.
template <int Threads>
__device__ __forceinline__ void add_forces_of_warp(const SlotSums& sums, std::uint32_t slot,
                                                   const Float3& f, bool has_one,
                                                   [[maybe_unused]] std::uint32_t spare) {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 900
  if (has_one) add_to_plane<false, 3>(sums, force_plane, slot, {f.x, f.y, f.z, 0});
#else
  __shared__ float2 of_warp[Threads / warp_size][3 * warp_size];
  float2* const items = of_warp[warp_in_block()];
  __syncwarp();
#pragma unroll
  for (int axis = 0; axis < 3; ++axis)
    items[3 * lane() + axis] =
        make_float2(f[axis], __uint_as_float(4 * (has_one ? slot : spare) + axis));
  __syncwarp();
#pragma unroll
  for (int round = 0; round < 3; ++round) {
    const float2 item = items[round * warp_size + lane()];
    atomicAdd(&in_global(sums.fast[force_plane])->x + __float_as_uint(item.y), item.x);
  }
#endif
}

/// Adds each lane's term to a tally. The whole warp calls it.
struct TallyAdder {
  double* tally;
  TallyRounding round;

  __device__ __forceinline__ void operator()(Tally which, float term) const {
    add_rounded(which, round(term));
  }
  __device__ __forceinline__ void add_rounded(int which, double term) const {
    const double sum = warp_sum(term);
    if (lane() == 0) add_of_warp(which, sum);
  }
  /// `for_each` calls its argument with eight tallies and their rounded terms.
  __device__ __forceinline__ void add_eight_rounded(const auto& for_each) const {
    double terms[8];
    int count = 0;
    int own = 0;
    for_each([&](Tally which, double term) {
      if (count == lane() / 4) own = which;
      terms[count++] = term;
    });
    const double sum = warp_sums(terms);
    if (lane() % 4 == 0 && sum != 0) add_of_warp(own, sum);
  }
  __device__ __forceinline__ void add_of_warp(int which, double sum) const {
    atomicAdd(in_global(tally) + warp_in_grid() % tally_copies * tally_pitch + which, sum);
  }
};

/// The tallies of some pairs. The whole warp calls it.
__device__ __forceinline__ void add_tallies(const PairSums<float>& sums, bool scaled_pairs,
                                            double* tally, TallyRounding round) {
  TallyAdder{tally, round}.add_eight_rounded([&](const auto& add) {
    for_each_tally(sums, scaled_pairs, [&](Tally which, float term) { add(which, round(term)); });
  });
}

/// One thread's run of terms for the same pair of groups, which it adds to the tallies as one.
class GroupRun {
 public:
  __device__ __forceinline__ void add(double* terms, TallyRounding round, double coulomb,
                                      double vdw) {
    if (terms != terms_) flush();
    terms_ = terms;
    coulomb_ += round(coulomb);
    vdw_ += round(vdw);
  }

  /// The whole warp calls it.
  __device__ __forceinline__ void finish() {
    const auto first = __shfl_sync(all_lanes, reinterpret_cast<std::uintptr_t>(terms_), 0);
    if (reinterpret_cast<std::uintptr_t>(terms_) != first) flush();
    coulomb_ = warp_sum(coulomb_);
    vdw_ = warp_sum(vdw_);
    if (lane() == 0) flush();
  }

 private:
  __device__ __forceinline__ void flush() {
    if (coulomb_ != 0) atomicAdd(terms_, coulomb_);
    if (vdw_ != 0) atomicAdd(terms_ + 1, vdw_);
    coulomb_ = vdw_ = 0;
  }

  double* terms_ = nullptr;
  double coulomb_ = 0, vdw_ = 0;
};

/// The `sums` of backend/tasks/task.hpp.
class ThreadSums {
 public:
  __device__ __forceinline__ ThreadSums(const Workspace& w, TallyRounding round)
      : w_(w), round_(round) {}

  __device__ __forceinline__ void add(int plane, int slot, const Float4& v) const {
    w_.sums.is_exact() ? add_to_plane<true, SlotSums::plane_width, true>(w_.sums, plane, slot, v)
                       : add_to_plane<false>(w_.sums, plane, slot, v);
  }
  __device__ __forceinline__ void tally(Tally which, double term) {
    // Without an index that is known only at run time, the array stays in registers.
#pragma unroll
    for (int k = 0; k < tally_count; ++k) {
      if (k == which) tallies_[k] += round_(term);
    }
  }
  __device__ __forceinline__ void wide(int index, double term) const {
    w_.wide.add(thread_in_grid(), index, term, [](std::int64_t& word, std::int64_t digit) {
      atomic_add(reinterpret_cast<std::uint64_t*>(&word), digit);
    });
  }
  __device__ __forceinline__ void group(int g, int h, bool scaled, double coulomb, double vdw) {
    groups_.add(w_.group_tallies.at(warp_in_grid(), g, h, scaled), round_, coulomb, vdw);
  }

  /// The whole warp calls it.
  __device__ __forceinline__ void finish(const Request& request) {
    if (request.groups) groups_.finish();
    if (!request.totals) return;
#pragma unroll
    for (int k = 0; k < tally_count; ++k) {
      if (__any_sync(all_lanes, tallies_[k] != 0))
        TallyAdder{w_.tally, round_}.add_rounded(k, tallies_[k]);
    }
  }

 private:
  const Workspace& w_;
  TallyRounding round_;
  double tallies_[tally_count]{};
  GroupRun groups_;
};

}  // namespace nbtwin::cuda
