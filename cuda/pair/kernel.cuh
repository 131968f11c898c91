// The pair kernel: which warp takes what.
#pragma once

#include "cuda/pair/exclusions.cuh"
#include "cuda/pair/pairs.cuh"
#include "cuda/runtime/launch.cuh"

namespace nbtwin::cuda {

/// More sums for each atom need more registers.
template <class Accumulator>
inline constexpr int pair_blocks =
    (Accumulator::width > 3 ? 12 : pair_warps_per_multiprocessor) * warp_size / pair_threads;

/// Warps take ever smaller jobs, so that the device stays full to the end: whole clusters, halves
/// of clusters, and then the special pairs.
template <class Variant, class Accumulator, bool Exact, class Given>
__global__ __launch_bounds__(pair_threads, pair_blocks<Accumulator>) void pair_kernel(
    NBTWIN_ARGUMENTS Given given) {
  const auto& a = arguments_of(given);
  await_previous_kernel();
  // The shuffle shows the compiler that the warp stays together.
  const int warp = __shfl_sync(all_lanes, a.warp(), 0);
  // Right for most warps, and asked for before the count that says so has arrived.
  ListHeader list = a.w.inner[min(warp, a.w.slot_capacity / cluster_size - 1)];
  // In a void step, the slots may have the types of other parameters.
  const int sorted = a.w.state->cluster_count * (1 - a.w.state->step_is_void);
  const int clusters = a.with_clusters ? sorted : 0;
  const int split = min(a.split_clusters, clusters);
  const int special = warp - clusters - split;
  if (special < 0) {
    const bool second_half = warp >= clusters;
    const int cluster = second_half ? warp - split : warp;
    if (second_half) list = a.w.inner[cluster];
    const int end = list.far_count > 0 ? list.far_end() : list.end;
    const int middle = end / (2 * chunk_size) * chunk_size;
    const int first = second_half ? middle : 0;
    const int stop = !second_half && cluster >= clusters - split ? middle : end;
    using Loop = ClusterKernel<Variant, Accumulator, Exact, decltype(a)>;
    if constexpr (is_for_groups<Accumulator>) {
      for (unsigned left = full_mask; left != 0;) {
        int group = 0;
        const unsigned same = next_group(a.w, cluster, left, group);
        if (same != 0)
          Loop(a, cluster, list, first, stop).run(list, first, stop, full_mask & ~same, group);
      }
    } else {
      Loop(a, cluster, list, first, stop).run(list, first, stop);
    }
  } else if constexpr (Accumulator::width == 3) {
    if (special >= a.excluded_warps + a.scaled_warps) return;
    const bool scaled = special >= a.excluded_warps;
    special_pairs<Exact, Accumulator::has_totals>(a, scaled,
                                                  special - (scaled ? a.excluded_warps : 0));
  }
}

template <class Accumulator, bool Exact, class Given>
struct PickKernel {
  template <class Variant>
  PairKernel<Given> operator()() const {
    return {pair_kernel<Variant, Accumulator, Exact, Given>, Variant::VdwPart::set != any_set};
  }
};

template <class Accumulator, bool Exact, class Given>
constexpr BuiltFor use_of() {
  if (!has_forces<Accumulator>) return BuiltFor::everything;
  if (std::is_same_v<Given, PairBuilds::Alone>)
    return Accumulator::width == 3 && !Exact ? BuiltFor::speed : BuiltFor::common_uses;
  if (Exact) return BuiltFor::everything;
  return Accumulator::needs_energy ? BuiltFor::common_uses : BuiltFor::speed;
}

template <class Accumulator, bool Exact, class Given>
PairKernel<Given> pair_kernel_for(const PairParameters& pair) {
  return pick_pair_variant<use_of<Accumulator, Exact, Given>()>(
      pair.vdw, pair.screening.degree, PickKernel<Accumulator, Exact, Given>{});
}

}  // namespace nbtwin::cuda
