#include "engine/comparison.hpp"

#include "cpu/processor.hpp"
#include "engine/access.hpp"
#include "verify/list_state.hpp"

namespace nbtwin::verify {

EngineComparison::EngineComparison(const System& system, const Settings& settings,
                                   const std::array<Target, 2>& targets,
                                   const std::vector<Vec3>& positions, const Box& box) {
  // The backend that can make choices goes first.
  const std::size_t chooser = targets[0].backend == BackendKind::reference ? 1 : 0;
  if (targets[chooser].backend == BackendKind::reference) {
    throw Error(ErrorKind::input, "only one of the two backends can be the reference");
  }
  Settings chosen = settings;
  for (const std::size_t side : {chooser, 1 - chooser}) {
    chosen.backend = targets[side].backend;
    chosen.simd = targets[side].simd;
    engines_[side] = std::make_unique<Engine>(system, chosen);
    Engine& engine = *engines_[side];
    if (chosen.backend == BackendKind::cuda && engine.info().backend != BackendKind::cuda) {
      throw Error(ErrorKind::device, "no GPU would be compared; " + engine.info().note);
    }
    results_[side].forces.resize(positions.size());
    Results& results = results_[side];
    engine.compute(positions, box, {results.forces, &results.energies, &results.virial});
    chosen = engine.settings();
    pipelines_[side] = dynamic_cast<Pipeline*>(&EngineAccess::backend(engine));
    if (pipelines_[side] == nullptr) {
      reference_ = &engine;
      continue;
    }
    // Back to before that step, or its faults would be blamed on the next one's `load`.
    ListState(*cpu::open_processor({.threads = 1})->load(pipelines_[side]->shared_plan()))
        .restore(pipelines_[side]->executor());
  }
}

}  // namespace nbtwin::verify
