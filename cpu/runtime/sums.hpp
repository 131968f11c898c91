// What one thread adds to: its own sums for each slot, and its own copies of the totals.
#pragma once

#include <atomic>

#include "cpu/runtime/context.hpp"

namespace nbtwin::cpu {

/// Adds four numbers to the words that `word(k)` names, or marks those that are out of range.
template <class Word>
NBTWIN_INLINE void add_exactly(const Word& word, std::uint32_t& beyond, int plane, Quad values) {
  NBTWIN_UNROLL
  for (int k = 0; k < SlotSums::plane_width; ++k) {
    if (fabsf(values[k]) < largest_exact_force && !nears_wrapping(word(k))) {
      word(k) += to_fixed(values[k]);
    } else {
      std::atomic_ref(beyond).fetch_or(SlotSums::bit(plane, k), std::memory_order_relaxed);
    }
  }
}

template <bool Exact>
struct PartPlane {
  NBTWIN_INLINE PartPlane(const Context& /*c*/, const Part& part, int plane)
      : sums(part.fast[plane]) {}
  NBTWIN_INLINE void add(std::ptrdiff_t slot, Quad values) const {
    *reinterpret_cast<Quad*>(sums + slot) += values;
  }

  Float4* sums;
};

template <>
struct PartPlane<true> {
  NBTWIN_INLINE PartPlane(const Context& c, const Part& part, int given)
      : sums(part.exact[given]), beyond(c.w.sums.beyond), plane(given) {}
  NBTWIN_INLINE void add(std::ptrdiff_t slot, Quad values) const {
    add_exactly([&](int k) -> std::int64_t& { return sums[slot].sum[k]; }, beyond[slot], plane,
                values);
  }

  ExactSums* sums;
  std::uint32_t* beyond;
  int plane;
};

/// Clears a part's sums on one block of slots, and notes that it adds to them from now on.
void touch_block(Part& part, const Request& request, int block);

/// The `sums` of backend/tasks/task.hpp.
class ThreadSums {
 public:
  NBTWIN_INLINE ThreadSums(const Context& c, Part& part, const Request& request)
      : c_(c),
        part_(part),
        request_(request),
        round_(c.plan->tally_rounding),
        copy_(static_cast<int>(&part - c.parts.data())) {}

  NBTWIN_INLINE void add(int plane, int slot, const Float4& v) const {
    if (part_.touched_blocks[slot / block_slots] == 0 && !c_.adds_in_place())
      touch_block(part_, request_, slot / block_slots);
    const Quad values{v.x, v.y, v.z, v.w};
    c_.w.sums.is_exact() ? PartPlane<true>(c_, part_, plane).add(slot, values)
                         : PartPlane<false>(c_, part_, plane).add(slot, values);
  }
  NBTWIN_INLINE void tally(Tally which, double term) const { part_.tally[which] += round_(term); }
  NBTWIN_INLINE void wide(int index, double term) const {
    c_.w.wide.add(copy_, index, term,
                  [](std::int64_t& word, std::int64_t digit) { word += digit; });
  }
  NBTWIN_INLINE void group(int g, int h, bool scaled, double coulomb, double vdw) const {
    double* terms = c_.w.group_tallies.at(copy_, g, h, scaled);
    terms[0] += round_(coulomb);
    terms[1] += round_(vdw);
  }

 private:
  const Context& c_;
  Part& part_;
  const Request& request_;
  TallyRounding round_;
  int copy_;
};

/// The same for a thread that has some slots to itself, and adds straight to the workspace's sums.
class OwnerSums {
 public:
  NBTWIN_INLINE OwnerSums(const Context& c, Part& part, const Request& request)
      : c_(c), totals_(c, part, request) {}

  NBTWIN_INLINE void tally(Tally which, double term) const { totals_.tally(which, term); }

  NBTWIN_INLINE void add(int plane, int slot, const Float4& v) const {
    const SlotSums& sums = c_.w.sums;
    const Quad values{v.x, v.y, v.z, v.w};
    if (sums.is_exact()) {
      add_exactly([&](int k) -> std::int64_t& { return sums.word(plane, k, slot); },
                  sums.beyond[slot], plane, values);
    } else {
      *reinterpret_cast<Quad*>(sums.fast[plane] + slot) += values;
    }
  }

 private:
  const Context& c_;
  ThreadSums totals_;
};

}  // namespace nbtwin::cpu
