// The `prune` stage: a thread copies those entries of a cluster's outer list that are near.
#include <algorithm>
#include <bit>

#include "cpu/search/reach.hpp"
#include "cpu/simd/level.hpp"

namespace nbtwin::cpu::NBTWIN_SIMD_LEVEL {
namespace {

/// `far` is scratch memory.
void prune_cluster(const Context& c, const Geometry& geometry, int cluster,
                   std::vector<Entry>& far) {
  const ListHeader outer = c.w.outer[cluster];
  const Float4* xq = c.w.xq;
  const Entry* from = c.w.storage->outer + outer.entries_at();
  Entry* to = c.w.storage->inner + outer.entries_at();
  const Reach reach(c.w, cluster, geometry.inner_radius, geometry.shortfall);
  const int far_candidates = geometry.shortfall > 0 ? outer.lj_end : 0;
  if (std::ssize(far) < far_candidates + width)
    far.resize(2 * std::size_t{1} * (far_candidates + width));
  ListHeader inner{outer.first_chunk, outer.masked_end};
  for (int k = 0; k < outer.end; k += width) {
    __builtin_prefetch(from + k + prefetch_entries);
    __builtin_prefetch(to + k + prefetch_entries, 1);
    const Ints entries = load_entries(from + k);
    // The padding is within reach of nothing.
    const Within within = reach(positions_of(entries, xq, c.shifts));
    const unsigned chosen = within.of_charge | lanes_below(outer.masked_end - k);
    store_chosen(to + inner.end, entries, chosen);
    inner.lj_end += std::popcount(chosen & lanes_below(outer.lj_end - k));
    inner.end += std::popcount(chosen);
    if (k >= far_candidates) continue;
    const unsigned distant = within.of_vdw & ~chosen & lanes_below(outer.lj_end - k);
    store_chosen(far.data() + inner.far_count, entries, distant);
    inner.far_count += std::popcount(distant);
  }
  const Entry padding = c.w.padding_entry(c.shifts.images);
  std::fill(to + inner.end, to + inner.far_begin(), padding);
  std::reverse_copy(far.begin(), far.begin() + inner.far_count, to + inner.far_begin());
  std::fill(to + inner.far_end(), to + round_up(inner.far_end(), chunk_size), padding);
  c.w.inner[cluster] = inner;
}

}  // namespace

void prune(Context& c, const Geometry& geometry) {
  c.team.each([&](int share) {
    Part& part = c.parts[share];
    for (int cluster = part.first_cluster; cluster < part.end_cluster; ++cluster) {
      prune_cluster(c, geometry, cluster, part.search.runs[lj_run]);
      for (int place = 0; place < cluster_size; ++place) {
        drop_prune_anchor(c.w, geometry, cluster * cluster_size + place);
      }
    }
  });
}

}  // namespace nbtwin::cpu::NBTWIN_SIMD_LEVEL
