#pragma once

#include <cstddef>
#include <cstdint>

#include "layout/geometry.hpp"
#include "nbtwin/buffers.hpp"
#include "physics/influence.hpp"

// Sums that many threads add to. In exact mode they come out the same in any order.
namespace nbtwin {

/// Exact mode holds each atom's sums as 64-bit integers. 2^9 terms of the largest size would fit.
inline constexpr float force_quanta = 1 << 26;
inline constexpr float largest_exact_force = 1 << 28;

NBTWIN_INLINE bool within(const Float3& f, float limit) {
  return fabsf(f.x) < limit && fabsf(f.y) < limit && fabsf(f.z) < limit;
}
/// A task may add any number of terms to one sum, so it watches the sum too. This leaves room to
/// add up those of many threads.
NBTWIN_INLINE bool nears_wrapping(std::int64_t sum) {
  constexpr std::int64_t limit = std::int64_t{1} << 56;
  return sum <= -limit || sum >= limit;
}
NBTWIN_INLINE std::int64_t to_fixed(float force) { return llrintf(force * force_quanta); }
NBTWIN_INLINE double from_fixed(std::int64_t force) {
  return static_cast<double>(force) * (1.0 / force_quanta);
}

/// The sums for each slot, by `Plane`. Whoever takes one leaves it zero for the next step. Only the
/// planes that some step has asked for exist.
struct SlotSums {
  static constexpr int plane_width = 4;

  Float4* fast[plane_count];
  std::int64_t* exact[plane_count];  ///< [sum][slot], so that a warp's atomics coalesce.
  std::uint32_t*
      beyond;  ///< Exact mode: a `bit` for each of a slot's sums with a term out of range.
  std::size_t pitch;

  [[nodiscard]] NBTWIN_INLINE bool is_exact() const { return beyond != nullptr; }
  [[nodiscard]] NBTWIN_INLINE bool has(int plane) const {
    return fast[plane] != nullptr || exact[plane] != nullptr;
  }
  NBTWIN_INLINE static std::uint32_t bit(int plane, int k) {
    return 1U << (plane * plane_width + k);
  }
  [[nodiscard]] NBTWIN_INLINE std::int64_t& word(int plane, int k, std::size_t slot) const {
    return exact[plane][k * pitch + slot];
  }

  /// NaN if it is out of range. No other thread may use the slot meanwhile.
  [[nodiscard]] NBTWIN_INLINE double take(int plane, int k, std::size_t slot) const {
    if (!is_exact()) {
      float& sum = reinterpret_cast<float*>(fast[plane] + slot)[k];
      const float value = sum;
      sum = 0;
      return value;
    }
    const double value = from_fixed(word(plane, k, slot));
    word(plane, k, slot) = 0;
    if ((beyond[slot] & bit(plane, k)) == 0) return value;
    beyond[slot] &= ~bit(plane, k);
    return NAN;
  }
  [[nodiscard]] NBTWIN_INLINE Double3 take_vector(int plane, std::size_t slot) const {
    return {take(plane, 0, slot), take(plane, 1, slot), take(plane, 2, slot)};
  }
};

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

constexpr int place_in_energies(EnergyTerm::Member member) {
  int place = 0;
  while (energy_terms.at(place).member != member) ++place;
  return place;
}

/// The terms of `Energies`, sum r (x) f, and B less A of the terms that are linear in lambda. Each
/// has several copies, to spread the atomics.
enum Tally {
  tally_lj_short = place_in_energies(&Energies::lj_short),
  tally_lj_14 = place_in_energies(&Energies::lj_14),
  tally_dispersion_correction = place_in_energies(&Energies::dispersion_correction),
  tally_coulomb_short = place_in_energies(&Energies::coulomb_short),
  tally_coulomb_reciprocal = place_in_energies(&Energies::coulomb_reciprocal),
  tally_coulomb_14 = place_in_energies(&Energies::coulomb_14),
  tally_lj_reciprocal = place_in_energies(&Energies::lj_reciprocal),
  tally_xx = energy_terms.size(),
  tally_xy,
  tally_xz,
  tally_yy,
  tally_yz,
  tally_zz,
  tally_coulomb_slope,
  tally_lj_slope,
  tally_count
};
inline constexpr int tally_pitch = 16;
inline constexpr int tally_copies = 32;

/// Rounds terms to multiples of one power of two. Sums of those are exact in double precision,
/// so they need no order, as long as they stay below `offset` / 3. Fast mode has offset 0.
struct TallyRounding {
  double offset;
  NBTWIN_INLINE double operator()(double term) const { return (term + offset) - offset; }
  [[nodiscard]] NBTWIN_INLINE bool holds(double sum) const {
    return offset == 0 || fabs(sum) < offset / 3;
  }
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
  add(scaled_pairs ? tally_lj_14 : tally_lj_short, sums.vdw);
  for_each_tally(sums.r_times_f, add);
}
NBTWIN_INLINE Tally slope_tally(MeshKernel kernel) {
  return kernel != MeshKernel::dispersion ? tally_coulomb_slope : tally_lj_slope;
}
template <class Real, class Add>
NBTWIN_INLINE void for_each_tally(const WaveSums<Real>& sums, const InfluenceParameters& p,
                                  const Add& add) {
  add(p.kernel != MeshKernel::dispersion ? tally_coulomb_reciprocal : tally_lj_reciprocal,
      sums.energy);
  add(slope_tally(p.kernel), p.slope != 0 ? sums.slope : Real(0));
  for_each_tally(sums.r_times_f, add);
}

/// The tallies of each pair of energy groups, in several copies.
struct GroupTallies {
  /// Coulomb and van der Waals of the short-range pairs, and then of the 1-4 pairs.
  static constexpr int terms = 4;

  double* data;
  int groups, copies;

  [[nodiscard]] NBTWIN_INLINE std::size_t size() const {
    return std::size_t{terms} * groups * groups * copies;
  }
  /// Coulomb's; that of van der Waals follows it.
  [[nodiscard]] NBTWIN_INLINE double* at(int copy, int g, int h, bool scaled) const {
    const std::ptrdiff_t pair =
        (std::ptrdiff_t{copy % copies} * groups + lesser(g, h)) * groups + greater(g, h);
    return data + pair * terms + (scaled ? 2 : 0);
  }
};

}  // namespace nbtwin
