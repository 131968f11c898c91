#pragma once

#include <nvtx3/nvToolsExt.h>

#include <string>

#include "cuda/runtime/context.hpp"

// What profilers and error messages call the work of a step.
namespace nbtwin::cuda {

/// An NVTX range. It costs next to nothing unless a profiler is attached.
class Range {
 public:
  explicit Range(const char* text) { nvtxRangePushA(text); }
  /// "pairs", or "load..prune" for stages that share their kernels.
  explicit Range(Stages stages) {
    std::string text(name(stages.first));
    if (stages.last != stages.first) text.append("..").append(name(stages.last));
    nvtxRangePushA(text.c_str());
  }
  ~Range() { nvtxRangePop(); }
  Range(const Range&) = delete;
  Range& operator=(const Range&) = delete;
};

/// The kernels of a stage that runs alone.
inline std::string_view kernel_names(const Context& c, Stage stage) {
  if (stage == Stage::load) return "load_kernel";
  if (stage <= Stage::prune) return "search_kernel";
  switch (stage) {
    case Stage::pairs:
      return "pair_kernel";
    case Stage::exclusions:
      return "pair_kernel or task_kernel";
    case Stage::perturbed:
    case Stage::moments:
      return "task_kernel";
    case Stage::spread:
      return c.schedule.direct_mesh ? "direct_spread_kernel" : "spread_kernel";
    case Stage::solve:
      return "solve_kernel";
    case Stage::gather:
      return c.schedule.direct_mesh ? "gather_kernel or direct_gather_kernel" : "gather_kernel";
    case Stage::corrections:
      return "task_kernel, or one of the mesh";
    case Stage::reduce:
      return "reduce_kernel";
    default:
      return c.mesh.has_shared_fft() ? "row_kernel, column_kernel" : "cuFFT";
  }
}

}  // namespace nbtwin::cuda
