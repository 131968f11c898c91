// What the kernels work on, and the functions that launch them.
#pragma once

#include <cstdint>
#include <memory>

#include "backend/operations.hpp"
#include "cuda/runtime/check.hpp"
#include "cuda/runtime/limits.hpp"
#include "cuda/runtime/schedule.hpp"
#include "plan/plan.hpp"

#include "layout/resolution.hpp"
#include "layout/stage.hpp"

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
  Patch* patches;
  std::int32_t* patch_count;
  /// In host memory. Set when there is a fault, or list storage runs short.
  std::int32_t* attention;
};

/// What the launchers work on.
struct Context {
  std::shared_ptr<const Plan> plan;
  Workspace w;
  MeshView mesh;
  Scratch scratch;
  Schedule schedule;
};

/// Of the wide sums and the groups' tallies.
inline constexpr int sum_copies = 16;

/// One operation of a step, and where it goes.
struct Launch {
  const Context& c;
  const Request& request;
  const StepData& data;
  Stages stages;
  cudaStream_t stream;
  bool overlapped;  ///< It may start before the kernel that it follows has ended.
};

/// Most steps have one channel, of the charges in `xq`. The mesh's kernels are short, and looking
/// that up would be a noticeable share of their time, so they are also built for it alone.
inline bool has_charges_alone(const MeshChannels& channels) {
  return channels.count == 1 && channels.at[0].sources == nullptr;
}

void launch_search(const Launch& l);
void launch_pairs(const Launch& l, Accumulation accumulation);
/// With `early`, which needs `Schedule::direct_mesh`, from the caller's positions: it need not
/// await the search.
void launch_spread(const Launch& l, bool early);
/// Those of `fft`, `solve` and `ifft` that are among the stages, with the shared FFT.
void launch_convolution(const Launch& l, int stress);
void launch_solve(const Launch& l, int stress);
/// The charge grid as floats in `mesh.potential`, for a library's FFT.
void launch_charges_to_float(const Launch& l);
void launch_gather(const Launch& l, const Gather& gather, bool with_reduce);
void launch_reduce(const Launch& l);
void launch_task(const Launch& l, const RunTask& run);
/// Remakes the patches from `column_start`.
void launch_patches(const Context& c, cudaStream_t stream);

/// Blocks of the search kernel that one multiprocessor holds. Throws if the device cannot run it.
[[nodiscard]] int resident_search_blocks();
inline constexpr int search_threads = 512;

/// Whether the kernels that this device runs were built to wait for each other's end themselves.
[[nodiscard]] bool kernels_can_overlap();

/// Lists get more storage before they need it, since the host hears of it only some steps later.
NBTWIN_INLINE bool storage_runs_short(std::uint64_t chunks, std::uint64_t capacity) {
  return chunks > capacity - capacity / 12;
}

/// Lets the FFT kernels use the shared memory that the schedule gives them.
void prepare_convolution(const Context& c);

}  // namespace nbtwin::cuda
