// Batches and boxes in device memory, in the caller's graph.
#include "features/batch.hpp"
#include "step/staging.hpp"
#include "support/device_memory.hpp"

namespace nbtwin::test {
namespace {

class CapturedBatch {
 public:
  explicit CapturedBatch(std::vector<Scene> scenes) : all(std::move(scenes), {BackendKind::cuda}) {
    upload();
    step();
    check(cudaStreamBeginCapture(stream_.get(), cudaStreamCaptureModeGlobal));
    step();
    cudaGraph_t graph = nullptr;
    check(cudaStreamEndCapture(stream_.get(), &graph));
    cudaGraphExec_t executable = nullptr;
    check(cudaGraphInstantiateWithFlags(&executable, graph, 0));
    check(cudaGraphDestroy(graph));
    graph_.reset(executable, cudaGraphExecDestroy);
  }

  void replay() {
    upload();
    check(cudaGraphLaunch(graph_.get(), stream_.get()));
    staging_.deliver(host_);
    all.share_out();
    all.batch.synchronize(host_.stream);
  }

  Together all;

 private:
  void upload() {
    const Outputs& outputs = all.prepare();
    host_ = {all.positions, {}, outputs, {stream_.get()}};
    device_ = staging_.fetch(host_);
    transfer(boxes_.get(), all.boxes.data(), count_ * sizeof(Box), host_.stream);
  }
  void step() {
    all.batch.compute(device_.positions,
                      {static_cast<const double*>(boxes_.get()), count_, Memory::device},
                      device_.outputs, host_.stream);
  }

  std::size_t count_ = all.scenes.size();
  std::size_t groups_ = all.scenes[0].system.group_count;
  Staging staging_{
      Memory::device,
      std::make_shared<ProgramMemory>(),
      {count_, count_* groups_* groups_, all.scenes[0].settings.free_energy.other_states.size()}};
  std::shared_ptr<CUstream_st> stream_ = make_stream();
  std::shared_ptr<CUgraphExec_st> graph_;
  std::shared_ptr<void> boxes_ = allocate(count_ * sizeof(Box));
  Step host_, device_;
};

Scene scaled(Scene scene, double factor) {
  for (Vec3& x : scene.positions) x = factor * x;
  for (Vec3& row : scene.box.vectors) row = factor * row;
  return scene;
}

class BoxesOnDevice : public TargetTest {};
INSTANTIATE_TEST_SUITE_P(Features, BoxesOnDevice, testing::Values(Target{BackendKind::cuda}),
                         target_name);

TEST_P(BoxesOnDevice, AGraphSurvivesABarostat) {
  for (const auto& [name, scene] : features()) {
    for (const std::size_t count : {1, 3}) {
      SCOPED_TRACE(name + ", " + std::to_string(count));
      CapturedBatch program(std::vector(count, scene));
      Scene alone = scene;
      alone.settings = program.all.batch.settings();
      Engine engine = make_engine(alone);
      for (const double factor : {1.0, 1.001, 0.96, 1.05}) {
        program.all.scenes.back() = scaled(scene, factor);
        program.replay();
        EXPECT_TRUE(close(program.all.results.back(), everything(engine, scaled(scene, factor)),
                          against_reference))
            << factor;
      }
      if (count > 1) {
        EXPECT_TRUE(close(program.all.results[0], everything(engine, scene), against_reference));
      }
    }
  }
}

TEST_P(BoxesOnDevice, ABoxThatTheGraphCannotFollowIsItsSystemsFault) {
  Scene scene = feature("plain");
  scene.settings.coulomb.pme.grid = {};  // One that the caller has set serves any box.
  scene.settings.coulomb.pme.spacing = scene.box.vectors[0][0] / 40;
  const Results expected = from_reference(scene);
  CapturedBatch program({scene, scene});
  for (const auto& [factor, cause] :
       {std::pair{1.5, "capture it again"}, {0.3, "capture it again"}, {nan, "not finite"}}) {
    program.all.scenes[1].box = scaled(scene, factor).box;
    EXPECT_TRUE(refuses([&] { program.replay(); }, {"system 1", cause}));
    EXPECT_TRUE(close(program.all.results[0], expected, against_reference));
    EXPECT_TRUE(std::isnan(program.all.results[1].forces[0][0]));
    program.all.scenes[1] = scene;
    program.replay();
    EXPECT_TRUE(close(program.all.results[1], expected, against_reference));
  }
}

}  // namespace
}  // namespace nbtwin::test
