#include "cpu/pair/parts.hpp"

#include <algorithm>
#include <cstring>
#include <utility>

#include "cpu/runtime/sums.hpp"

namespace nbtwin::cpu {
namespace {

void deal_clusters(Context& c) {
  const auto cost = [&](int cluster) {
    const ListHeader& list = c.w.outer[cluster];
    return std::int64_t{list.end > 0 ? 80 : 1} + list.end + list.lj_end / 4;
  };
  const int clusters = c.w.state->cluster_count;
  std::int64_t total = 0;
  for (int cluster = 0; cluster < clusters; ++cluster) total += cost(cluster);
  std::int64_t dealt = 0;
  int next = 0;
  for (int share = 0; share < c.team.size(); ++share) {
    c.parts[share].first_cluster = next;
    while (dealt * c.team.size() < total * (share + 1)) dealt += cost(next++);
    c.parts[share].end_cluster = next;
  }
}

void deal_special_pairs(const Workspace& w, const Topology& topology, Part& part) {
  const TopologyView& t = w.topology;
  const int first = part.first_cluster * cluster_size;
  const int end = part.end_cluster * cluster_size;
  const auto add = [&](SlotPairs& pairs, int i, int j) {
    pairs.i.push_back(Images().entry(i, 0));
    pairs.j.push_back(Images().entry(j, 0));
    part.touched_blocks[j / block_slots] = 1;
  };
  for (SlotPairs* pairs : {&part.excluded, &part.scaled}) {
    pairs->i.clear();
    pairs->j.clear();
    pairs->term.clear();
  }
  for (int slot = first; slot < end; ++slot) {
    const std::int32_t atom = w.anchor[slot].atom;
    if (atom == no_atom) continue;
    for (int k = t.partner_start[atom]; k < t.partner_start[atom + 1]; ++k) {
      const std::int32_t other = t.partner[k];
      if (other > atom && topology.is_plain_exclusion(atom, other))
        add(part.excluded, slot, w.slot_of[other]);
    }
  }
  // In the order of the slots, which the cache likes.
  std::vector<std::pair<int, int>>& own = part.search.scaled;
  own.clear();
  for (int k = 0; k < t.scaled_count.plain; ++k) {
    const int slot = w.slot_of[t.scaled[k].i];
    if (slot >= first && slot < end) own.emplace_back(slot, k);
  }
  std::ranges::sort(own);
  for (const auto& [slot, k] : own) {
    add(part.scaled, slot, w.slot_of[t.scaled[k].j]);
    part.scaled.term.push_back(t.scaled_term[k]);
  }
  for (SlotPairs* pairs : {&part.excluded, &part.scaled}) {
    while (pairs->i.size() % widest_batch != 0) add(*pairs, w.slot_capacity, w.slot_capacity);
  }
  part.scaled.term.resize(part.scaled.i.size());
}

void clear_blocks(Part& part, const Request& request, std::ptrdiff_t first, std::ptrdiff_t end) {
  const auto clear = [&](auto* sums) {
    std::memset(sums + first * block_slots, 0, sizeof(*sums) * block_slots * (end - first));
  };
  for (int plane = 0; plane < plane_count; ++plane) {
    if (request.uses(plane))
      part.fast[plane] != nullptr ? clear(part.fast[plane]) : clear(part.exact[plane]);
  }
}

}  // namespace

void divide_work(Context& c) {
  deal_clusters(c);
  c.team.each([&](int share) {
    Part& part = c.parts[share];
    std::ranges::fill(part.touched_blocks, 0);
    std::uint8_t* touched = part.touched_blocks.data();
    const bool adds_in_place = c.adds_in_place();
    const Images images = c.shifts.images;
    for (int cluster = part.first_cluster; cluster < part.end_cluster && !adds_in_place;
         ++cluster) {
      const ListHeader list = c.w.outer[cluster];
      const Entry* entries = c.w.storage->outer + list.entries_at();
      touched[cluster * cluster_size / block_slots] = 1;
      for (int k = 0; k < list.end; ++k) touched[images.slot_of(entries[k]) / block_slots] = 1;
    }
    deal_special_pairs(c.w, *c.plan->topology, part);
    if (adds_in_place) std::ranges::fill(part.touched_blocks, 0);
  });
}

void open_sums(const Context& c, Part& part, const Request& request) {
  if (std::exchange(part.holds_sums, true)) return;
  const int blocks = divide_up(c.slot_count(), block_slots);
  for (int first = 0; first < blocks; ++first) {
    int end = first;
    while (end < blocks && part.touched_blocks[end] != 0) ++end;
    if (end > first) clear_blocks(part, request, first, end);
    first = end;
  }
}

void touch_block(Part& part, const Request& request, int block) {
  clear_blocks(part, request, block, block + 1);
  part.touched_blocks[block] = 1;
}

void collect_sums(const Context& c, const Request& request, int block) {
  const int first = block * block_slots;
  const SlotSums all = c.w.sums;
  for (const Part& part : c.parts) {
    if (!part.holds_sums || part.touched_blocks[block] == 0) continue;
    for (int plane = 0; plane < plane_count; ++plane) {
      if (!request.uses(plane)) continue;
      if (all.is_exact()) {
        const ExactSums* from = part.exact[plane];
        for (int slot = first; slot < first + block_slots; ++slot) {
          NBTWIN_UNROLL
          for (int k = 0; k < SlotSums::plane_width; ++k)
            all.word(plane, k, slot) += from[slot].sum[k];
        }
      } else {
        auto* to = reinterpret_cast<Quad*>(all.fast[plane] + first);
        const auto* from = reinterpret_cast<const Quad*>(part.fast[plane] + first);
#pragma GCC unroll 4
        for (int k = 0; k < block_slots; ++k) to[k] += from[k];
      }
    }
  }
}

void collect_notes(Context& c) {
  Faults& all = *c.w.faults;
  for (Part& part : c.parts) {
    for (int k = 0; k < tally_count; ++k) c.w.tally[k] += std::exchange(part.tally[k], 0);
    const Faults own = std::exchange(part.faults, {});
    all.first_bad_force = std::min(all.first_bad_force, own.first_bad_force);
    all.last_bad_force = std::max(all.last_bad_force, own.last_bad_force);
    all.grid_overflow = std::max(all.grid_overflow, own.grid_overflow);
  }
}

}  // namespace nbtwin::cpu
