#include "cuda/runtime/launch.cuh"
#include "cuda/runtime/warp.cuh"
#include "extras/jobs.hpp"

namespace nbtwin::cuda {
namespace {

constexpr int job_threads = 128;

/// See extras/list_jobs.hpp.
struct Warp {
  static constexpr int highest_degree = max_screening_degree;
  using Real = float;
  using Math = ScalarMath<true>;
  template <class T>
  struct Each {
    T own{};
    __device__ __forceinline__ const T& operator[](int /*lane*/) const { return own; }
  };

  template <class Value>
  __device__ __forceinline__ static auto each(const Value& value) {
    return Each<decltype(value(0))>{value(lane())};
  }
  template <class Value>
  __device__ __forceinline__ static float pack(const Value& value) {
    return value(lane());
  }
  __device__ __forceinline__ static Each<float> unpack(float real) { return {real}; }
  template <class Work>
  __device__ __forceinline__ static void for_lanes(const Work& work) {
    work(lane());
  }
  template <class Work>
  __device__ __forceinline__ static void once(const Work& work) {
    if (lane() == 0) work();
  }
  __device__ __forceinline__ static float sum(float real) { return warp_sum(real); }
  template <class Value>
  __device__ __forceinline__ static int least(const Value& value) {
    return -warp_max(-value(lane()));
  }
};

template <class Job>
struct JobArguments {
  Job job;
  int items;
};

template <class Job>
__global__ __launch_bounds__(job_threads) void job_kernel(NBTWIN_ARGUMENTS JobArguments<Job> a) {
  constexpr int threads_per_item = extras::takes_warp<Job> ? warp_size : 1;
  const int item = blockIdx.x * (job_threads / threads_per_item) + threadIdx.x / threads_per_item;
  if (item >= a.items) return;
  if constexpr (extras::takes_warp<Job>) {
    a.job.template run<Warp>(item, item);
  } else {
    a.job(item, item);
  }
}

struct Launcher {
  int items;
  cudaStream_t stream;

  template <class Job>
  void operator()(const Job& job) const {
    const int items_per_block = job_threads / (extras::takes_warp<Job> ? warp_size : 1);
    launch(job_kernel<Job>, "to launch a job", {divide_up(items, items_per_block), job_threads},
           stream, {job, items});
  }
};

}  // namespace

void launch_job(const extras::AnyJob& any, int items, cudaStream_t stream) {
  std::visit(Launcher{items, stream}, any.job);
}

}  // namespace nbtwin::cuda
