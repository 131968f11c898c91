#pragma once

#include <cstdint>
#include <memory>

#include "cuda/runtime/check.hpp"
#include "cuda/runtime/limits.hpp"
#include "cuda/runtime/schedule.hpp"
#include "engine/backend.hpp"
#include "engine/plan.hpp"
#include "extras/workshop.hpp"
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

/// One call's arguments, with every buffer in device memory.
struct Job {
  Positions positions;
  Forces forces;
  Energies* energies;
  Virial* virial;
  Frame frame;
  bool add_forces, with_pairs, with_mesh;

  [[nodiscard]] bool wants_totals() const { return energies != nullptr || virial != nullptr; }
  bool operator==(const Job&) const = default;
};

/// Whether spread and gather skip the tiles in shared memory. Steps with totals keep the tiles, so
/// that the small cases of `nbtwin check` run both kinds of kernel.
inline bool is_direct(const Context& c, const Job& job) {
  return c.schedule.direct_mesh && !job.wants_totals();
}

// Each launches those of `stages` that are its own.

/// `load`, `sort`, `list` and `prune`.
void launch_search(const Context& c, const Job& job, Stages stages, cudaStream_t stream);
/// `pairs` and `exclusions`.
void launch_pairs(const Context& c, const Job& job, Stages stages, cudaStream_t stream);
/// With `early`, which needs `is_direct`, from the caller's positions: it need not await the
/// search.
void launch_spread(const Context& c, const Job& job, bool early, cudaStream_t stream);
/// `fft`, `solve` and `ifft`, with the shared FFT.
void launch_convolution(const Context& c, const Job& job, Stages stages, cudaStream_t stream);
void launch_solve(const Context& c, const Job& job, cudaStream_t stream);
/// The charge grid as floats in `mesh.potential`, for a library's FFT.
void launch_charges_to_float(const Context& c, cudaStream_t stream);
/// `gather` and `reduce`.
void launch_gather(const Context& c, const Job& job, Stages stages, cudaStream_t stream);
void launch_reduce(const Context& c, const Job& job, cudaStream_t stream);
void launch_job(const extras::AnyJob& any, int items, cudaStream_t stream);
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
