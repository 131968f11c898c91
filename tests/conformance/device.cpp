// Buffers in device memory, the caller's stream and the caller's CUDA graphs.
#include <chrono>
#include <future>
#include <limits>
#include <memory>
#include <stdexcept>

#include "conformance/accuracy.hpp"
#include "support/device_memory.hpp"
#include "support/flight.hpp"

namespace nbtwin::test {
namespace {

template <class T>
using Owned = std::unique_ptr<T, cudaError_t (*)(T*)>;

/// An MD code that keeps everything on the GPU, with `Stride` numbers for each atom.
template <class Real, int Stride>
class Caller {
 public:
  Caller(Engine engine_to_use, const Scene& scene)
      : engine(std::move(engine_to_use)), atoms_(scene.positions.size()), box_(scene.box) {
    upload(scene);
    copy(forces_.get(), std::vector<Row>(atoms_, padding()).data(), bytes());
  }

  [[nodiscard]] cudaStream_t stream() const { return stream_.get(); }
  [[nodiscard]] Positions positions() const {
    return {static_cast<const Real*>(positions_.get()), atoms_, Memory::device, Stride};
  }
  [[nodiscard]] Outputs outputs() const {
    return {{static_cast<Real*>(forces_.get()), atoms_, Memory::device, Stride},
            static_cast<Energies*>(energies_.get()),
            static_cast<Virial*>(virial_.get()),
            Memory::device};
  }

  /// Takes the positions to the device, where the next step puts them in the engine's view.
  void upload(const Scene& scene) {
    std::vector<Row> rows(atoms_, padding());
    for (std::size_t i = 0; i < atoms_; ++i) {
      for (int axis = 0; axis < 3; ++axis)
        rows[i][axis] = static_cast<Real>(scene.positions[i][axis]);
    }
    copy(next_positions_.get(), rows.data(), bytes());
  }

  /// Only queues work.
  void step() {
    check(cudaMemcpyAsync(positions_.get(), next_positions_.get(), bytes(),
                          cudaMemcpyDeviceToDevice, stream()));
    engine.compute(positions(), box_, outputs(), {stream()});
  }

  void set_box(const Box& box) { box_ = box; }

  /// The first step, and then the capture of one.
  void capture() {
    step();
    capture_again();
  }

  void capture_again() {
    check(cudaStreamBeginCapture(stream(), cudaStreamCaptureModeGlobal));
    step();
    cudaGraph_t graph = nullptr;
    check(cudaStreamEndCapture(stream(), &graph));
    const Owned<CUgraph_st> owner(graph, cudaGraphDestroy);
    cudaGraphExec_t executable = nullptr;
    check(cudaGraphInstantiateWithFlags(&executable, graph, 0));
    graph_.reset(executable);
  }

  /// The engine's host code takes no part in this.
  Result replay(const Scene& scene) {
    upload(scene);
    check(cudaGraphLaunch(graph_.get(), stream()));
    return download();
  }

  Result download() {
    std::vector<Row> rows(atoms_);
    Result result;
    copy(rows.data(), forces_.get(), bytes());
    copy(&result.energies, energies_.get(), sizeof(Energies));
    copy(&result.virial, virial_.get(), sizeof(Virial));
    for (const Row& row : rows) {
      result.forces.push_back({row[0], row[1], row[2]});
      if (Stride > 3 && row.back() != padding().back())
        throw std::logic_error("padding was written");
    }
    return result;
  }

  void synchronize() { engine.synchronize({stream()}); }

  Engine engine;

 private:
  using Row = std::array<Real, Stride>;

  static Row padding() {
    Row row;
    row.fill(-7777);
    return row;
  }
  [[nodiscard]] std::size_t bytes() const { return atoms_ * sizeof(Row); }
  void copy(void* to, const void* from, std::size_t size) const {
    transfer(to, from, size, {stream()});
  }

  std::size_t atoms_;
  Box box_;
  std::shared_ptr<CUstream_st> stream_ = make_stream();
  std::shared_ptr<void> next_positions_ = allocate(bytes());
  std::shared_ptr<void> positions_ = allocate(bytes());
  std::shared_ptr<void> forces_ = allocate(bytes());
  std::shared_ptr<void> energies_ = allocate(sizeof(Energies));
  std::shared_ptr<void> virial_ = allocate(sizeof(Virial));
  Owned<CUgraphExec_st> graph_{nullptr, cudaGraphExecDestroy};
};

using Float4Caller = Caller<float, 4>;
using Double3Caller = Caller<double, 3>;

/// Holds a stream's later work back until it is opened. It gives up after a long time, so that a
/// host that waits for the stream fails its test and does not hang.
class Gate {
 public:
  explicit Gate(cudaStream_t stream) : stream_(stream) {
    const auto hold = [](void* opened) {
      static_cast<std::future<void>*>(opened)->wait_for(std::chrono::seconds(5));
    };
    check(cudaLaunchHostFunc(stream, hold, &opened_));
  }
  Gate(const Gate&) = delete;
  Gate& operator=(const Gate&) = delete;
  ~Gate() {
    open_.set_value();
    cudaStreamSynchronize(stream_);
  }

 private:
  cudaStream_t stream_;
  std::promise<void> open_;
  std::future<void> opened_ = open_.get_future();
};

Scene fluid_with(CoulombMethod method) {
  Settings settings = settings_with(method, 0.9);
  settings.list = {.inner_buffer = 0.03, .outer_buffer = 0.08};
  return make_fluid({.box = triclinic_box, .settings = settings, .atoms = 300});
}

class Device : public TargetTest {
 protected:
  static testing::AssertionResult is_right(const Result& result, const Scene& scene) {
    return agree(result, oracle(scene), scene, tolerance(scene));
  }

  template <class SomeCaller>
  static void expect_right_steps(Scene scene) {
    SomeCaller caller(make_engine(scene), scene);
    Flight flight(scene, 0.01);
    for (int step = 0; step < 8; ++step) {
      flight.advance(scene);
      caller.upload(scene);
      caller.step();
      ASSERT_TRUE(is_right(caller.download(), scene)) << "step " << step;
    }
    EXPECT_NO_THROW(caller.synchronize());
  }
};

INSTANTIATE_TEST_SUITE_P(Conformance, Device, testing::Values(Target{BackendKind::cuda}),
                         target_name);

TEST_P(Device, DebuggingAidsTakeDeviceBuffers) {
  for (const bool exact : {false, true}) {
    Scene scene = fluid_with(CoulombMethod::pme);
    scene.settings.exact = exact;
    scene.settings.debug = {.checks = exact, .check_every = 2};
    expect_right_steps<Float4Caller>(scene);
  }
}

TEST_P(Device, BuffersOfEitherPrecisionAndStride) {
  for (const CoulombMethod method : cutoff_and_pme) {
    expect_right_steps<Float4Caller>(fluid_with(method));
    expect_right_steps<Double3Caller>(fluid_with(method));
  }
}

TEST_P(Device, AStepIsOnlyQueuedAndFollowsTheCallersWork) {
  Scene scene = fluid_with(CoulombMethod::pme);
  Float4Caller caller(make_engine(scene), scene);
  for (int step = 0; step < 4; ++step) caller.step();  // Loading a kernel may wait for the device.
  Flight(scene, 0.05).advance(scene);
  caller.upload(scene);
  {
    const Gate gate(caller.stream());
    cudaEvent_t passed = nullptr;
    check(cudaEventCreate(&passed));
    const Owned<CUevent_st> owner(passed, cudaEventDestroy);
    check(cudaEventRecord(passed, caller.stream()));
    caller.step();
    EXPECT_EQ(cudaEventQuery(passed), cudaErrorNotReady) << "the host waited for the stream";
  }
  EXPECT_TRUE(is_right(caller.download(), scene));
}

TEST_P(Device, AGraphRenewsItsListsAsTheAtomsMove) {
  constexpr int steps = 20;
  for (const CoulombMethod method : cutoff_and_pme) {
    Scene scene = fluid_with(method);
    Float4Caller caller(make_engine(scene), scene);
    caller.capture();
    Flight flight(scene, 0.006);
    for (int step = 0; step < steps; ++step) {
      flight.advance(scene);
      ASSERT_TRUE(is_right(caller.replay(scene), scene)) << "step " << step;
    }
    EXPECT_NO_THROW(caller.synchronize());
    const EngineStatistics statistics = caller.engine.statistics();
    EXPECT_EQ(statistics.steps, 1 + steps);
    EXPECT_GT(statistics.searches, 1);
    EXPECT_GT(statistics.prunes, statistics.searches);
    EXPECT_LT(statistics.prunes, steps);
  }
}

TEST_P(Device, AGraphKeepsItsGridWhenTheEngineChoosesAnother) {
  const Scene scene = fluid_with(CoulombMethod::pme);
  Scene larger = grown(scene, 1.5);
  move_off_cutoffs(larger);
  Float4Caller caller(make_engine(scene), scene);
  caller.capture();
  for (int round = 0; round < 2; ++round) {
    caller.set_box(larger.box);
    caller.upload(larger);
    caller.step();
    EXPECT_TRUE(is_right(caller.download(), larger));
    EXPECT_TRUE(is_right(caller.replay(scene), scene));
  }
  EXPECT_NO_THROW(caller.synchronize());
}

TEST_P(Device, ACaptureInAnotherBoxGetsThatBoxsGrid) {
  const Scene scene = fluid_with(CoulombMethod::pme);
  Float4Caller caller(make_engine(scene), scene);
  caller.capture();
  std::vector<std::size_t> bytes;
  for (const double factor : {1.5, 1.0, 1.5}) {
    Scene now = grown(scene, factor);
    move_off_cutoffs(now);
    caller.set_box(now.box);
    caller.capture_again();
    EXPECT_TRUE(is_right(caller.replay(now), now)) << factor;
    bytes.push_back(caller.engine.statistics().device_bytes);
  }
  EXPECT_EQ(bytes.back(), bytes.front()) << "a grid that comes back is not allocated again";
  EXPECT_NO_THROW(caller.synchronize());
}

TEST_P(Device, AGraphInExactModeGivesTheBitsOfTheCpu) {
  Scene scene = fluid_with(CoulombMethod::pme);
  scene.settings.exact = true;
  Double3Caller caller(make_engine(scene), scene);
  caller.capture();
  Engine twin = narrowest_engine(scene);
  (void)compute(twin, scene);
  Flight flight(scene, 0.006);
  for (int step = 0; step < 20; ++step) {
    flight.advance(scene);
    ASSERT_TRUE(identical(caller.replay(scene), compute(twin, scene))) << "step " << step;
  }
  EXPECT_NO_THROW(caller.synchronize());
}

TEST_P(Device, AGraphLosesNoPairWhenItsListOutgrowsTheStorage) {
  const Scene gas = expanded_drop(8);
  const Scene liquid = expanded_drop(1);
  Double3Caller caller(make_engine(gas), gas);
  caller.capture();
  ASSERT_TRUE(is_right(caller.replay(gas), gas));
  for (const Scene& scene : {expanded_drop(2), liquid, liquid}) {
    EXPECT_TRUE(is_right(caller.replay(scene), scene)) << "before the storage grew";
  }
  const EngineStatistics cramped = caller.engine.statistics();

  caller.synchronize();
  EXPECT_TRUE(is_right(caller.replay(liquid), liquid)) << "after the storage grew";
  const EngineStatistics roomy = caller.engine.statistics();
  EXPECT_GT(roomy.device_bytes, cramped.device_bytes);
  EXPECT_GT(roomy.listed_pairs, cramped.listed_pairs) << "the list had fitted all along";
  EXPECT_TRUE(is_right(caller.replay(gas), gas));
}

TEST_P(Device, ExactModeReportsAGraphThatOutgrewTheStorage) {
  Scene gas = expanded_drop(8);
  gas.settings.exact = true;
  const Scene liquid = expanded_drop(1);
  Double3Caller caller(make_engine(gas), gas);
  caller.capture();
  EXPECT_TRUE(is_right(caller.replay(liquid), liquid));
  EXPECT_TRUE(refuses([&] { caller.synchronize(); }, {"outgrew"}));
  EXPECT_TRUE(is_right(caller.replay(liquid), liquid));
  EXPECT_NO_THROW(caller.synchronize());
}

TEST_P(Device, APositionThatIsNotANumberIsReportedBySynchronize) {
  const Scene scene = fluid_with(CoulombMethod::pme);
  Scene broken = scene;
  broken.positions[123][1] = std::numeric_limits<double>::quiet_NaN();
  Float4Caller caller(make_engine(scene), scene);
  caller.capture();

  for (const Vec3& force : caller.replay(broken).forces) ASSERT_TRUE(std::isnan(force[0]));
  EXPECT_TRUE(is_right(caller.replay(scene), scene));
  EXPECT_TRUE(refuses([&] { caller.synchronize(); }, {"atom 123"}));
  EXPECT_NO_THROW(caller.synchronize()) << "a fault is reported once";

  caller.upload(broken);
  const auto step_and_wait = [&] {
    caller.step();
    caller.synchronize();
  };
  EXPECT_TRUE(refuses(step_and_wait, {"atom 123"}));
  caller.upload(scene);
  step_and_wait();
  EXPECT_TRUE(is_right(caller.download(), scene));
}

TEST_P(Device, AHostPointerMarkedAsDeviceMemoryIsRefused) {
  const Scene scene = fluid_with(CoulombMethod::cutoff);
  Double3Caller caller(make_engine(scene), scene);
  Result host{scene.positions};
  const auto refused = [&](Positions positions, const Outputs& outputs, const std::string& what) {
    return refuses([&] { caller.engine.compute(positions, scene.box, outputs, {caller.stream()}); },
                   {what, "device memory"});
  };
  for (int round = 0; round < 2; ++round) {  // At the first step, and at a later one.
    Positions positions = caller.positions();
    positions.data = scene.positions.data();
    EXPECT_TRUE(refused(positions, caller.outputs(), "positions"));
    Outputs outputs = caller.outputs();
    outputs.forces.data = host.forces.data();
    EXPECT_TRUE(refused(caller.positions(), outputs, "forces"));
    outputs = caller.outputs();
    outputs.energies = &host.energies;
    EXPECT_TRUE(refused(caller.positions(), outputs, "energies"));
    outputs = caller.outputs();
    outputs.virial = &host.virial;
    EXPECT_TRUE(refused(caller.positions(), outputs, "virial"));

    caller.step();
    EXPECT_TRUE(is_right(caller.download(), scene));
  }
}

TEST_P(Device, TheTwinTakesTheSameBuffers) {
  Scene scene = fluid_with(CoulombMethod::pme);
  scene.settings.backend = BackendKind::cpu;
  Float4Caller caller(Engine(scene.system, scene.settings), scene);
  caller.step();
  EXPECT_EQ(caller.engine.info().backend, BackendKind::cpu);
  EXPECT_TRUE(is_right(caller.download(), scene));
}

}  // namespace
}  // namespace nbtwin::test
