#pragma once

#include <cstddef>
#include <cstdint>

#include "layout/frame.hpp"
#include "nbtwin/buffers.hpp"

// Sums that many threads add to. In exact mode they come out the same in any order.
namespace nbtwin {

/// Exact mode holds forces as 64-bit integers: x, y and z in an array each, and a fourth array that
/// is non-zero where a term was out of range. 2^9 terms of the largest size would fit.
inline constexpr float force_quanta = 1 << 26;
inline constexpr float largest_exact_force = 1 << 28;
inline constexpr int exact_force_arrays = 4;

NBTWIN_INLINE bool within(const Float3& f, float limit) {
  return fabsf(f.x) < limit && fabsf(f.y) < limit && fabsf(f.z) < limit;
}
NBTWIN_INLINE std::int64_t to_fixed(float force) { return llrintf(force * force_quanta); }
NBTWIN_INLINE double from_fixed(std::int64_t force) {
  return static_cast<double>(force) * (1.0 / force_quanta);
}

/// The charge grid is always 32-bit integers, which shared memory adds natively. `scaled` is below
/// 2^22.
NBTWIN_INLINE std::int32_t to_grid_charge(float scaled) {
  return same_bits<std::int32_t>(scaled + rounding_offset) -
         same_bits<std::int32_t>(float{rounding_offset});
}
inline constexpr std::int32_t grid_count_limit = 1 << 30;

/// Changing charges may be far below their limit. The grid then counts them finer, by up to so many
/// powers of two.
inline constexpr int most_gain_bits = 40;

/// How often a charge could be doubled within the limit.
NBTWIN_INLINE int gain_bits(float charge, double limit) {
  if (charge == 0) return most_gain_bits;
  int exponent = 0;
  frexp(limit / fabsf(charge), &exponent);
  return clamped(exponent - 1, 0, +most_gain_bits);
}

/// Whoever adds to the grid shows the new sum here, and `marks` gets its top bit if that is past
/// the limit. No term is past the limit, so a sum is seen there before it can wrap. The final sums
/// alone would not tell: one may have wrapped all the way back into the range.
template <class Counts>
NBTWIN_INLINE void watch_grid_sum(Counts& marks, const Counts& sum) {
  marks |= sum + grid_count_limit;
}
NBTWIN_INLINE bool grid_overflowed(std::uint32_t marks) { return marks >> 31 != 0; }

/// Adds a row of counts to a row of sums, and returns their marks.
[[nodiscard]] NBTWIN_INLINE std::uint32_t add_grid_row(std::int32_t* sums,
                                                       const std::int32_t* counts,
                                                       std::ptrdiff_t size) {
  std::uint32_t marks = 0;
  for (std::ptrdiff_t k = 0; k < size; ++k) {
    const auto sum = static_cast<std::uint32_t>(sums[k]) + static_cast<std::uint32_t>(counts[k]);
    watch_grid_sum(marks, sum);
    sums[k] = static_cast<std::int32_t>(sum);
  }
  return marks;
}

/// The energy terms and sum r (x) f. Each has several copies, to spread the atomics.
enum Tally {
  tally_coulomb_short,
  tally_lj_short,
  tally_coulomb_14,
  tally_lj_14,
  tally_reciprocal,
  tally_xx,
  tally_xy,
  tally_xz,
  tally_yy,
  tally_yz,
  tally_zz,
  tally_count
};
inline constexpr int tally_pitch = 16;
inline constexpr int tally_copies = 32;

/// Rounds terms to multiples of one power of two. Sums of those are exact in double precision,
/// so they need no order, as long as they stay below `offset` / 3. Fast mode has offset 0.
struct TallyRounding {
  double offset;
  NBTWIN_INLINE double operator()(float term) const { return (term + offset) - offset; }
};

/// Calls `add(tally, term)` for each of the sums.
template <class Real, class Add>
NBTWIN_INLINE void for_each_tally(const Symmetric<Real>& r_times_f, const Add& add) {
  add(tally_xx, r_times_f.xx);
  add(tally_xy, r_times_f.xy);
  add(tally_xz, r_times_f.xz);
  add(tally_yy, r_times_f.yy);
  add(tally_yz, r_times_f.yz);
  add(tally_zz, r_times_f.zz);
}
template <class Real, class Add>
NBTWIN_INLINE void for_each_tally(const PairSums<Real>& sums, bool scaled_pairs, const Add& add) {
  add(scaled_pairs ? tally_coulomb_14 : tally_coulomb_short, sums.coulomb);
  add(scaled_pairs ? tally_lj_14 : tally_lj_short, sums.lj);
  for_each_tally(sums.r_times_f, add);
}
template <class Real, class Add>
NBTWIN_INLINE void for_each_tally(const WaveSums<Real>& sums, const Add& add) {
  add(tally_reciprocal, sums.energy);
  for_each_tally(sums.r_times_f, add);
}

}  // namespace nbtwin
