// What the kernels work on, and the functions that launch them.
#pragma once

#include <cstdint>
#include <memory>

#include "backend/operations.hpp"
#include "cuda/runtime/check.hpp"
#include "cuda/runtime/limits.hpp"
#include "cuda/runtime/schedule.hpp"
#include "plan/plan.hpp"

#include "cuda/runtime/launch.hpp"
#include "layout/stage.hpp"

namespace nbtwin::cuda {

/// What the launchers work on.
struct Context {
  std::shared_ptr<const Plan> plan;
  Workspace w;
  MeshView mesh;
  Scratch scratch;
  Schedule schedule;
};

[[nodiscard]] inline SystemRow row_of(const Context& c, const Request& request,
                                      const StepData& data) {
  return {{c.w, request, data, c.plan->pairs, c.plan->tally_rounding},
          c.scratch,
          c.mesh,
          c.plan->list_policy};
}

/// Of the wide sums and the groups' tallies.
inline constexpr int sum_copies = 16;

/// One operation of a step, and where it goes.
struct Launch {
  const Context& c;
  const SystemRow& row;
  Stages stages;
  cudaStream_t stream;
  bool overlapped;  ///< It may start before the kernel that it follows has ended.
  /// If it is given, the launches go there, and must serve any box and any lambdas.
  std::vector<RecordedLaunch>* record;

  [[nodiscard]] int channels() const {
    return record != nullptr ? c.mesh.channels : row.c.step.channels.count;
  }
  /// Most steps have one channel, of the charges in `xq`. The mesh's kernels are short, and looking
  /// that up would be a noticeable share of their time, so they are also built for it alone.
  [[nodiscard]] bool has_charges_alone() const {
    return channels() == 1 && c.plan->has_charge_mesh() && c.w.topology.perturbed_count == 0;
  }
  [[nodiscard]] bool has_direct_mesh() const { return c.schedule.direct_mesh && record == nullptr; }
};

/// What all the systems in one launch of the search have in common.
struct SearchCommon {
  Stages stages;
  int joins;  ///< See search.cu. A bool would leave padding, and launches are merged by their
              ///< bytes.
};
struct SearchJobs {
  JobTable table;
  SearchCommon common;
};

void launch_search(const Launch& l);
void launch_pairs(const Launch& l, Accumulation accumulation);
/// With `early`, which needs `Schedule::direct_mesh`, from the caller's positions: it need not
/// await the search.
void launch_spread(const Launch& l, bool early);
/// Those of `fft`, `solve` and `ifft` that are among the stages, with the shared FFT.
void launch_convolution(const Launch& l, int stress);
/// Whether the next function can take the place of that one.
[[nodiscard]] bool has_narrow_band(const Launch& l);
void launch_band_convolution(const Launch& l, int stress);
void launch_solve(const Launch& l, int stress);
/// The charge grid as floats in `mesh.potential`, for a library's FFT.
void launch_charges_to_float(const Launch& l);
void launch_gather(const Launch& l, const Gather& gather, bool with_reduce);
void launch_reduce(const Launch& l);
void launch_task(const Launch& l, const RunTask& run);
/// Remakes the patches from `column_start`.
void launch_patches(const Context& c, cudaStream_t stream);

/// Blocks of the search kernel that one multiprocessor holds. Throws if the device cannot run it.
[[nodiscard]] int resident_search_blocks(bool for_batch = false);
/// With two blocks, that leaves a thread the 80 registers that hold a cluster.
inline constexpr int search_threads = 384;

/// Whether the kernels that this device runs were built for sm_90 or later. They then wait for each
/// other's end themselves, and add a force with one atomic.
[[nodiscard]] bool has_sm_90_code();

/// Lists get more storage before they need it, since the host hears of it only some steps later.
NBTWIN_INLINE bool storage_runs_short(std::uint64_t chunks, std::uint64_t capacity) {
  return chunks > capacity - capacity / 12;
}

/// Lets the FFT kernels use the shared memory that the schedule gives them.
void prepare_convolution(const Context& c, bool for_table = false);

}  // namespace nbtwin::cuda
