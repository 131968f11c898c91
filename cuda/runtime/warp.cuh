#pragma once

#include <cuda_pipeline_primitives.h>
#include <cuda_runtime.h>

#include "layout/workspace.hpp"

// What the 32 lanes of a warp do together.
namespace nbtwin::cuda {

inline constexpr int warp_size = 32;
inline constexpr unsigned all_lanes = 0xFFFFFFFFU;
static_assert(warp_size == chunk_size);

__device__ __forceinline__ int lane() { return threadIdx.x % warp_size; }
__device__ __forceinline__ int warp_in_block() { return threadIdx.x / warp_size; }
__device__ __forceinline__ int thread_in_grid() { return blockIdx.x * blockDim.x + threadIdx.x; }
__device__ __forceinline__ int threads_in_grid() { return gridDim.x * blockDim.x; }
__device__ __forceinline__ int warp_in_grid() { return thread_in_grid() / warp_size; }
__device__ __forceinline__ int warps_in_grid() { return threads_in_grid() / warp_size; }

/// Gives the lanes that keep something the next places from `count` on, in lane order.
__device__ __forceinline__ int claim_place(bool keep, int& count) {
  const unsigned keepers = __ballot_sync(all_lanes, keep);
  const int place = count + __popc(keepers & ((1U << lane()) - 1));
  count += __popc(keepers);
  return place;
}

template <class T>
__device__ __forceinline__ T warp_sum(T value) {
#pragma unroll
  for (int distance = warp_size / 2; distance > 0; distance /= 2) {
    value += __shfl_xor_sync(all_lanes, value, distance);
  }
  return value;
}

/// Eight sums over the lanes, of which each four lanes get one. It is a butterfly in which a lane
/// also gives away half of its terms, until it has one left.
template <class T>
__device__ __forceinline__ T warp_sums(T (&terms)[8]) {
#pragma unroll
  for (int left = 4; left > 0; left /= 2) {
    const int distance = 4 * left;
    const bool upper = (lane() & distance) != 0;
#pragma unroll
    for (int k = 0; k < left; ++k) {
      const T kept = upper ? terms[k + left] : terms[k];
      const T given = upper ? terms[k] : terms[k + left];
      terms[k] = kept + __shfl_xor_sync(all_lanes, given, distance);
    }
  }
  terms[0] += __shfl_xor_sync(all_lanes, terms[0], 2);
  return terms[0] + __shfl_xor_sync(all_lanes, terms[0], 1);
}

__device__ __forceinline__ int warp_max(int value) {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
  return __reduce_max_sync(all_lanes, value);
#else
  for (int distance = warp_size / 2; distance > 0; distance /= 2) {
    value = max(value, __shfl_xor_sync(all_lanes, value, distance));
  }
  return value;
#endif
}

/// The sum over this lane and those below it.
__device__ __forceinline__ int running_sum(int value) {
#pragma unroll
  for (int distance = 1; distance < warp_size; distance *= 2) {
    const int below = __shfl_up_sync(all_lanes, value, distance);
    if (lane() >= distance) value += below;
  }
  return value;
}

/// Starts a copy that passes through no register, so that a thread can have many in flight.
template <class T>
__device__ __forceinline__ void copy_to_shared(T* to, const T* from) {
  __pipeline_memcpy_async(to, from, sizeof(T));
}
__device__ __forceinline__ void await_copies() {
  __pipeline_commit();
  __pipeline_wait_prior(0);
  asm volatile("" : : : "memory");
}

/// A pointer from the table of systems might point into any memory, for all the compiler knows.
/// An atomic on it then always sends its result back, and later loads wait behind that.
template <class T>
__device__ __forceinline__ T* in_global(T* pointer) {
  __builtin_assume(__isGlobal(pointer));
  return pointer;
}

__device__ __forceinline__ void atomic_add(std::uint64_t* to, std::uint64_t value) {
  atomicAdd(reinterpret_cast<unsigned long long*>(to), value);
}

}  // namespace nbtwin::cuda
