// Picks the pair kernel for a step, and counts its warps.
#include "cuda/pair/arguments.cuh"

namespace nbtwin::cuda {
namespace {

template <class Given>
struct PickAccumulator {
  const Plan& plan;
  template <class Accumulator>
  PairKernel<Given> operator()() const {
    return (plan.settings.exact ? pair_kernel_for<Accumulator, true, Given>
                                : pair_kernel_for<Accumulator, false, Given>)(plan.pairs.pair);
  }
};

}  // namespace

void launch_pairs(const Launch& l, Accumulation accumulation) {
  const Context& c = l.c;
  const Plan& plan = *c.plan;
  const auto index = static_cast<int>(accumulation);
  const auto alone = Accumulators::pick(index, PickAccumulator<PairBuilds::Alone>{plan});
  const auto together = Accumulators::pick(index, PickAccumulator<PairBuilds::Together>{plan});
  const bool can_stage = l.record != nullptr ? together.can_stage : alone.can_stage;
  const int types = c.w.topology.type_count;
  const int staged = types * planes_of(plan.pairs.pair.vdw.set);
  const auto warps_for = [&](const PairCounts& pairs) {
    return l.stages.has(Stage::exclusions) ? divide_up(pairs.plain, +special_pairs_per_warp) : 0;
  };
  const PairWork work{l.stages.has(Stage::pairs),
                      can_stage && types <= most_staged_types && staged <= 2 * most_staged_types,
                      lesser(c.schedule.split_clusters, c.w.slot_capacity / cluster_size),
                      warps_for(c.w.topology.excluded_count), warps_for(c.w.topology.scaled_count)};
  const int warps =
      (work.with_clusters ? c.w.slot_capacity / cluster_size + work.split_clusters : 0) +
      work.excluded_warps + work.scaled_warps;
  const int staged_bytes =
      pair_threads / chunk_size * staged * static_cast<int>(sizeof(StagedCoefficients));
  launch(l, PairBuilds{alone.function, together.function}, "to launch the pair kernel",
         {.blocks = divide_up(warps * chunk_size, +pair_threads),
          .threads = pair_threads,
          .shared_bytes = work.stages_coefficients ? staged_bytes : 0,
          .overlapped = l.overlapped},
         work, plan.pairs.pair);
}

}  // namespace nbtwin::cuda
