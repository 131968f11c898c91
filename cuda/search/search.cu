// The search kernel: `load`, and then `sort`, `list` and `prune` as far as the motion asks for
// them.
#include "cuda/runtime/launch.cuh"
#include "cuda/search/list.cuh"
#include "cuda/search/load.cuh"
#include "cuda/search/prune.cuh"
#include "cuda/search/sort.cuh"
#include "cuda/search/unlisted.cuh"

namespace nbtwin::cuda {
namespace {

/// Every block works the decision out for itself, from the same sums; a lane judges each list.
__device__ __forceinline__ Renewal decide(const SearchArguments& a) {
  __shared__ Renewal decision;
  if (warp_in_block() == 0) {
    State& state = *a.w.state;
    const bool is_void = state.bad_position != nobody;
    const unsigned good =
        __ballot_sync(all_lanes, list_is_good(state, a.policy, a.geometry, lane() == 0));
    if (lane() == 0) decision = renewal_for(is_void, (good & 1U) != 0, (good & 2U) != 0);
    if (thread_in_grid() == 0) {
      state.renewal = decision;
      state.step_is_void = is_void ? 1 : 0;
    }
  }
  __syncthreads();
  return decision;
}

/// One cooperative kernel, so that the device itself decides what a step must renew. On most steps
/// it ends after `load`.
__global__ __launch_bounds__(search_threads,
                             2) void search_kernel(NBTWIN_ARGUMENTS SearchArguments a) {
  if (a.stages.has(Stage::load)) load(a);
  const Renewal renewal = a.stages.has(Stage::load) ? decide(a) : a.w.state->renewal;
  if (renewal == Renewal::none) return;
  if (renewal == Renewal::search) {
    if (a.stages.has(Stage::sort)) sort(a);
    if (a.stages.has(Stage::list)) {
      list(a);
      sync_grid();
    }
  }
  if (a.stages.has(Stage::prune)) {
    prune(a);
    evaluate_unlisted(a);
  }
}

struct PatchArguments {
  Workspace w;
  Scratch scratch;
};

__global__ void patch_kernel(NBTWIN_ARGUMENTS PatchArguments a) {
  if (threadIdx.x == 0) *a.scratch.patch_count = 0;
  __syncthreads();
  make_patches(a.w, a.scratch, a.w.state->grid.columns());
}

}  // namespace

int resident_search_blocks() {
  int blocks = 0;
  check(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, search_kernel, search_threads, 0),
        "to load the kernels");
  return blocks;
}

bool kernels_can_overlap() {
  cudaFuncAttributes built{};
  check(cudaFuncGetAttributes(&built, search_kernel), "to load the kernels");
  return built.ptxVersion >= 90;
}

void launch_search(const Launch& l) {
  const Context& c = l.c;
  const Plan& plan = *c.plan;
  launch(search_kernel, "to launch the search kernel",
         {.blocks = c.schedule.search_blocks, .threads = search_threads, .cooperative = true},
         l.stream,
         {c.w, c.scratch, l.data.geometry, l.data.positions, plan.list_policy, l.stages,
          plan.pairs.pair, plan.tally_rounding, l.request});
}

void launch_patches(const Context& c, cudaStream_t stream) {
  launch(patch_kernel, "to launch the patch kernel", {1, search_threads}, stream, {c.w, c.scratch});
}

}  // namespace nbtwin::cuda
