// The executor on a card: it owns the arrays, keeps the steps in order, replays them as graphs, and
// grows the lists.
#include "cuda/runtime/executor.hpp"

#include <atomic>
#include <future>
#include <optional>

#include "backend/make_workspace.hpp"
#include "cuda/runtime/current.hpp"
#include "cuda/runtime/graphs.hpp"
#include "cuda/runtime/meshes.hpp"
#include "cuda/runtime/names.hpp"
#include "cuda/runtime/order.hpp"
#include "cuda/runtime/step_run.hpp"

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
      : device_(CardContext::current(device)), arena_(own_.get()), topology_arena_(own_.get()) {
    *attention_ = 0;
    c_.w = make_workspace(*plan, sum_copies, arena_, topology_arena_);
    c_.scratch = make_scratch(c_.w, arena_, attention_.get());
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
    if (plan->topology != c_.plan->topology) {
      take_topology(std::move(plan), static_cast<cudaStream_t>(stream.handle));
    } else {
      adopt(std::move(plan));
    }
    check(cudaStreamSynchronize(own_.get()), "to set up the grid");
    graphs_.clear();
    if (is_capturing(static_cast<cudaStream_t>(stream.handle))) return;
    wait();
    meshes_.drop_unused();
  }

  void admit(const Step& step) const override {
    const CardScope scope(device_);
    auto* stream = static_cast<cudaStream_t>(step.stream.handle);
    if (!is_capturing(stream)) {
      const bool on_device = step.positions.memory == Memory::device;
      device_.require_own(stream, scope.previous(), on_device ? step.positions.data : nullptr);
    } else if (step.uses(Memory::host) || !started_) {
      throw Error(ErrorKind::input,
                  "a step can be captured in a CUDA graph only with all its buffers in device "
                  "memory, and after one step that is not captured");
    }
  }

  void run(const OperationList& list, const StepData& data, Stream given) override {
    const CardScope scope(device_);
    const Range range("nbtwin step");
    auto* stream = static_cast<cudaStream_t>(given.handle);
    provide_for(list.request);
    if (is_capturing(stream)) {
      meshes_.current().is_captured = topology_is_captured_ = true;
      return enqueue(list, data, stream);
    }

    order_.enter(stream);
    if (started_ && list.is_whole_step && !c_.plan->settings.exact) {
      graphs_.run({list.request, data}, stream,
                  [&](cudaStream_t into) { enqueue(list, data, into); });
    } else {
      // The first step has only an estimate of the lists' size, and exact mode must not take the
      // other rounding of clusters without a list. So these wait for the search.
      enqueue(list, data, stream, [&] {
        check(cudaStreamSynchronize(stream), "in the search");
        return make_room();
      });
    }
    order_.leave();
    started_ = started_ || list.has(Stage::reduce);
  }

  std::vector<double> time(std::span<const OperationList> parts, const StepData& data) override {
    const CardScope scope(device_);
    wait();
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
        if (k < parts.size()) enqueue(parts[k], data, own_.get());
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
    const std::atomic_ref attention(*attention_);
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
    std::size_t bytes = arena_.bytes() + topology_arena_.bytes() + meshes_.bytes() +
                        outer_.bytes() + inner_.bytes();
    for (const Arena& arena : captured_topologies_) bytes += arena.bytes();
    return bytes;
  }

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

  void take_topology(std::shared_ptr<const Plan> plan, cudaStream_t stream) {
    if (is_capturing(stream))
      throw Error(ErrorKind::input, "set_parameters cannot be captured in a CUDA graph");
    check(cudaStreamSynchronize(stream), "in a step");
    State state = read(c_.w.state);
    Arena arrays(own_.get());
    Workspace w = c_.w;
    set_topology(w, *plan->topology, w.topology.generation + 1, arrays);
    adopt(std::move(plan));
    // A caller's graph may still be replayed, and must then find its arrays to learn that it is
    // stale.
    if (std::exchange(topology_is_captured_, false))
      captured_topologies_.push_back(std::move(topology_arena_));
    topology_arena_ = std::move(arrays);
    c_.w = w;
    start_generation(state, w, *c_.plan->topology);
    write(w.state, state);
  }

  void provide_for(const Request& request) {
    if (serves(c_.w, request)) return;
    const RelaxedCapture relaxed;
    provide(c_.w, *c_.plan, request, arena_);
    check(cudaStreamSynchronize(own_.get()), "to clear memory");
  }

  void enqueue(const OperationList& list, const StepData& data, cudaStream_t stream,
               const StepRunner::MakeRoom& room = {}) {
    const std::optional<LibraryFft>& library = meshes_.current().library_fft;
    runner_.enqueue(c_, library ? &*library : nullptr, list, data, stream, room);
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
  StepRunner runner_;
  StreamOrder order_;
  Owned<std::int32_t*, cudaFreeHost> attention_{
      static_cast<std::int32_t*>(allocate_mapped(sizeof(std::int32_t)))};
  Arena arena_, topology_arena_;
  std::vector<Arena> captured_topologies_;
  bool topology_is_captured_ = false;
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
    make_scratch(make_workspace(*plan, sum_copies, counter, counter), counter, nullptr);
    make_mesh(*plan, counter);
    throw out_of_memory("this system needs", counter.bytes + 2 * list_bytes(first_capacity(*plan)));
  }
}

}  // namespace nbtwin::cuda
