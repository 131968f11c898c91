// Where the tool's commands compute.
#pragma once

#include <memory>

#include "nbtwin/engine.hpp"
#include "nbtwin/gromacs.hpp"

namespace nbtwin::dynamics {

struct Bodies;
class Mover;

/// What a report says of one MPI rank; see `mpi::Statistics`.
struct RankSummary {
  BackendKind backend{};
  std::string device;
  std::int64_t atoms = 0, halo_atoms = 0, neighbours = 0;
  std::int64_t halo_bytes = 0, grid_bytes = 0, fft_bytes = 0, peak_memory_bytes = 0;
};

/// This process. nbtwin-mpi derives the venues of its ranks from it.
class Venue {
 public:
  Venue() = default;
  Venue(const Venue&) = delete;
  Venue& operator=(const Venue&) = delete;
  virtual ~Venue() = default;

  /// As soon as the input is read.
  virtual void adapt(gromacs::Input& /*input*/) const {}
  [[nodiscard]] virtual Engine make_engine(const gromacs::Input& input, const Settings& settings,
                                           std::size_t replicas) const;
  [[nodiscard]] virtual std::unique_ptr<Mover> make_mover(Bodies&& bodies, Memory memory,
                                                          int cuda_device, int threads) const;
  /// For the engine that it made last. Empty without MPI.
  [[nodiscard]] virtual std::vector<RankSummary> ranks(const Engine& /*engine*/) const {
    return {};
  }
};

inline const Venue this_process;

}  // namespace nbtwin::dynamics
