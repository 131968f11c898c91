// Every buffer in device memory, on the caller's stream and in the caller's graph.
#include <algorithm>
#include <memory>

#include "features/features.hpp"
#include "features/mixtures.hpp"
#include "step/staging.hpp"
#include "support/device_memory.hpp"

namespace nbtwin::test {
namespace {

/// A program that keeps a scene on the device.
class Resident {
 public:
  Resident(Scene given, BackendKind backend)
      : scene(std::move(given)),
        engine(scene.system, on(backend)),
        staging_(Memory::device, std::make_shared<ProgramMemory>(),
                 {1, static_cast<std::size_t>(scene.system.group_count) * scene.system.group_count,
                  scene.settings.free_energy.other_states.size()}) {
    upload();
  }

  void upload() {
    host_ = {scene.positions, scene.box, every_output(scene, results_), {stream_.get()}};
    device_ = staging_.fetch(host_);
    transfer(charges_.get(), scene.system.charges.data(), scene.positions.size() * sizeof(double),
             host_.stream);
  }
  void step() {
    if (scene.system.charge_limit > 0) {
      engine.set_charges(
          {static_cast<const double*>(charges_.get()), scene.positions.size(), Memory::device},
          host_.stream);
    }
    engine.compute(device_.positions, scene.box, device_.outputs, host_.stream);
  }
  void capture() {
    check(cudaStreamBeginCapture(stream_.get(), cudaStreamCaptureModeGlobal));
    step();
    cudaGraph_t graph = nullptr;
    check(cudaStreamEndCapture(stream_.get(), &graph));
    cudaGraphExec_t executable = nullptr;
    check(cudaGraphInstantiateWithFlags(&executable, graph, 0));
    check(cudaGraphDestroy(graph));
    graph_.reset(executable, cudaGraphExecDestroy);
  }
  const Results& replay() {
    upload();
    check(cudaGraphLaunch(graph_.get(), stream_.get()));
    return download();
  }
  const Results& download() {
    staging_.deliver(host_);
    engine.synchronize(host_.stream);
    return results_;
  }
  std::vector<Vec3> constructed() {
    auto* xyz =
        static_cast<double*>(const_cast<void*>(device_.positions.data));  // NOLINT(*const-cast)
    std::vector<Vec3> positions(scene.positions.size());
    engine.construct_sites({xyz, positions.size(), Memory::device}, scene.box, host_.stream);
    transfer(positions.data(), xyz, positions.size() * sizeof(Vec3), host_.stream);
    return positions;
  }
  [[nodiscard]] const Results& results() const { return results_; }

  Scene scene;
  Engine engine;

 private:
  Settings on(BackendKind backend) {
    scene.settings.backend = backend;
    return scene.settings;
  }

  Staging staging_;
  std::shared_ptr<CUstream_st> stream_ = make_stream();
  std::shared_ptr<CUgraphExec_st> graph_;
  std::shared_ptr<void> charges_ = allocate(scene.positions.size() * sizeof(double));
  Results results_;
  Step host_, device_;
};

class FeaturesOnDevice : public TargetTest {};
INSTANTIATE_TEST_SUITE_P(Features, FeaturesOnDevice, testing::Values(Target{BackendKind::cuda}),
                         target_name);

TEST_P(FeaturesOnDevice, BothBackendsTakeDeviceBuffers) {
  for (const auto& [name, scene] : features()) {
    for (const BackendKind backend : {BackendKind::cuda, BackendKind::cpu}) {
      SCOPED_TRACE(name + " on " + std::string(nbtwin::name(backend)));
      Resident program(scene, backend);
      std::vector<Vec3> positions = scene.positions;
      program.engine.construct_sites(positions, scene.box);
      EXPECT_EQ(program.constructed(), positions);
      for (int step = 0; step < 2; ++step) program.step();
      EXPECT_TRUE(close(program.download(), from_reference(scene), against_reference));
    }
  }
}

TEST_P(FeaturesOnDevice, AGraphFollowsNewPositionsAndCharges) {
  for (const auto& [name, scene] : features()) {
    SCOPED_TRACE(name);
    Resident program(scene, BackendKind::cuda);
    program.step();
    program.capture();
    for (int step = 0; step < 2; ++step) {
      for (Vec3& x : program.scene.positions) x = x + Vec3{0.25, 0, 0};
      if (scene.system.charge_limit > 0) std::ranges::reverse(program.scene.system.charges);
      EXPECT_TRUE(close(program.replay(), from_reference(program.scene), against_reference));
    }
  }
}

TEST_P(FeaturesOnDevice, ABadChargeVoidsTheStepsUntilItIsMended) {
  Resident program(feature("changing charges"), BackendKind::cuda);
  program.step();
  program.capture();
  const double good = std::exchange(program.scene.system.charges[21], 2.5);
  for (int step = 0; step < 2; ++step) {
    EXPECT_TRUE(refuses([&] { program.replay(); }, {"atom 21", "charge_limit"}));
    EXPECT_TRUE(std::isnan(program.results().forces[0][0]) &&
                std::isnan(program.results().potentials[0]));
  }
  program.scene.system.charges[21] = good;
  EXPECT_TRUE(close(program.replay(), from_reference(program.scene), against_reference));
}

TEST_P(FeaturesOnDevice, AtomsThatOutgrowAGraphsBoxAreReported) {
  Resident program(feature("no box"), BackendKind::cuda);
  program.step();
  program.capture();
  program.scene.positions[7][0] += 32;
  EXPECT_TRUE(refuses([&] { program.replay(); }, {"no box", "capture it again"}));
  program.step();
  EXPECT_TRUE(close(program.download(), from_reference(program.scene), against_reference));
}

TEST_P(FeaturesOnDevice, AGraphThatOutgrowsItsListsStaysRight) {
  for (const unsigned options : {with_groups | with_potentials, with_groups | with_perturbation}) {
    Scene dense = mixed(make_fluid({.box = Box::rectangular(3.5, 3.5, 3.5),
                                    .settings = settings_with(CoulombMethod::reaction_field),
                                    .atoms = 1500,
                                    .longest_chain = 1}),
                        options, 1);
    // The room that is set aside for many perturbed atoms would hold the other lists too.
    if (!dense.system.perturbed_atoms.empty()) dense.system.perturbed_atoms.resize(10);
    const Scene gas = in_box(dense, Box::rectangular(14, 14, 14));
    dense.box = gas.box;
    Resident program(gas, BackendKind::cuda);
    program.step();
    program.capture();
    program.scene.positions = dense.positions;
    const Results expected = from_reference(dense);
    const std::size_t bytes = program.engine.statistics().device_bytes;
    for (int step = 0; step < 2; ++step)
      EXPECT_TRUE(close(program.replay(), expected, against_reference)) << step;
    EXPECT_GT(program.engine.statistics().device_bytes, bytes);
  }
}

TEST_P(FeaturesOnDevice, AGraphFromBeforeNewParametersIsRefused) {
  Resident program(feature("further potentials"), BackendKind::cuda);
  program.step();
  program.capture();
  program.scene.system.pair_tables.pop_back();
  program.engine.set_parameters(program.scene.system);
  EXPECT_TRUE(refuses([&] { program.replay(); }, {"set_parameters", "capture it again"}));
  program.capture();
  EXPECT_TRUE(close(program.replay(), from_reference(program.scene), against_reference));
}

TEST_P(FeaturesOnDevice, AHostBufferThatIsMarkedAsTheDevicesIsRefused) {
  const Scene scene = feature("surface");
  Engine engine = make_engine(scene);
  std::ignore = everything(engine, scene);
  std::vector<double> values(scene.positions.size());
  EXPECT_TRUE(refuses(
      [&] {
        engine.compute(scene.positions, scene.box,
                       {.potentials = {values.data(), values.size(), Memory::device}});
      },
      {"potentials", "cannot reach"}));
  EXPECT_TRUE(refuses(
      [&] {
        engine.set_charges({values.data(), values.size(), Memory::device});
      },
      {"charges", "cannot reach"}));
}

}  // namespace
}  // namespace nbtwin::test
