#include "engine/comparison.hpp"

#include "cpu/processor.hpp"
#include "engine/access.hpp"
#include "verify/list_state.hpp"

namespace nbtwin::verify {

EngineComparison::EngineComparison(const System& system, const Settings& settings,
                                   const std::array<Target, 2>& targets,
                                   const std::vector<Vec3>& positions, const Box& box,
                                   std::size_t replicas) {
  systems_.resize(replicas);
  // The backend that can make choices goes first.
  const std::size_t chooser = targets[0].backend == BackendKind::reference ? 1 : 0;
  if (targets[chooser].backend == BackendKind::reference) {
    throw Error(ErrorKind::input, "only one of the two backends can be the reference");
  }
  Settings chosen = settings;
  for (const std::size_t side : {chooser, 1 - chooser}) {
    chosen.backend = targets[side].backend;
    chosen.simd = targets[side].simd;
    engines_[side] = std::make_unique<Engine>(replicas > 1 ? Engine(Batch(system, replicas, chosen))
                                                           : Engine(system, chosen));
    Engine& engine = *engines_[side];
    if (chosen.backend == BackendKind::cuda && engine.info().backend != BackendKind::cuda) {
      throw Error(ErrorKind::device, "no GPU would be compared; " + engine.info().note);
    }
    std::vector<Vec3> forces(positions.size());
    std::vector<Energies> energies(replicas);
    std::vector<Virial> virials(replicas);
    engine.compute(positions, box, {forces, energies.data(), virials.data()});
    chosen = engine.settings();
    if (chosen.backend == BackendKind::reference) {
      reference_ = &engine;
      continue;
    }
    if (replicas > 1) together_[side] = &EngineAccess::together(engine);
    for (std::size_t k = 0; k < replicas; ++k) {
      auto& pipeline = dynamic_cast<Pipeline&>(EngineAccess::backend(engine, k));
      systems_[k].pipelines[side] = &pipeline;
      // Back to before that step, or its faults would be blamed on the next one's `load`.
      ListState(*cpu::open_processor({.threads = 1})->load(pipeline.shared_plan()))
          .restore(pipeline.executor());
    }
  }
}

}  // namespace nbtwin::verify
