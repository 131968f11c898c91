// Picks the pair kernel for a step, and counts its warps.
#include "cuda/pair/arguments.hpp"
#include "cuda/runtime/launch.cuh"

namespace nbtwin::cuda {
namespace {

struct PickAccumulator {
  const Plan& plan;

  template <class Accumulator>
  PairKernel operator()() const {
    return (plan.settings.exact ? pair_kernel_for<Accumulator, true>
                                : pair_kernel_for<Accumulator, false>)(plan.pairs.pair);
  }
};

}  // namespace

void launch_pairs(const Launch& l, Accumulation accumulation) {
  const Context& c = l.c;
  const Plan& plan = *c.plan;
  const PairKernel kernel =
      Accumulators::pick(static_cast<int>(accumulation), PickAccumulator{plan});
  const int types = c.w.topology.type_count;
  const int staged = types * planes_of(plan.pairs.pair.vdw.set);
  const auto warps_for = [&](const PairCounts& pairs) {
    return l.stages.has(Stage::exclusions) ? divide_up(pairs.plain, +special_pairs_per_warp) : 0;
  };
  const PairArguments a{
      c.w,
      plan.pairs.pair,
      plan.pairs.exclusion,
      l.data.geometry.lattice,
      plan.tally_rounding,
      l.stages.has(Stage::pairs),
      kernel.can_stage && types <= most_staged_types && staged <= 2 * most_staged_types,
      lesser(c.schedule.split_clusters, c.w.slot_capacity / cluster_size),
      warps_for(c.w.topology.excluded_count),
      warps_for(c.w.topology.scaled_count)};
  const int warps = (a.with_clusters ? c.w.slot_capacity / cluster_size + a.split_clusters : 0) +
                    a.excluded_warps + a.scaled_warps;
  const int staged_bytes =
      pair_threads / chunk_size * staged * static_cast<int>(sizeof(StagedCoefficients));
  launch(kernel.function, "to launch the pair kernel",
         {.blocks = divide_up(warps * chunk_size, +pair_threads),
          .threads = pair_threads,
          .shared_bytes = a.stages_coefficients ? staged_bytes : 0,
          .overlapped = l.overlapped},
         l.stream, a);
}

}  // namespace nbtwin::cuda
