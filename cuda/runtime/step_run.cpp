#include "cuda/runtime/step_run.hpp"

#include <algorithm>
#include <span>

#include "cuda/runtime/names.hpp"

namespace nbtwin::cuda {
namespace {

void order(cudaStream_t first, const OwnedEvent& event, cudaStream_t second) {
  check(cudaEventRecord(event.get(), first), "to order the streams");
  check(cudaStreamWaitEvent(second, event.get()), "to order the streams");
}

/// Where in a step an operation runs. The three in the middle run side by side.
enum class Lane { before, mesh, tasks, pairs, after };

Lane lane_of(const Operation& op) {
  if (op.stages.first < Stage::pairs) return Lane::before;
  if (op.stages.first > Stage::ifft) return Lane::after;
  if (op.stages.first >= Stage::spread) return Lane::mesh;
  return op.as<ListedPairs>() != nullptr ? Lane::pairs : Lane::tasks;
}

void search(Launch l, const StepRunner::MakeRoom& make_room) {
  const Stages stages = l.stages;
  if (!make_room || !stages.has(Stage::list)) return launch_search(l);
  l.stages = {stages.first, Stage::list};
  launch_search(l);
  l.stages = {Stage::list, Stage::list};
  if (make_room()) launch_search(l);
  l.stages = {Stage::prune, Stage::prune};
  if (stages.has(Stage::prune)) launch_search(l);
}

}  // namespace

void StepRunner::enqueue(const Context& c, const LibraryFft* library_fft, const OperationList& list,
                         const StepData& data, cudaStream_t stream,
                         const MakeRoom& make_room) const {
  const std::span<const Operation> all = list.operations;
  const auto has = [&](Lane lane) { return std::ranges::find(all, lane, lane_of) != all.end(); };
  const bool forks_mesh = has(Lane::pairs) && has(Lane::mesh);
  const bool forks_tasks = (has(Lane::pairs) || has(Lane::mesh)) && has(Lane::tasks);
  // In a wide box, `spread` needs the origin that the search chooses.
  const bool early = forks_mesh && list.is_whole_step && c.schedule.direct_mesh &&
                     !data.geometry.resolution.box_is_wide;

  const auto run = [&](Lane lane, cudaStream_t into) {
    for (std::size_t k = 0; k < all.size(); ++k) {
      const Operation& op = all[k];
      if (lane_of(op) != lane) continue;
      const Range range(op.stages);
      Launch l{c, list.request, data, op.stages, into, c.schedule.overlap_pairs && !forks_tasks};
      if (op.as<Search>() != nullptr) {
        if (early) order(stream, mesh_.forked, mesh_.stream.get());
        search(l, make_room);
      } else if (const auto* pairs = op.as<ListedPairs>()) {
        launch_pairs(l, pairs->accumulation);
      } else if (op.as<Spread>() != nullptr) {
        launch_spread(l, early && lane == Lane::mesh);
      } else if (const auto* convolve = op.as<Convolve>()) {
        l.stages = op.mesh_stages();
        library_fft != nullptr ? library_fft->launch_convolution(l, convolve->stress)
                               : launch_convolution(l, convolve->stress);
      } else if (const auto* gather = op.as<Gather>()) {
        // The values are sums over all blocks, so the step cannot close in the same kernel.
        const bool with_reduce =
            !gather->with_values && k + 1 < all.size() && all[k + 1].as<Reduce>() != nullptr;
        launch_gather(l, *gather, with_reduce);
        if (with_reduce) ++k;
      } else if (const auto* task = op.as<RunTask>()) {
        launch_task(l, *task);
      } else {
        launch_reduce(l);
      }
    }
  };

  run(Lane::before, stream);
  if (forks_mesh && !early) order(stream, mesh_.forked, mesh_.stream.get());
  if (forks_tasks) order(stream, tasks_.forked, tasks_.stream.get());
  run(Lane::mesh, forks_mesh ? mesh_.stream.get() : stream);
  run(Lane::tasks, forks_tasks ? tasks_.stream.get() : stream);
  run(Lane::pairs, stream);
  if (forks_mesh) order(mesh_.stream.get(), mesh_.joined, stream);
  if (forks_tasks) order(tasks_.stream.get(), tasks_.joined, stream);
  run(Lane::after, stream);
}

}  // namespace nbtwin::cuda
