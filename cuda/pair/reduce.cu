// The reduce kernel: a thread for each slot, and one more block that closes the step.
#include "cuda/pair/reduce.cuh"
#include "cuda/runtime/launch.cuh"

namespace nbtwin::cuda {
namespace {

constexpr int reduce_threads = 256;

template <class Given>
__global__ __launch_bounds__(reduce_threads) void reduce_kernel(NBTWIN_ARGUMENTS Given given) {
  const auto& a = arguments_of(given);
  await_previous_kernel();
  if (a.block() == a.blocks() - 1) return close_step(a);
  const int slot = a.thread();
  const std::int32_t atom = a.w.anchor[slot].atom;
  const bool is_void = a.w.state->step_is_void != 0;
  if (slot < a.w.state->cluster_count * cluster_size)
    reduce_slot(a, slot, atom, {0, 0, 0}, is_void);
}

}  // namespace

void launch_reduce(const Launch& l) {
  launch(l, Kernel<ReduceArguments>{reduce_kernel, reduce_kernel}, "to launch the reduce kernel",
         {.blocks = l.c.w.slot_capacity / reduce_threads + 1,
          .threads = reduce_threads,
          .overlapped = l.overlapped},
         {});
}

}  // namespace nbtwin::cuda
