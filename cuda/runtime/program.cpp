#include "cuda/runtime/program.hpp"

#include <bit>
#include <cstring>
#include <map>
#include <tuple>

namespace nbtwin::cuda {
namespace {

/// Launches with equal keys become one. Their order keeps that of each system's own.
struct MergeKey {
  Lane lane;
  Stage stage;
  int in_stage;  ///< Counts a system's launches.
  std::uintptr_t kernel;
  int size_class;  ///< Of shared memory, or a few large grids would slow many small ones.
  std::vector<std::byte> arguments;
  std::int32_t library_system;

  bool operator<(const MergeKey& other) const {
    const auto tied = [](const MergeKey& k) {
      return std::tie(k.lane, k.stage, k.in_stage, k.kernel, k.size_class, k.arguments,
                      k.library_system);
    };
    return tied(*this) < tied(other);
  }
};

struct Merged {
  RecordedLaunch launch;
  std::vector<Job> jobs;
};

void merge(std::map<MergeKey, Merged>& all, const ProgramSource& source, const SystemRow& row,
           std::int32_t system) {
  const std::vector<Operation>& operations = source.list->operations;
  std::array<int, stage_count> so_far{};
  for (std::size_t k = 0; k < operations.size();) {
    const Operation& op = operations[k];
    // The search follows a number of tasks that differs between systems, and is one launch.
    const Stage stage = op.as<Search>() != nullptr ? Stage::prune : op.stages.first;
    std::vector<RecordedLaunch> record;
    k += launch_operation({*source.c, row, op.stages, nullptr, false, &record}, source.library_fft,
                          *source.list, k);
    for (RecordedLaunch& one : record) {
      const auto shared_bytes = static_cast<unsigned>(one.shape.shared_bytes);
      Merged& merged = all[{lane_of(op), stage, so_far[static_cast<std::size_t>(stage)]++,
                            reinterpret_cast<std::uintptr_t>(one.kernel),
                            static_cast<int>(std::bit_width(shared_bytes / 16'384)), one.arguments,
                            one.library_call ? system : 0}];
      one.job.system = system;
      one.job.blocks = one.shape.blocks;
      merged.jobs.push_back(one.job);
      if (merged.jobs.size() == 1) {
        merged.launch = std::move(one);
        continue;
      }
      Shape& shape = merged.launch.shape;
      shape.threads = std::max(shape.threads, one.shape.threads);
      shape.shared_bytes = std::max(shape.shared_bytes, one.shape.shared_bytes);
      shape.channels = std::max(shape.channels, one.shape.channels);
    }
  }
}

/// Gives each job its blocks, one job after the other. Returns their number.
int line_up(std::span<Job> jobs) {
  int blocks = 0;
  for (Job& job : jobs) job.first_block = std::exchange(blocks, blocks + job.blocks);
  return blocks;
}

/// The same with at most `room` blocks: a job gets its share of them, and those that would get less
/// than two take turns in single blocks.
int form_teams(std::vector<Job>& jobs, int room) {
  double wanted = 0;
  for (const Job& job : jobs) wanted += job.blocks;
  if (wanted <= room) return line_up(jobs);
  std::ranges::stable_sort(jobs, std::greater(), &Job::blocks);
  for (Job& job : jobs) job.blocks = std::max(static_cast<int>(job.blocks * (room / wanted)), 1);
  const auto first_small = std::ranges::find(jobs, 1, &Job::blocks);
  const int taken = line_up({jobs.begin(), first_small});
  const std::span<Job> small(first_small, jobs.end());
  const int left = std::min(room - taken, static_cast<int>(small.size()));
  for (int k = 0; k < std::ssize(small); ++k) small[k].first_block = taken + k % left;
  std::ranges::stable_sort(small, {}, &Job::first_block);
  return taken + left;
}

}  // namespace

Program::Program(std::span<const ProgramSource> systems, cudaStream_t stream) : arena_(stream) {
  std::vector<SystemRow> rows;
  rows.reserve(systems.size());
  std::map<MergeKey, Merged> merged;
  for (const ProgramSource& source : systems) {
    SystemRow& row = rows.emplace_back(row_of(*source.c, source.list->request, {}));
    if (source.constants != nullptr) row.constants = *source.constants;
    row.place = source.place;
    merge(merged, source, row, static_cast<std::int32_t>(rows.size() - 1));
  }
  rows_ = arena_.copy_of(rows);

  const Context& first = *systems.front().c;
  prepare_convolution(first, true);
  const Stages covered = systems.front().list->covered;
  // Exact mode must search when a system alone would, and so must a step that is compared.
  search_ = {{covered.first, std::min(covered.last, Stage::prune)},
             systems.size() > 1 && !first.plan->settings.exact && covered == Stages{} ? 1 : 0};
  const int search_blocks = resident_search_blocks(true) * first.schedule.multiprocessors;
  for (auto& [key, one] : merged) {
    // A kernel reads its row at once, so it may not overlap with the one that writes that.
    const auto& before = lanes_[static_cast<std::size_t>(key.lane)];
    one.launch.shape.overlapped &= !before.empty() && !before.back().library_call;
    add(key.lane, std::move(one.launch), std::move(one.jobs), search_blocks);
  }
  check(cudaStreamSynchronize(stream), "to upload the table of systems");
}

void Program::add(Lane lane, RecordedLaunch merged, std::vector<Job> jobs, int search_blocks) {
  if (!merged.library_call) {
    const int each = jobs.front().blocks;
    const bool is_search = merged.shape.cooperative;
    const bool is_even =
        !is_search && std::ranges::count(jobs, each, &Job::blocks) == std::ssize(jobs);
    merged.shape.blocks = is_search ? form_teams(jobs, search_blocks) : line_up(jobs);
    std::vector<std::int32_t> job_of_block(is_even ? 0 : merged.shape.blocks);
    // Backwards, so that a block with several jobs has its first.
    for (auto k = static_cast<std::int32_t>(jobs.size()) - 1; k >= 0 && !is_even; --k)
      std::fill_n(job_of_block.begin() + jobs[k].first_block, jobs[k].blocks, k);
    const auto count = static_cast<int>(jobs.size());
    // Only the pair kernel gains by turns. The systems that take them must fit in the cache
    // together.
    const int blocks_at_a_time = lane == Lane::pairs ? 16'384 : 1;
    jobs.push_back({.first_block = -1});
    const JobTable table{rows_,
                         arena_.copy_of(jobs),
                         is_even ? nullptr : arena_.copy_of(job_of_block),
                         each,
                         greater(blocks_at_a_time / each, 1),
                         count};
    std::memcpy(merged.arguments.data(), &table, sizeof(table));
  }
  lanes_[static_cast<std::size_t>(lane)].push_back(std::move(merged));
}

void Program::enqueue(const StepRunner& runner, cudaStream_t stream,
                      const MakeRoom& make_room) const {
  std::array<bool, lane_count> has{};
  for (std::size_t lane = 0; lane < lane_count; ++lane) has[lane] = !lanes_[lane].empty();
  runner.fork_and_join(has, stream, [&](Lane lane, cudaStream_t into) {
    for (const RecordedLaunch& one : lanes_[static_cast<std::size_t>(lane)]) {
      if (one.library_call) {
        one.library_call(into);
      } else if (!one.shape.cooperative) {
        launch(one.kernel, one.doing, one.shape, into, one.arguments.data());
      } else {
        search_in_parts(search_.stages, make_room, [&](Stages stages) {
          SearchJobs jobs{{}, {stages, search_.joins}};
          std::memcpy(&jobs.table, one.arguments.data(), sizeof(JobTable));
          launch(one.kernel, one.doing, one.shape, into, &jobs);
        });
      }
    }
  });
}

void GraphTie::tie(cudaStream_t stream) const {
  constexpr const char* doing = "to tie the table of systems to a graph";
  cudaStreamCaptureStatus status{};
  cudaGraph_t graph = nullptr;
  check(cudaStreamGetCaptureInfo(stream, &status, nullptr, &graph), doing);
  using Holder = std::shared_ptr<int>;
  auto holder = std::make_unique<Holder>(holders_);
  const auto let_go = [](void* held) { std::default_delete<Holder>()(static_cast<Holder*>(held)); };
  cudaUserObject_t object = nullptr;
  check(cudaUserObjectCreate(&object, holder.get(), let_go, 1, cudaUserObjectNoDestructorSync),
        doing);
  std::ignore = holder.release();
  check(cudaGraphRetainUserObject(graph, object, 1, cudaGraphUserObjectMove), doing);
}

}  // namespace nbtwin::cuda
