// The `prune` stage: a thread copies those entries of a cluster's outer list that are near.
#include <algorithm>
#include <bit>

#include "cpu/search/reach.hpp"
#include "cpu/simd/level.hpp"

namespace nbtwin::cpu::NBTWIN_SIMD_LEVEL {
namespace {

void prune_cluster(const Context& c, int cluster, float radius) {
  const ListHeader outer = c.w.outer[cluster];
  const Float4* xq = c.w.xq;
  const Entry* from = c.w.storage->outer + outer.entries_at();
  Entry* to = c.w.storage->inner + outer.entries_at();
  const Reach reach(xq + std::ptrdiff_t{cluster} * cluster_size, radius);
  int lj_end = 0;
  int end = 0;
  for (int k = 0; k < outer.end; k += width) {
    __builtin_prefetch(from + k + prefetch_entries);
    __builtin_prefetch(to + k + prefetch_entries, 1);
    const Ints entries = load_entries(from + k);
    // The padding is within reach of nothing.
    const unsigned chosen =
        reach(positions_of(entries, xq, c.shifts)) | lanes_below(outer.masked_end - k);
    store_chosen(to + end, entries, chosen);
    lj_end += std::popcount(chosen & lanes_below(outer.lj_end - k));
    end += std::popcount(chosen);
  }
  std::fill(to + end, to + round_up(end, chunk_size), c.w.padding_entry(c.shifts.images));
  c.w.inner[cluster] = {outer.first_chunk, outer.masked_end, lj_end, end};
}

}  // namespace

void prune(Context& c, const Geometry& geometry) {
  c.team.each([&](int share) {
    const Part& part = c.parts[share];
    for (int cluster = part.first_cluster; cluster < part.end_cluster; ++cluster) {
      prune_cluster(c, cluster, geometry.inner_radius);
      for (int place = 0; place < cluster_size; ++place) {
        drop_prune_anchor(c.w, geometry, cluster * cluster_size + place);
      }
    }
  });
}

}  // namespace nbtwin::cpu::NBTWIN_SIMD_LEVEL
