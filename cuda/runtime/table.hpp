// The table of systems in device memory, and the jobs through which one launch serves many of them.
//
// A single system's kernels get all they need as their arguments, which is quickest. A batch runs
// the same code, built a second time: each block looks up its job, and that its system's row.
#pragma once

#include <cstddef>
#include <cstdint>

#include "backend/tasks/task.hpp"
#include "layout/resolution.hpp"
#include "layout/step_setup.hpp"
#include "layout/system_place.hpp"

namespace nbtwin::cuda {

/// Up to two groups of one column: what a block spreads to, and gathers from, one piece of grid.
struct alignas(8) Patch {
  std::int32_t first_slot, slots;
};
inline constexpr int patch_size = 2 * group_size;

struct alignas(8) CellPlace {
  std::int32_t cell, arrival;
};

/// Arrays that only the GPU's way of working needs.
struct Scratch {
  CellPlace* atom_place;
  std::uint64_t* keys;  ///< For each slot, in cells but not yet in order.
  std::int32_t* order;  ///< For each slot, the atoms in order along their columns.
  std::int32_t* column_atoms;
  std::int32_t* group_start;
  unsigned long long* cell_mates;
  Coarseness* coarseness;
  ListLimits* limits;  ///< Of the outer and the inner list, from `load`.
  Patch* patches;
  std::int32_t* patch_count;
  /// In host memory. Set when there is a fault, or list storage runs short.
  std::int32_t* attention;
};

/// All that a kernel may know of one system.
struct SystemRow {
  TaskContext c;
  Scratch scratch;
  MeshView mesh;
  ListPolicy policy;

  // For working out `c.step` on the device.
  StepConstants constants;
  SystemPlace place;
  std::uint64_t stamp;  ///< Of the buffers and the state that it was last worked out for.
  Box box;              ///< From device memory, at that time.
};

/// One system's part in a launch.
struct alignas(16) Job {
  std::int32_t system;
  std::int32_t first_block, blocks;
  std::uint32_t barrier;  ///< For the search, whose blocks wait for each other.
  std::byte own[48];      ///< The `Own` part of the kernel's arguments.
};

/// The first argument of every kernel that works from the table.
struct JobTable {
  const SystemRow* rows;
  Job* jobs;                         ///< One more ends them, which starts at no block.
  const std::int32_t* job_of_block;  ///< Null if each has `blocks_each`.
  std::int32_t blocks_each;
  /// Without `job_of_block`, so many jobs at a time take turns, block by block. A system's last
  /// blocks have little or no work, and fill the launch's tail in this way.
  std::int32_t turn, count;
};

}  // namespace nbtwin::cuda
