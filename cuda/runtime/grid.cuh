// The blocks that work on one system: a whole launch, or a share of one. A kernel's arguments
// derive from either, so that its code is written once.
#pragma once

#include <cooperative_groups.h>

#include "cuda/runtime/table.hpp"
#include "cuda/runtime/warp.cuh"

namespace nbtwin::cuda {

template <class Grid>
class GridCounts {
 public:
  __device__ __forceinline__ int thread() const {
    return grid().block() * blockDim.x + threadIdx.x;
  }
  __device__ __forceinline__ int threads() const { return grid().blocks() * blockDim.x; }
  __device__ __forceinline__ int warp() const { return thread() / warp_size; }
  __device__ __forceinline__ int warps() const { return threads() / warp_size; }

 private:
  __device__ __forceinline__ const Grid& grid() const { return static_cast<const Grid&>(*this); }
};

/// Its lists reach only the neighbouring boxes, which the compiler then knows.
struct WholeGrid : GridCounts<WholeGrid> {
  template <class T>
  using Held = T;

  __device__ __forceinline__ int block() const { return blockIdx.x; }
  __device__ __forceinline__ int blocks() const { return gridDim.x; }
  __device__ __forceinline__ Images images() const { return {}; }
  __device__ __forceinline__ bool lacks_channel() const { return false; }
  /// In a cooperative launch.
  __device__ __forceinline__ void sync() const { cooperative_groups::this_grid().sync(); }
};

class GridShare : public GridCounts<GridShare> {
 public:
  template <class T>
  using Held = const T&;

  __device__ __forceinline__ GridShare(Job& job, int block, const StepData& step)
      : job_(job), step_(step), block_(block), blocks_(job.blocks), images_(step.geometry.images) {}

  __device__ __forceinline__ int block() const { return block_; }
  __device__ __forceinline__ int blocks() const { return blocks_; }
  __device__ __forceinline__ Images images() const { return images_; }
  /// A launch has blocks for all the channels that some step may use.
  __device__ __forceinline__ bool lacks_channel() const {
    return static_cast<int>(blockIdx.y) >= step_.channels.count;
  }

  /// In a cooperative launch.
  __device__ __forceinline__ void sync() const {
    __syncthreads();
    if (threadIdx.x == 0) {
      __threadfence();
      if (blocks_ > 1) {
        const std::uint32_t before = atomicAdd(&job_.barrier, arrival());
        const volatile std::uint32_t& now = job_.barrier;
        while (((now ^ before) & top) == 0) {
        }
        __threadfence();
      }
    }
    __syncthreads();
  }

  /// The same without waiting: it is true in the last block, which sees what all have written.
  __device__ __forceinline__ bool arrives_last() const {
    __syncthreads();
    bool is_last = false;
    if (threadIdx.x == 0) {
      __threadfence();
      const std::uint32_t before = blocks_ > 1 ? atomicAdd(&job_.barrier, arrival()) : 0;
      is_last = (((before + arrival()) ^ before) & top) != 0;
      if (is_last && blocks_ > 1) __threadfence();
    }
    return __syncthreads_or(is_last) != 0;
  }

 private:
  /// The arrivals add up to the word's top bit, so that flips when the last block has come, and the
  /// rest is 0 again.
  static constexpr std::uint32_t top = 1U << 31U;
  __device__ __forceinline__ std::uint32_t arrival() const {
    return block_ == 0 ? top - (blocks_ - 1) : 1;
  }
  Job& job_;
  const StepData& step_;
  int block_, blocks_;
  Images images_;
};

/// A member of a kernel's arguments: a copy for a single system, and else the table's.
template <class Grid, class T>
using Held = typename Grid::template Held<T>;

struct NothingCommon {};

/// What a kernel is given in place of `Arguments<WholeGrid>`. Those have a type `Own` for what
/// differs between launches, and a function `of` that makes them from that and a row. Systems share
/// a launch only if they agree in what is `Common`, which then stays in constant memory.
template <template <class> class Arguments, class Common = NothingCommon>
struct Jobs {
  JobTable table;
  Common common;
};

/// This block's first job, and its number among that job's blocks.
struct Assignment {
  Job& job;
  int block;
};

__device__ __forceinline__ Assignment assignment_in(const JobTable& table) {
  if (table.job_of_block != nullptr) {
    Job& job = table.jobs[table.job_of_block[blockIdx.x]];
    return {job, static_cast<int>(blockIdx.x) - job.first_block};
  }
  if (table.turn == 1) {
    const unsigned job = blockIdx.x / table.blocks_each;
    return {table.jobs[job], static_cast<int>(blockIdx.x - job * table.blocks_each)};
  }
  const unsigned first = blockIdx.x / (table.turn * table.blocks_each) * table.turn;
  const unsigned jobs = min(table.turn, table.count - first);
  const unsigned place = blockIdx.x - first * table.blocks_each;
  return {table.jobs[first + place % jobs], static_cast<int>(place / jobs)};
}

template <template <class> class Arguments>
__device__ __forceinline__ const Arguments<WholeGrid>& arguments_of(
    const Arguments<WholeGrid>& given) {
  return given;
}

template <template <class> class Arguments, class Common>
__device__ __forceinline__ Arguments<GridShare> arguments_of(const Jobs<Arguments, Common>& given,
                                                             const Assignment& assigned) {
  Job& job = assigned.job;
  const SystemRow& row = given.table.rows[job.system];
  using Own = typename Arguments<GridShare>::Own;
  return Arguments<GridShare>::of({job, assigned.block, row.c.step},
                                  *reinterpret_cast<const Own*>(job.own), row, given.common);
}

template <template <class> class Arguments, class Common>
__device__ __forceinline__ Arguments<GridShare> arguments_of(const Jobs<Arguments, Common>& given) {
  return arguments_of(given, assignment_in(given.table));
}

}  // namespace nbtwin::cuda
