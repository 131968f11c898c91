#pragma once

#include <atomic>
#include <cmath>
#include <cstddef>
#include <cstdint>

#include "layout/workspace.hpp"

#if defined(__CUDACC__)
#define NBTWIN_JOB __device__ __forceinline__
#define NBTWIN_DEVICE_UNROLL _Pragma("unroll")
#else
#define NBTWIN_JOB [[gnu::always_inline]] inline
#define NBTWIN_DEVICE_UNROLL _Pragma("GCC unroll 1")
#endif

// What jobs add to. Every sum is of integers, so its order does not matter. It has a copy for each
// CPU thread, and on the GPU a few, to spread the atomics. Taking a sum leaves it zero.
namespace nbtwin::extras {

#if defined(__CUDACC__)
NBTWIN_JOB void add_to(std::int64_t& sum, std::int64_t term) {
  atomicAdd(reinterpret_cast<unsigned long long*>(&sum), term);
}
NBTWIN_JOB void set_bits(std::int64_t& word, std::int64_t bits) {
  atomicOr(reinterpret_cast<unsigned long long*>(&word), bits);
}
NBTWIN_JOB void raise_flag(std::int32_t& shared) { shared = 1; }
NBTWIN_JOB void lower_to(std::int32_t& shared, std::int32_t value) { atomicMin(&shared, value); }
template <class T>
NBTWIN_JOB void announce(T& shared, T value) {
  shared = value;
}
#else
NBTWIN_JOB void add_to(std::int64_t& sum, std::int64_t term) {
  sum = static_cast<std::int64_t>(static_cast<std::uint64_t>(sum) + term);
}
NBTWIN_JOB void set_bits(std::int64_t& word, std::int64_t bits) { word |= bits; }
NBTWIN_JOB void raise_flag(std::int32_t& shared) {
  const std::atomic_ref flag(shared);
  if (flag.load(std::memory_order_relaxed) == 0) flag.store(1, std::memory_order_relaxed);
}
NBTWIN_JOB void lower_to(std::int32_t& shared, std::int32_t value) {
  const std::atomic_ref least(shared);
  for (std::int32_t was = least; value < was && !least.compare_exchange_weak(was, value);) {
  }
}
template <class T>
NBTWIN_JOB void announce(T& shared, T value) {
  std::atomic_ref(shared).store(value);
}
#endif

/// Makes the step void. The host hears of it as of a bad position.
NBTWIN_JOB void report(const Workspace& w, Flaw flaw, std::int32_t atom) {
  announce(w.faults->flaw, flaw);
  announce(w.state->step_is_void, 1);
  lower_to(w.state->bad_position, atom);
}

/// Numbers from 2^-40 to 2^120, in digits of 32 bits: the energy of a state in which atoms overlap
/// is huge, and still wanted. Past that range a sum is infinite.
struct WideSums {
  static constexpr int digits = 5;
  static constexpr int words = digits + 1;
  static constexpr double radix = 0x1p32;
  static constexpr double top_unit = 0x1p88;

  std::int64_t* data;
  int count, copies;

  NBTWIN_JOB void add(int worker, int index, double term) const {
    if (term == 0) return;
    std::int64_t* sum = at(worker % copies, index);
    if (!(fabs(term) < top_unit * radix)) return set_bits(sum[digits], 1);
    double rest = term / top_unit;
    for (int k = 0; k < digits; ++k) {
      const auto digit = static_cast<std::int64_t>(rest);
      if (digit != 0) add_to(sum[k], digit);
      rest = (rest - static_cast<double>(digit)) * radix;
    }
  }

  [[nodiscard]] NBTWIN_JOB double take(int index) const {
    std::int64_t sum[words]{};
    for (int copy = 0; copy < copies; ++copy) {
      for (int k = 0; k < words; ++k) sum[k] += at(copy, index)[k];
    }
    for (int copy = 0; copy < copies; ++copy) {
      for (int k = 0; k < words; ++k) at(copy, index)[k] = 0;
    }
    double value = 0;
    double unit = top_unit;
    for (int k = 0; k < digits; ++k, unit /= radix) value += static_cast<double>(sum[k]) * unit;
    return sum[digits] != 0 ? INFINITY : value;
  }

 private:
  [[nodiscard]] NBTWIN_JOB std::int64_t* at(int copy, int index) const {
    return data + (static_cast<std::size_t>(copy) * count + index) * words;
  }
};

/// N numbers for each slot, in the fixed point of exact mode's forces.
template <int N>
struct SlotSums {
  struct Row {
    std::int64_t value[N];
    std::int64_t beyond;  ///< A bit for each value that had a term out of range.
  };
  /// Above those bits, `beyond` adds up the sizes of large terms until the row is taken: with 2^9
  /// of the largest, a sum would wrap.
  static constexpr float large_term = 1 << 16;
  static constexpr std::int64_t flags = (1 << N) - 1;
  static constexpr std::int64_t most_size = std::int64_t{1} << 36;

  /// Where a slot's row is. The GPU has an array for each word, so that a warp's atomics coalesce.
  struct Place {
    std::int64_t* first;
    std::size_t step;
    NBTWIN_JOB std::int64_t& operator[](int word) const { return first[word * step]; }
  };
  static constexpr int words = N + 1;

  std::int64_t* data;
  int slots, copies;

  [[nodiscard]] NBTWIN_JOB Place row([[maybe_unused]] int worker, std::uint32_t slot) const {
#if defined(__CUDACC__)
    return {data + slot, static_cast<std::size_t>(slots)};
#else
    return {data + (static_cast<std::size_t>(worker) * slots + slot) * words, 1};
#endif
  }
  NBTWIN_JOB static void add(const Place& row, int k, float term) {
    if (!(fabsf(term) < large_term)) {
      if (!(fabsf(term) < largest_exact_force)) return set_bits(row[N], 1 << k);
      add_to(row[N], static_cast<std::int32_t>(fabsf(term)) & ~flags);
    }
#if defined(__CUDACC__)
    if (term == 0) return;
#endif
    add_to(row[k], to_fixed(term));
  }
  NBTWIN_JOB static void add(const Place& row, int first, const Float3& term) {
    add(row, first, term.x);
    add(row, first + 1, term.y);
    add(row, first + 2, term.z);
  }

  /// It writes to no row that is zero, so a thread's copy takes memory only where it was used.
  [[nodiscard]] NBTWIN_JOB Row take(int slot) const {
    Row sum{};
    std::int64_t size = 0;
    for (int copy = 0; copy < copies; ++copy) {
      const Place part = row(copy, slot);
      std::int64_t any = 0;
      for (int k = 0; k < words; ++k) any |= part[k];
      if (any == 0) continue;
      for (int k = 0; k < N; ++k) sum.value[k] += part[k];
      sum.beyond |= part[N] & flags;
      size += part[N] & ~flags;
      for (int k = 0; k < words; ++k) part[k] = 0;
    }
    if (size > most_size) sum.beyond = flags;
    return sum;
  }
};

using ForceSums = SlotSums<3>;

/// The energy is what half the charge times the potential leaves out.
enum AtomValue { atom_potential, atom_field, atom_energy = atom_field + 3, atom_value_count };
using AtomSums = SlotSums<atom_value_count>;

/// The first of a step's `WideSums`. Other states and pairs of groups follow.
enum Total {
  // Before these, `Tally`.
  total_lj_reciprocal = tally_count,
  total_coulomb_slope,  ///< B less A, of the terms that are linear in lambda.
  total_lj_slope,
  total_coulomb_dv,  ///< The derivative of the others.
  total_lj_dv,
  total_count
};

}  // namespace nbtwin::extras
