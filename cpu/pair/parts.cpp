#include "cpu/pair/parts.hpp"

#include <algorithm>
#include <cstring>
#include <utility>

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
    pairs.i.push_back(make_entry(i, central_image_index));
    pairs.j.push_back(make_entry(j, central_image_index));
    part.touched_blocks[j / block_slots] = 1;
  };
  for (SlotPairs* pairs : {&part.excluded, &part.scaled}) {
    pairs->i.clear();
    pairs->j.clear();
    pairs->term.clear();
  }
  for (int slot = first; slot < end; ++slot) {
    const std::int32_t atom = w.anchor[slot].atom;
    if (atom == no_atom || !topology.may_be_charged(atom)) continue;
    for (int k = t.partner_start[atom]; k < t.partner_start[atom + 1]; ++k) {
      const std::int32_t other = t.partner[k];
      if (other > atom && topology.may_be_charged(other))
        add(part.excluded, slot, w.slot_of[other]);
    }
  }
  // In the order of the slots, which the cache likes.
  std::vector<std::pair<int, int>>& own = part.search.scaled;
  own.clear();
  for (int k = 0; k < t.scaled_count; ++k) {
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

}  // namespace

void divide_work(Context& c) {
  deal_clusters(c);
  c.team.each([&](int share) {
    Part& part = c.parts[share];
    std::ranges::fill(part.touched_blocks, 0);
    std::uint8_t* touched = part.touched_blocks.data();
    const bool adds_in_place = part.force != nullptr && part.force == c.w.force;
    for (int cluster = part.first_cluster; cluster < part.end_cluster && !adds_in_place;
         ++cluster) {
      const ListHeader list = c.w.outer[cluster];
      const Entry* entries = c.w.storage->outer + list.entries_at();
      touched[cluster * cluster_size / block_slots] = 1;
      for (int k = 0; k < list.end; ++k) touched[slot_of_entry(entries[k]) / block_slots] = 1;
    }
    deal_special_pairs(c.w, *c.plan->topology, part);
    if (adds_in_place) std::ranges::fill(part.touched_blocks, 0);
  });
}

void clear_forces(const Context& c, Part& part) {
  const int blocks = divide_up(c.slot_count(), block_slots);
  const auto clear = [&](auto* sums) {
    for (int first = 0; first < blocks; ++first) {
      int end = first;
      while (end < blocks && part.touched_blocks[end] != 0) ++end;
      if (end == first) continue;
      std::memset(sums + std::ptrdiff_t{first} * block_slots, 0,
                  sizeof(*sums) * block_slots * (end - first));
      first = end;
    }
  };
  part.force != nullptr ? clear(part.force) : clear(part.exact_force);
}

void collect_forces(const Context& c, int block) {
  const int first = block * block_slots;
  const std::ptrdiff_t pitch = c.w.slot_capacity;
  for (const Part& part : c.parts) {
    if (part.touched_blocks[block] == 0) continue;
    if (part.force != nullptr) {
      Float4* to = c.w.force + first;
      const auto* from = reinterpret_cast<const Quad*>(part.force + first);
#pragma GCC unroll 4
      for (int k = 0; k < block_slots; ++k) add_force(to[k], from[k]);
    } else {
      std::int64_t* to = c.w.exact_force + first;
      const ExactForce* from = part.exact_force + first;
      for (int k = 0; k < block_slots; ++k) {
        NBTWIN_UNROLL
        for (int axis = 0; axis < exact_force_arrays; ++axis)
          to[axis * pitch + k] += from[k].sum[axis];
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
