// A program that calls one engine from several threads, which have other streams and contexts.
#include <cuda.h>
#include <dlfcn.h>

#include <chrono>
#include <future>
#include <memory>
#include <optional>
#include <thread>

#include "conformance/suite.hpp"
#include "support/device_memory.hpp"

namespace nbtwin::test {
namespace {

using namespace std::chrono_literals;

/// Calls a function of CUDA's driver. The tests do not link it, since they also run without one.
template <class... Arguments>
void call_driver(const char* name, Arguments... arguments) {
  static void* const driver = dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL);
  const auto function = reinterpret_cast<CUresult (*)(Arguments...)>(dlsym(driver, name));
  if (function == nullptr || function(arguments...) != CUDA_SUCCESS) {
    throw std::runtime_error(std::string(name) + " failed");
  }
}

CUcontext current_context() {
  CUcontext context = nullptr;
  call_driver("cuCtxGetCurrent", &context);
  return context;
}

/// A context beside the GPU's primary one, as OpenMM and PyCUDA make. It is current while it lives.
class OwnContext {
 public:
  explicit OwnContext(int device) {
    CUdevice card = 0;
    call_driver("cuDeviceGet", &card, device);
    call_driver("cuCtxCreate_v2", &context_, 0U, card);
  }
  OwnContext(const OwnContext&) = delete;
  OwnContext& operator=(const OwnContext&) = delete;
  // NOLINTNEXTLINE(bugprone-exception-escape): the later tests could not run either
  ~OwnContext() { call_driver("cuCtxDestroy_v2", context_); }

 private:
  CUcontext context_ = nullptr;
};

/// Positions and forces in the current context's device memory.
class DeviceBuffers {
 public:
  explicit DeviceBuffers(const Scene& scene) : atoms_(scene.positions.size()), box_(scene.box) {
    transfer(positions_.get(), scene.positions.data(), atoms_ * sizeof(Vec3), {});
  }

  void step(Engine& engine, cudaStream_t stream) const {
    engine.compute({static_cast<const double*>(positions_.get()), atoms_, Memory::device}, box_,
                   {.forces = {static_cast<double*>(forces_.get()), atoms_, Memory::device}},
                   {stream});
  }

  /// `result`, with the forces that the steps on `stream` have left.
  [[nodiscard]] Result with_forces(Result result, cudaStream_t stream) const {
    transfer(result.forces.data(), forces_.get(), atoms_ * sizeof(Vec3), {stream});
    return result;
  }

 private:
  std::size_t atoms_;
  Box box_;
  std::shared_ptr<void> positions_ = allocate(atoms_ * sizeof(Vec3));
  std::shared_ptr<void> forces_ = allocate(atoms_ * sizeof(Vec3));
};

template <class Work>
void on_a_new_thread(const Work& work) {
  std::async(std::launch::async, work).get();
}

class Threads : public TargetTest {
 protected:
  [[nodiscard]] testing::AssertionResult is_right(const Result& result) const {
    return agree(result, oracle(scene), scene, tolerance(scene));
  }
  [[nodiscard]] int device() const { return make_engine(scene).info().cuda_device; }

  Scene scene = make_fluid(
      {.box = triclinic_box, .settings = settings_with(CoulombMethod::pme, 0.9), .atoms = 300});
};

INSTANTIATE_TEST_SUITE_P(Conformance, Threads, testing::Values(Target{BackendKind::cuda}),
                         target_name);

TEST_P(Threads, StepsOnTwoPerThreadStreamsKeepTheirOrder) {
  check(cudaSetDevice(device()));
  Engine engine = make_engine(scene);
  const DeviceBuffers buffers(scene);
  // With the same buffers, both threads would launch one graph, whose launches CUDA orders itself.
  const DeviceBuffers others(scene);
  // Loading a kernel or making a graph may wait for the device.
  for (int step = 0; step < 4; ++step) buffers.step(engine, cudaStreamPerThread);
  engine.synchronize({cudaStreamPerThread});

  // This thread's step is held back, so the other's must not end.
  std::promise<void> release;
  std::future<void> released = release.get_future();
  const auto hold = [](void* future) { static_cast<std::future<void>*>(future)->wait_for(10s); };
  check(cudaLaunchHostFunc(cudaStreamPerThread, hold, &released));
  buffers.step(engine, cudaStreamPerThread);
  on_a_new_thread([&] {
    check(cudaSetDevice(engine.info().cuda_device));
    others.step(engine, cudaStreamPerThread);
    std::this_thread::sleep_for(300ms);
    EXPECT_EQ(cudaStreamQuery(cudaStreamPerThread), cudaErrorNotReady) << "it overtook the first";
    release.set_value();
    EXPECT_TRUE(is_right(others.with_forces(oracle(scene), cudaStreamPerThread)));
  });
  engine.synchronize({cudaStreamPerThread});
}

TEST_P(Threads, AnEngineStaysInTheContextThatItWasMadeIn) {
  scene.system.charge_limit = 2;
  const int card = device();
  const OwnContext context(card);
  Engine engine = make_engine(scene);
  const DeviceBuffers buffers(scene);
  const auto stream = make_stream();
  ASSERT_TRUE(is_right(compute(engine, scene)));

  for (const bool in_primary_context : {false, true}) {
    on_a_new_thread([&] {
      if (in_primary_context) check(cudaSetDevice(card));
      CUcontext before = current_context();
      engine.set_charges(scene.system.charges);
      EXPECT_TRUE(is_right(compute(engine, scene)));
      buffers.step(engine, stream.get());
      engine.synchronize({stream.get()});
      EXPECT_EQ(current_context(), before);
    });
    EXPECT_TRUE(is_right(buffers.with_forces(oracle(scene), stream.get())));
  }
}

TEST_P(Threads, TheFirstStepAndTheEndMayComeOnAThreadWithoutAContext) {
  const OwnContext context(device());
  std::optional<Engine> engine = make_engine(scene);
  const DeviceBuffers buffers(scene);
  const auto stream = make_stream();
  on_a_new_thread([&] {
    buffers.step(*engine, stream.get());
    engine->synchronize({stream.get()});
    engine.reset();
    EXPECT_EQ(current_context(), nullptr);
  });
  EXPECT_TRUE(is_right(buffers.with_forces(oracle(scene), stream.get())));
}

TEST_P(Threads, AnotherContextMayUseHostBuffersButNotItsOwnStreams) {
  check(cudaSetDevice(device()));
  Engine engine = make_engine(scene);
  ASSERT_TRUE(is_right(compute(engine, scene)));
  const OwnContext other(engine.info().cuda_device);
  CUcontext before = current_context();
  EXPECT_TRUE(is_right(compute(engine, scene)));

  const DeviceBuffers buffers(scene);
  const auto stream = make_stream();
  for (cudaStream_t foreign : {stream.get(), cudaStream_t{}}) {
    EXPECT_TRUE(refuses([&] { buffers.step(engine, foreign); }, {"another CUDA context"}));
  }
  EXPECT_TRUE(is_right(compute(engine, scene)));
  EXPECT_EQ(current_context(), before);
}

}  // namespace
}  // namespace nbtwin::test
