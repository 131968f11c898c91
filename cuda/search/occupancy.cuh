#pragma once

#include "cuda/search/scan.cuh"
#include "layout/resolution.hpp"

// The parts of `sort` that only uneven systems and wide boxes need; see layout/occupancy.hpp and
// layout/resolution.hpp. The whole grid counts the atoms into slices, and then one block takes each
// axis. They are not inlined, so that they cost the usual search no registers.
namespace nbtwin::cuda {

__device__ __noinline__ void count_slices(const auto& a, Double3 origin) {
  const SliceTable counts = a.w.slice_count;
  for (int k = a.thread(); k < counts.size(); k += a.threads()) counts.data[k] = 0;
  a.sync();
  const ShiftedPositions positions{a.positions, a.geometry.turn, origin};
  for (int atom = a.thread(); atom < a.w.topology.atom_count; atom += a.threads()) {
    const Float3 s = from_corner(a.geometry, wrap(a.geometry, positions(atom)).s);
#pragma unroll
    for (int axis = 0; axis < 3; ++axis) {
      count_together(counts.along(axis), bin_of(s[axis], a.geometry.slices[axis]));
    }
  }
  a.sync();
}

/// Sets the state's origin, in a wide box.
__device__ __noinline__ void choose_origin(const auto& a) {
  __shared__ unsigned long long largest;
  count_slices(a, a.geometry.offset);
  for (int axis = a.block(); axis < 3; axis += a.blocks()) {
    const int slices = a.geometry.slices[axis];
    if (threadIdx.x == 0) largest = 0;
    __syncthreads();
    std::uint64_t own = 0;
    for (int slice = threadIdx.x; slice < slices; slice += search_threads) {
      own = greater(own, origin_key(a.w.slice_count.along(axis), slice, slices));
    }
    atomicMax(&largest, own);
    __syncthreads();
    Double3& origin = a.w.state->origin;
    if (threadIdx.x == 0) {
      (axis == 0 ? origin.x : (axis == 1 ? origin.y : origin.z)) =
          origin_from(largest, a.geometry, axis);
    }
  }
  a.sync();
}

/// Fills `slice_start`, and returns the share of each box vector that is left.
__device__ __noinline__ Double3 squeeze(const auto& a) {
  __shared__ std::uint64_t squares;
  count_slices(a, shifted(a.positions, *a.w.state, a.geometry).origin);
  for (int axis = a.block(); axis < 3; axis += a.blocks()) {
    const int slices = a.geometry.slices[axis];
    std::int32_t* count = a.w.slice_count.along(axis);
    if (threadIdx.x == 0) squares = 0;
    __syncthreads();
    std::uint64_t own = 0;
    for (int slice = threadIdx.x; slice < slices; slice += search_threads) {
      own += std::int64_t{count[slice]} * count[slice];
    }
    own = warp_sum(own);
    if (lane() == 0) atomic_add(&squares, own);
    __syncthreads();
    const int full = full_slice(squares, a.w.topology.atom_count);
    scan_in_block(a.w.slice_start.along(axis), slices,
                  [&](int slice) { return min(count[slice], full); });
    if (threadIdx.x == 0) count[slices] = full;  // For the other blocks.
  }
  a.sync();
  const auto share = [&](int axis) {
    const int slices = a.geometry.slices[axis];
    return static_cast<double>(a.w.slice_start.along(axis)[slices]) /
           a.w.slice_count.along(axis)[slices] / slices;
  };
  return {share(0), share(1), share(2)};
}

/// For sorted atoms, in a wide box.
__device__ __noinline__ void check_resolution(const auto& a) {
  Coarseness& all = *a.scratch.coarseness;
  if (a.thread() == 0) all = {};
  a.sync();
  Coarseness own;
  const int slots = a.w.state->cluster_count * cluster_size;
  for (int slot = a.thread(); slot < slots; slot += a.threads()) {
    own.add(a.w, a.geometry, slot);
  }
  own = {warp_sum(own.sum), warp_sum(own.atoms)};
  if (lane() == 0 && own.atoms != 0) {
    atomic_add(&all.sum, own.sum);
    atomic_add(&all.atoms, own.atoms);
  }
  a.sync();
  if (a.thread() == 0) all.void_step_if_too_coarse(a.w, a.geometry);
}

}  // namespace nbtwin::cuda
