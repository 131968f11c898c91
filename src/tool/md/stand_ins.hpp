// How nbtwin-mpi puts its own engine and mover under the tool's commands.
#pragma once

#include <memory>

#include "gromacs/atom_numbers.hpp"
#include "nbtwin/engine.hpp"
#include "nbtwin/gromacs.hpp"

namespace nbtwin::dynamics {

struct Bodies;
class Mover;

/// nbtwin-mpi runs the tool's own commands on rank 0, with an engine and a mover that stand for
/// those of all ranks.
struct StandIns {
  void (*adapt)(gromacs::Input& input) = nullptr;  ///< As soon as it is read.
  Engine (*engine)(const gromacs::Input& input, const Settings& settings) = nullptr;
  std::unique_ptr<Mover> (*mover)(Bodies&& bodies) = nullptr;
};
inline StandIns stand_ins;

[[nodiscard]] inline Engine engine_for(const gromacs::Input& input, const Settings& settings,
                                       std::size_t replicas = 1) {
  if (stand_ins.engine && replicas > 1)
    throw Error(ErrorKind::input, "a batch runs in one process; use nbtwin, not nbtwin-mpi");
  return gromacs::call_engine([&]() -> Engine {
    if (replicas > 1) return Batch(input.system, replicas, settings);
    return stand_ins.engine ? stand_ins.engine(input, settings) : Engine(input.system, settings);
  });
}

}  // namespace nbtwin::dynamics
