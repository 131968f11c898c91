// The tasks of backend/tasks, built for each SIMD level so that they have its fused multiply-add.
#include "cpu/runtime/sums.hpp"
#include "cpu/simd/level.hpp"

namespace nbtwin::cpu::NBTWIN_SIMD_LEVEL {
namespace {

template <class SomeTask>
[[gnu::flatten, gnu::noinline]] void run_items(const SomeTask& task,
                                               const TaskContext& __restrict context,
                                               const ThreadSums sums, int first, int end) {
  for (int item = first; item < end; ++item) task(context, item, sums);
}

}  // namespace

void run_task(const Context& c, Part& part, const AnyTask& any, const TaskContext& context,
              int first, int end) {
  std::visit(
      [&](const auto& task) {
        run_items(task, context, {c, part, context.request}, first, end);
      },
      any);
}

}  // namespace nbtwin::cpu::NBTWIN_SIMD_LEVEL
