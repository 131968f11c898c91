#pragma once

#include <mpi.h>

#include <cstdint>
#include <functional>
#include <memory>
#include <span>

#include "nbtwin/engine.hpp"

// One system over the ranks of a communicator. Link libnbtwin_mpi.
namespace nbtwin::mpi {

/// Of one rank.
struct Statistics {
  EngineStatistics engine;  ///< Its searches are the steps that chose a new halo.
  std::int64_t atoms = 0;
  std::int64_t halo_atoms = 0;
  std::int64_t neighbours = 0;  ///< Ranks that this one exchanges atoms with.

  // What the last step sent to other ranks, apart from choosing a new halo.
  std::int64_t halo_bytes = 0;  ///< Positions and forces.
  std::int64_t grid_bytes = 0;  ///< Charge and potential, to and from the slabs of the FFT.
  std::int64_t fft_bytes = 0;   ///< The two transposes inside the FFT.
};

/// The constructor, the destructor, `set_atoms` and `compute` are collective. If one of them fails
/// on any rank, it throws the same `Error` on all, and the outputs hold no result.
///
/// Start MPI with `MPI_THREAD_FUNNELED` or more; under `MPI_THREAD_SINGLE` a rank has one thread.
/// Below `MPI_THREAD_SERIALIZED`, only the thread that started MPI may make the collective calls.
/// Another thread gets an `Error`, which the other ranks do not hear of.
class NBTWIN_API Engine {
 public:
  /// `coulomb`, `lj`, `list`, `exact` and the tuning must be the same on all ranks; the backend,
  /// device and threads may differ. By default the ranks of a node are dealt over its GPUs, and
  /// share its cores.
  Engine(MPI_Comm communicator, const Settings& settings);
  Engine(Engine&& other) noexcept;
  Engine& operator=(Engine&& other) noexcept;
  ~Engine();

  /// The atoms that this rank owns from now on, if any, in the order of its arrays. Call it before
  /// the first step, and whenever an atom changes its owner, place in the arrays, charge or type.
  ///
  /// An id is any number from 0 up that no other atom has. `system` has the charges and types of
  /// these atoms, and the same potentials on all ranks. Its exclusions and pairs are by id, and
  /// each names at least one of these atoms. Both owners may give an exclusion; only one gives a
  /// pair.
  void set_atoms(std::span<const std::int32_t> ids, const System& system);

  /// One step, which has ended when it returns. Positions and forces are of this rank's atoms,
  /// which may lie anywhere, and so are the other values for each atom; energies and the virial are
  /// of the whole system. The box and `Outputs::terms` must be the same on all ranks.
  void compute(Positions positions, const Box& box, const Outputs& outputs, Stream stream = {});

  /// Collective. If `work` throws on any rank, all throw the same `Error`, so that none waits for a
  /// rank that has given up. The second form needs no engine.
  void together(const std::function<void()>& work);
  static void together(MPI_Comm communicator, const std::function<void()>& work);

  [[nodiscard]] const EngineInfo& info() const;
  /// With the engine's choices filled in, which happens at the first step.
  [[nodiscard]] const Settings& settings() const;
  [[nodiscard]] Statistics statistics() const;

 private:
  class Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace nbtwin::mpi
