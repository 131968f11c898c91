// The kernel of the tasks in backend/tasks: one thread for each item.
#include "cuda/runtime/launch.cuh"
#include "cuda/runtime/sums.cuh"

namespace nbtwin::cuda {
namespace {

constexpr int task_threads = 128;

/// That task runs at every strict step and seldom evaluates a pair, so it leaves the registers to
/// the pair kernel.
template <class SomeTask>
constexpr int task_blocks = std::is_same_v<SomeTask, EscapedAtoms> ? 8 : 1;

struct TaskWork {
  alignas(8) std::byte task[32];
  int items;
};

template <class Grid>
struct TaskArguments : Grid {
  using Own = TaskWork;

  Held<Grid, TaskContext> context;
  Held<Grid, TaskWork> work;

  NBTWIN_INLINE static TaskArguments of(const Grid& grid, const Own& own, const SystemRow& r,
                                        NothingCommon /*common*/) {
    return {grid, r.c, own};
  }
};

template <class SomeTask, class Given>
__global__ __launch_bounds__(task_threads,
                             task_blocks<SomeTask>) void task_kernel(NBTWIN_ARGUMENTS Given given) {
  const auto& a = arguments_of(given);
  const auto& task = *reinterpret_cast<const SomeTask*>(a.work.task);
  ThreadSums sums(a.context.w, a.context.tally_rounding);
  if (a.thread() < a.work.items) task(a.context, a.thread(), sums);
  sums.finish(a.context.request);
}

struct TaskLauncher {
  const Launch& l;
  int items;
  template <class SomeTask>
  void operator()(const SomeTask& task) const {
    TaskWork work{{}, items};
    static_assert(sizeof(task) <= sizeof(work.task));
    std::memcpy(work.task, &task, sizeof(task));
    launch(l, Kernel<TaskArguments>{task_kernel<SomeTask>, task_kernel<SomeTask>},
           "to launch a task", {divide_up(items, +task_threads), task_threads}, work);
  }
};

}  // namespace

void launch_task(const Launch& l, const RunTask& run) {
  std::visit(TaskLauncher{l, run.items}, run.task);
}

}  // namespace nbtwin::cuda
