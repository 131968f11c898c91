#include "cuda/runtime/batch.hpp"

#include "cuda/runtime/executor.hpp"
#include "cuda/runtime/names.hpp"
#include "cuda/runtime/prepare.hpp"

namespace nbtwin::cuda {
namespace {

/// What the rows are worked out from, with the states in device memory too.
struct RowInputs {
  std::vector<StepState> states;
  StepBuffers buffers;
  std::optional<Boxes> boxes;
  std::uint64_t stamp = 0;
  Block on_device;

  [[nodiscard]] bool are_those_of(const BatchWork& work) const {
    return buffers == work.buffers && boxes == work.device_boxes &&
           std::ranges::equal(states, work.states);
  }

  void take(const BatchWork& work, std::uint64_t new_stamp, cudaStream_t stream) {
    if (!std::ranges::equal(states, work.states)) {
      if (states.empty()) on_device = Block(work.states.size_bytes());
      check(cudaMemcpyAsync(on_device.as<void>(), work.states.data(), work.states.size_bytes(),
                            cudaMemcpyHostToDevice, stream),
            "to upload the boxes");
      states.assign(work.states.begin(), work.states.end());
    }
    buffers = work.buffers;
    boxes = work.device_boxes;
    stamp = new_stamp;
  }

  void prepare(const Program& program, cudaStream_t stream) const {
    launch_preparation(
        {program.rows(), static_cast<int>(states.size()), on_device.as<StepState>(), buffers,
         boxes.value_or(Boxes(static_cast<const double*>(nullptr), 0)), stamp},
        stream);
  }
};

/// A caller's graph has a table of its own, so that its steps need not write the rows.
struct Captured {
  Captured(std::span<const ProgramSource> sources, cudaStream_t stream)
      : program(sources, stream) {}

  Program program;
  RowInputs inputs;
  GraphTie graphs;
};

/// One list of operations for each system.
struct Steps {
  Steps(std::vector<std::uint64_t> serials, std::span<const ProgramSource> sources,
        cudaStream_t stream)
      : key(std::move(serials)), program(sources, stream) {}

  std::vector<std::uint64_t> key;
  Program program;
  GraphTie graphs;
  RowInputs inputs;  ///< Of the last call that was not captured.
  std::list<Captured> captured;
  StepGraph graph;
  bool has_run = false;
};

class CudaBatch final : public BatchExecutor {
 public:
  explicit CudaBatch(std::span<const BatchMember> members)
      : members_(members.begin(), members.end()),
        queue_(executor(0).queue()),
        serials_(members.size() + 1) {}
  ~CudaBatch() override { enter_to_release(closing_, queue_->device); }

  void run(const BatchWork& work, Stream given) override {
    const CardScope scope(queue_->device);
    const Range range("nbtwin batch");
    auto* stream = static_cast<cudaStream_t>(given.handle);
    const bool is_captured = is_capturing(stream);
    Steps& steps = steps_for(work, is_captured);
    if (is_captured) return capture(steps, work, stream);

    queue_->order.enter(stream);
    if (!steps.inputs.are_those_of(work)) {
      steps.inputs.take(work, ++stamps_, stream);
      steps.inputs.prepare(steps.program, stream);
    }
    const bool is_step = work.lists.front()->is_whole_step();
    const auto enqueue = [&](cudaStream_t into) { steps.program.enqueue(queue_->runner, into); };
    if (!is_step || !queue_->is_started || is_exact_) {
      steps.program.enqueue(queue_->runner, stream, [&] { return make_room(stream); });
    } else if (steps.has_run) {
      steps.graph.launch(stream, queue_->recorder.get(), enqueue);
    } else {
      enqueue(stream);
    }
    queue_->order.leave();
    steps.has_run = true;
    queue_->is_started = queue_->is_started || is_step;
  }

  [[nodiscard]] std::vector<Extent> take_extents(Stream given) override {
    const CardScope scope(queue_->device);
    auto* stream = static_cast<cudaStream_t>(given.handle);
    std::vector<Extent> extents(members_.size());
    const std::size_t bytes = std::span(extents).size_bytes();
    if (extents_.bytes() == 0) extents_ = Block(bytes);
    launch_extents(steps_.all().front().program.rows(), static_cast<int>(extents.size()),
                   extents_.as<Extent>(), stream);
    check(
        cudaMemcpyAsync(extents.data(), extents_.as<void>(), bytes, cudaMemcpyDeviceToHost, stream),
        "to fetch the extents");
    check(cudaStreamSynchronize(stream), "in a step");
    return extents;
  }

  [[nodiscard]] std::size_t device_bytes() const override {
    std::size_t bytes = extents_.bytes();
    for (const Steps& steps : steps_.all())
      bytes += (1 + steps.captured.size()) *
               (steps.program.bytes() + members_.size() * sizeof(StepState));
    return bytes;
  }

 private:
  [[nodiscard]] CudaExecutor& executor(std::size_t system) const {
    return static_cast<CudaExecutor&>(*members_[system].executor);
  }

  Steps& steps_for(const BatchWork& work, bool is_captured) {
    for (std::size_t k = 0; k < members_.size(); ++k) serials_[k] = work.lists[k]->serial;
    const Stages covered = work.lists.front()->covered;
    serials_.back() = static_cast<std::uint64_t>(covered.first) * stage_count +
                      static_cast<std::uint64_t>(covered.last);
    if (Steps* known = steps_.find(serials_)) return *known;
    const RelaxedCapture relaxed;
    const std::vector<ProgramSource> sources = sources_for(work);
    is_exact_ = sources.front().c->plan->settings.exact;
    return steps_.add(!is_captured, serials_, sources, queue_->own.get());
  }

  [[nodiscard]] std::vector<ProgramSource> sources_for(const BatchWork& work) const {
    std::vector<ProgramSource> sources;
    sources.reserve(members_.size());
    for (const BatchMember& member : members_) {
      const std::size_t k = member.place.index;
      ProgramSource& source = sources.emplace_back(executor(k).source_for(*work.lists[k]));
      source.constants = member.constants;
      source.place = member.place;
    }
    return sources;
  }

  void capture(Steps& steps, const BatchWork& work, cudaStream_t stream) {
    for (std::size_t k = 0; k < members_.size(); ++k) executor(k).note_capture();
    std::list<Captured>& all = steps.captured;
    auto found = std::ranges::find_if(
        all, [&](const Captured& one) { return one.inputs.are_those_of(work); });
    if (found == all.end()) {
      const RelaxedCapture relaxed;
      cudaStream_t own = queue_->own.get();
      found = std::ranges::find_if(all, [](const Captured& one) { return !one.graphs.is_tied(); });
      if (found == all.end()) found = all.emplace(all.end(), sources_for(work), own);
      found->inputs.take(work, ++stamps_, own);
      if (!work.device_boxes) found->inputs.prepare(found->program, own);
      check(cudaStreamSynchronize(own), "to upload the boxes");
    }
    steps.graphs.tie(stream);
    found->graphs.tie(stream);
    if (work.device_boxes) found->inputs.prepare(found->program, stream);
    found->program.enqueue(queue_->runner, stream);
  }

  /// See `CudaExecutor::run`.
  bool make_room(cudaStream_t stream) {
    check(cudaStreamSynchronize(stream), "in the search");
    bool has_overflowed = false;
    for (std::size_t k = 0; k < members_.size(); ++k)
      has_overflowed |= executor(k).needs_attention() && executor(k).make_room();
    return has_overflowed;
  }

  std::optional<CardScope> closing_;  ///< Outlives the members below.
  std::vector<BatchMember> members_;
  std::shared_ptr<Queue> queue_;
  std::vector<std::uint64_t> serials_;  ///< Those of the lists, and then the stages.
  Recent<Steps> steps_{6};
  std::uint64_t stamps_ = 0;
  bool is_exact_ = false;
  Block extents_;
};

}  // namespace

std::unique_ptr<BatchExecutor> join_executors(std::span<const BatchMember> members) {
  return std::make_unique<CudaBatch>(members);
}

}  // namespace nbtwin::cuda
