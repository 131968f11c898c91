#include "cuda/runtime/executor.hpp"

#include <atomic>
#include <future>
#include <optional>

#include "cuda/extras/workshop.hpp"
#include "cuda/runtime/current.hpp"
#include "cuda/runtime/graphs.hpp"
#include "cuda/runtime/meshes.hpp"
#include "cuda/runtime/names.hpp"
#include "cuda/runtime/staging.hpp"
#include "engine/make_workspace.hpp"

namespace nbtwin::cuda {
namespace {

template <class Arena>
Scratch make_scratch(const Workspace& w, Arena& arena, std::int32_t* attention) {
  const int atoms = w.topology.atom_count;
  const SortLimits limits = SortLimits::of(greater(atoms, 1));
  return {arena.template zeros<CellPlace>(atoms),
          arena.template zeros<std::uint64_t>(limits.slots),
          arena.template zeros<std::int32_t>(limits.slots),
          arena.template zeros<std::int32_t>(limits.columns),
          arena.template zeros<std::int32_t>(limits.columns + 1),
          arena.template zeros<unsigned long long>(1),
          arena.template zeros<Coarseness>(1),
          arena.template zeros<Patch>(limits.slots / cluster_size),
          arena.template zeros<std::int32_t>(1),
          attention};
}

std::uint64_t first_capacity(const Plan& plan) { return plan.expected_list_chunks * 7 / 6; }

/// With spare chunks, for `EntryStream` to read ahead into.
std::size_t list_bytes(std::uint64_t chunks) { return (chunks + 3) * chunk_size * sizeof(Entry); }

class CudaExecutor final : public Executor {
 public:
  CudaExecutor(std::shared_ptr<const Plan> plan, int device)
      : device_(CardContext::current(device)), arena_(own_.get()) {
    c_.w = make_workspace(*plan, arena_);
    c_.scratch = make_scratch(c_.w, arena_, staging_.attention());
    adopt(std::move(plan));
    grow_lists(first_capacity(*c_.plan));
    launch_patches(c_, own_.get());
    check(cudaStreamSynchronize(own_.get()), "to set up the system");
  }

  ~CudaExecutor() override {
    try {
      closing_.emplace(device_);
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): a dead card has nothing to release
    }
  }

  void replan(std::shared_ptr<const Plan> plan, Stream stream) override {
    const CardScope scope(device_);
    const RelaxedCapture relaxed;
    adopt(std::move(plan));
    check(cudaStreamSynchronize(own_.get()), "to set up the grid");
    graphs_.clear();
    if (is_capturing(static_cast<cudaStream_t>(stream.handle))) return;
    wait();
    meshes_.drop_unused();
  }

  void run(const Step& step, const Frame& frame, Stages stages) override {
    const CardScope scope(device_);
    const Range range("nbtwin step");
    auto* stream = static_cast<cudaStream_t>(step.stream.handle);
    const Substitution substitution(c_.w, step);
    if (is_capturing(stream)) {
      if (step.uses(Memory::host) || !started_) throw not_capturable();
      meshes_.current().is_captured = true;
      return enqueue(staging_.begin(*c_.plan, step, frame, false, stream), stages, stream);
    }

    const bool on_device = step.positions.memory == Memory::device;
    device_.require_own(stream, scope.previous(), on_device ? step.positions.data : nullptr);
    order_.enter(stream);
    const Job job = staging_.begin(*c_.plan, step, frame, stages.has(Stage::load), stream);
    if (started_ && stages == Stages{} && !c_.plan->settings.exact) {
      graphs_.run(job, stream, [&](cudaStream_t into) { enqueue(job, stages, into); });
    } else if (started_ && step.bears_unlisted && !c_.plan->settings.exact) {
      enqueue(job, stages, stream);
    } else {
      enqueue_with_room(job, stages, stream);
    }
    order_.leave();
    if (stages.has(Stage::reduce)) {
      staging_.end(step, job, stream);
      started_ = true;
    }
  }

  std::vector<double> time(const Step& step, const Frame& frame,
                           std::span<const Stages> parts) override {
    const CardScope scope(device_);
    wait();
    const Job job = staging_.begin(*c_.plan, step, frame, true, own_.get());
    std::vector<OwnedEvent> marks;
    while (marks.size() <= parts.size()) marks.push_back(make_event(cudaEventDefault));
    // Held back until all is queued, so that no stage's time includes waiting for the host.
    // The wait has a limit, since loading a kernel for the first time may itself wait for it.
    std::promise<void> queued;
    std::future<void> gate = queued.get_future();
    const auto hold = [](void* future) {
      static_cast<std::future<void>*>(future)->wait_for(std::chrono::milliseconds(20));
    };
    check(cudaLaunchHostFunc(own_.get(), hold, &gate), "to time the stages");
    std::exception_ptr failure;
    try {
      for (std::size_t k = 0; k <= parts.size(); ++k) {
        check(cudaEventRecord(marks[k].get(), own_.get()), "to time the stages");
        if (k < parts.size()) enqueue(job, parts[k], own_.get());
      }
    } catch (...) {
      failure = std::current_exception();
    }
    queued.set_value();
    check(cudaStreamSynchronize(own_.get()), "in a step");
    if (failure) std::rethrow_exception(failure);
    std::vector<double> times;
    for (std::size_t k = 0; k < parts.size(); ++k) {
      float milliseconds = 0;
      check(cudaEventElapsedTime(&milliseconds, marks[k].get(), marks[k + 1].get()),
            "to time the stages");
      times.push_back(1e3 * milliseconds);
    }
    return times;
  }

  Faults take_faults(Stream given, bool wait_for_stream) override {
    const std::atomic_ref attention(*staging_.attention());
    if (!wait_for_stream && attention.load() == 0) return {};
    const CardScope scope(device_);
    auto* stream = static_cast<cudaStream_t>(given.handle);
    if (!wait_for_stream && is_capturing(stream)) return {};
    check(cudaStreamSynchronize(stream), "in a step");
    wait();
    if (attention.exchange(0) == 0) return {};
    const Faults faults = read(c_.w.faults);
    write(c_.w.faults, Faults{});
    make_room();
    return faults;
  }

  [[nodiscard]] bool is_recording(Stream stream) const override {
    const CardScope scope(device_);
    return is_capturing(static_cast<cudaStream_t>(stream.handle));
  }
  [[nodiscard]] std::string_view kernels_of(Stage stage) const override {
    return kernel_names(c_, stage);
  }

  [[nodiscard]] const Workspace& workspace() const override { return c_.w; }
  [[nodiscard]] const MeshView& mesh() const override { return c_.mesh; }

  void copy(void* to, const void* from, std::size_t bytes) override {
    const CardScope scope(device_);
    wait();
    check(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, own_.get()), "to copy a buffer");
    check(cudaStreamSynchronize(own_.get()), "to copy a buffer");
  }

  void adopt_lists() override {
    const CardScope scope(device_);
    wait();
    launch_patches(c_, own_.get());
    check(cudaStreamSynchronize(own_.get()), "to adopt the lists");
  }

  void reserve_lists(std::uint64_t chunks) override {
    const CardScope scope(device_);
    wait();
    if (chunks > capacity_) grow_lists(chunks);
  }

  [[nodiscard]] std::size_t device_bytes() const override {
    return arena_.bytes() + meshes_.bytes() + staging_.device_bytes() + outer_.bytes() +
           inner_.bytes() + workshop_.device_bytes();
  }
  [[nodiscard]] extras::Workshop& workshop() override { return workshop_; }

 private:
  void wait() const { order_.wait(); }

  void adopt(std::shared_ptr<const Plan> plan) {
    const Schedule schedule = make_schedule(*plan, device_.device);
    meshes_.select(*plan, own_.get());
    c_.schedule = schedule;
    c_.mesh = meshes_.current().view;
    c_.plan = std::move(plan);
    if (c_.plan->has_mesh()) prepare_convolution(c_);
  }

  void enqueue(const Job& job, Stages stages, cudaStream_t stream) {
    // The mesh is a chain of short kernels. It runs beside the pair kernel, and ahead of it.
    const bool pairs = job.with_pairs && stages.has_any(Stage::pairs, Stage::exclusions);
    const bool mesh = job.with_mesh && stages.has_any(Stage::spread, Stage::ifft);
    const bool fork = pairs && mesh;
    cudaStream_t mesh_stream = fork ? urgent_.get() : stream;
    // In a wide box, `spread` needs the origin that the search chooses.
    const bool early =
        fork && stages == Stages{} && is_direct(c_, job) && !job.frame.resolution.box_is_wide;
    const auto launch = [&](Stage first, Stage last, const auto& launcher) {
      if (!stages.has_any(first, last)) return;
      const Range range({greater(first, stages.first), lesser(last, stages.last)});
      launcher();
    };

    if (early) order(stream, forked_, mesh_stream);
    launch(Stage::load, Stage::prune, [&] { launch_search(c_, job, stages, stream); });
    if (fork && !early) order(stream, forked_, mesh_stream);
    if (mesh) {
      launch(Stage::spread, Stage::spread, [&] { launch_spread(c_, job, early, mesh_stream); });
      launch(Stage::fft, Stage::ifft, [&] {
        const std::optional<LibraryFft>& library = meshes_.current().library_fft;
        if (library) return library->launch_convolution(c_, job, stages, mesh_stream);
        launch_convolution(c_, job, stages, mesh_stream);
      });
    }
    if (pairs)
      launch(Stage::pairs, Stage::exclusions, [&] { launch_pairs(c_, job, stages, stream); });
    if (fork) order(mesh_stream, joined_, stream);

    if (job.with_mesh && stages.has(Stage::gather)) {
      launch(Stage::gather, Stage::reduce, [&] { launch_gather(c_, job, stages, stream); });
    } else {
      launch(Stage::reduce, Stage::reduce, [&] { launch_reduce(c_, job, stream); });
    }
  }

  static void order(cudaStream_t first, const OwnedEvent& event, cudaStream_t second) {
    check(cudaEventRecord(event.get(), first), "to order the streams");
    check(cudaStreamWaitEvent(second, event.get()), "to order the streams");
  }

  /// Waits for the list and, if it did not fit, makes it again. The first step has only an
  /// estimate of its size, and exact mode must not take the slow path's other rounding.
  void enqueue_with_room(const Job& job, Stages stages, cudaStream_t stream) {
    if (!stages.has(Stage::list)) return enqueue(job, stages, stream);
    enqueue(job, {stages.first, Stage::list}, stream);
    check(cudaStreamSynchronize(stream), "in the search");
    if (make_room()) enqueue(job, {Stage::list, Stage::list}, stream);
    if (stages.last != Stage::list) enqueue(job, {Stage::prune, stages.last}, stream);
  }

  /// Returns whether some cluster had got no list.
  bool make_room() {
    const std::uint64_t chunks = read(&c_.w.state->list_chunks);
    const bool overflowed = chunks > capacity_;
    if (storage_runs_short(chunks, capacity_)) grow_lists(chunks * 5 / 4 + 16);
    return overflowed;
  }

  void grow_lists(std::uint64_t chunks) {
    const std::size_t bytes = list_bytes(chunks);
    Block outer(bytes);
    Block inner(bytes);
    for (const Block* block : {&outer, &inner}) {
      check(cudaMemsetAsync(block->as<void>(), 0, bytes, own_.get()), "to clear memory");
    }
    if (capacity_ > 0) {
      copy(outer.as<void>(), outer_.as<void>(), outer_.bytes());
      copy(inner.as<void>(), inner_.as<void>(), inner_.bytes());
    }
    write(c_.w.storage, {outer.as<Entry>(), inner.as<Entry>(), chunks});
    outer_ = std::move(outer);
    inner_ = std::move(inner);
    capacity_ = chunks;
  }

  CardContext device_;
  std::optional<CardScope> closing_;  ///< Outlives the members below.
  OwnedStream own_ = make_stream(false);
  OwnedStream urgent_ = make_stream(true);
  OwnedEvent forked_ = make_event();
  OwnedEvent joined_ = make_event();
  StreamOrder order_;
  Workshop workshop_{device_, order_};
  Arena arena_;
  Staging staging_;
  Block outer_, inner_;
  std::uint64_t capacity_ = 0;
  Context c_{};
  Meshes meshes_;
  GraphCache graphs_;
  bool started_ = false;
};

}  // namespace

std::unique_ptr<Executor> make_executor(const std::shared_ptr<const Plan>& plan, int device) {
  const CardScope scope(device);
  try {
    return std::make_unique<CudaExecutor>(plan, device);
  } catch (const Error& error) {
    if (error.cuda_code() != cudaErrorMemoryAllocation) throw;
    Counter counter;
    make_scratch(make_workspace(*plan, counter), counter, nullptr);
    make_mesh(*plan, counter);
    throw out_of_memory("this system needs", counter.bytes + 2 * list_bytes(first_capacity(*plan)));
  }
}

}  // namespace nbtwin::cuda
