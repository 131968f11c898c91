// Sums of any size that come out the same in any order. The energy of a state in which atoms
// overlap is huge, and still wanted.
#pragma once

#include <cmath>
#include <cstddef>
#include <cstdint>

#include "physics/moments.hpp"
#include "physics/soft_core.hpp"

namespace nbtwin {

enum WideSum {
  wide_coulomb_dv,  ///< The derivative by lambda of the terms that are not linear in it.
  wide_lj_dv,
  wide_moments,                                                    ///< Those of each state.
  wide_other_states = wide_moments + state_count * Moments::count  ///< One for each.
};

/// Numbers from 2^-40 to 2^120, in digits of 32 bits. Past that range a sum is infinite. Each has a
/// copy for each CPU thread, and on the GPU several, to spread the atomics.
struct WideSums {
  static constexpr int digits = 5;
  static constexpr int words = digits + 1;
  static constexpr double radix = 0x1p32;
  static constexpr double top_unit = 0x1p88;

  std::int64_t* data;
  int count, copies;

  [[nodiscard]] NBTWIN_INLINE std::size_t size() const {
    return std::size_t{words} * count * copies;
  }

  /// Calls `add_to(word, number)`.
  template <class AddTo>
  NBTWIN_INLINE void add(int copy, int index, double term, const AddTo& add_to) const {
    if (term == 0) return;
    std::int64_t* sum = at(copy % copies, index);
    if (!(fabs(term) < top_unit * radix)) return add_to(sum[digits], 1);
    double rest = term / top_unit;
    for (int k = 0; k < digits; ++k) {
      const auto digit = static_cast<std::int64_t>(rest);
      if (digit != 0) add_to(sum[k], digit);
      rest = (rest - static_cast<double>(digit)) * radix;
    }
  }

  [[nodiscard]] NBTWIN_INLINE double value(int index) const {
    std::int64_t sum[words]{};
    for (int copy = 0; copy < copies; ++copy) {
      for (int k = 0; k < words; ++k) sum[k] += at(copy, index)[k];
    }
    double total = 0;
    double unit = top_unit;
    for (int k = 0; k < digits; ++k, unit /= radix) total += static_cast<double>(sum[k]) * unit;
    return sum[digits] != 0 ? INFINITY : total;
  }

  /// Leaves it zero.
  [[nodiscard]] NBTWIN_INLINE double take(int index) const {
    const double total = value(index);
    for (int copy = 0; copy < copies; ++copy) {
      for (int k = 0; k < words; ++k) at(copy, index)[k] = 0;
    }
    return total;
  }

 private:
  [[nodiscard]] NBTWIN_INLINE std::int64_t* at(int copy, int index) const {
    return data + (static_cast<std::size_t>(copy) * count + index) * words;
  }
};

}  // namespace nbtwin
