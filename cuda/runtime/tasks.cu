// The kernel of the tasks in backend/tasks: one thread for each item.
#include "cuda/runtime/launch.cuh"
#include "cuda/runtime/sums.cuh"

namespace nbtwin::cuda {
namespace {

constexpr int task_threads = 128;

template <class SomeTask>
struct TaskArguments {
  TaskContext context;
  SomeTask task;
  int items;
};

template <class SomeTask>
__global__ __launch_bounds__(task_threads) void task_kernel(
    NBTWIN_ARGUMENTS TaskArguments<SomeTask> a) {
  ThreadSums sums(a.context.w, a.context.tally_rounding);
  if (thread_in_grid() < a.items) a.task(a.context, thread_in_grid(), sums);
  sums.finish(a.context.request);
}

struct TaskLauncher {
  const Launch& l;
  int items;

  template <class SomeTask>
  void operator()(const SomeTask& task) const {
    launch(task_kernel<SomeTask>, "to launch a task",
           {divide_up(items, +task_threads), task_threads}, l.stream,
           {{l.c.w, l.request, l.data, l.c.plan->pairs, l.c.plan->tally_rounding}, task, items});
  }
};

}  // namespace

void launch_task(const Launch& l, const RunTask& run) {
  std::visit(TaskLauncher{l, run.items}, run.task);
}

}  // namespace nbtwin::cuda
