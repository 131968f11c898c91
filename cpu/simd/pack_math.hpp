// The arithmetic of physics/math.hpp on SIMD packs.
#pragma once

#include "cpu/simd/pack.hpp"

namespace nbtwin::cpu::NBTWIN_SIMD_LEVEL {

/// `ScalarMath`, for packs.
template <bool Exact>
struct PackMath {
  static constexpr bool exact = Exact;

  template <int N>
  NBTWIN_INLINE static Pack<N> fma(const Pack<N>& a, const Pack<N>& b, const Pack<N>& c) {
    return Pack<N>::of([&](int k) NBTWIN_LAMBDA -> Batch {
      if constexpr (Exact || has_fma) {
        return fused(a.part[k], b.part[k], c.part[k]);
      } else {
        return a.part[k] * b.part[k] + c.part[k];
      }
    });
  }
  template <int N>
  NBTWIN_INLINE static Pack<N> fnma(const Pack<N>& a, const Pack<N>& b, const Pack<N>& c) {
    return Pack<N>::of([&](int k) NBTWIN_LAMBDA -> Batch {
      if constexpr (Exact || has_fma) {
        return fused_negated(a.part[k], b.part[k], c.part[k]);
      } else {
        return c.part[k] - a.part[k] * b.part[k];
      }
    });
  }
  template <int N>
  NBTWIN_INLINE static Pack<N> fms(const Pack<N>& a, const Pack<N>& b, const Pack<N>& c) {
    return fma(a, b, -c);
  }
  template <int N>
  NBTWIN_INLINE static Pack<N> max(const Pack<N>& a, const Pack<N>& b) {
    return Pack<N>::of([&](int k) NBTWIN_LAMBDA { return xsimd::max(a.part[k], b.part[k]); });
  }
  template <int N>
  NBTWIN_INLINE static Pack<N> min(const Pack<N>& a, const Pack<N>& b) {
    return Pack<N>::of([&](int k) NBTWIN_LAMBDA { return xsimd::min(a.part[k], b.part[k]); });
  }
  template <int N>
  NBTWIN_INLINE static bool skips_all(const PackMask<N>& condition) {
    unsigned lanes = 0;
    NBTWIN_UNROLL
    for (const Mask& mask : condition.part) lanes |= lane_bits(mask);
    return lanes == 0;
  }
  template <int N, class Operation>
  NBTWIN_INLINE static Pack<N> on_bits(const Pack<N>& a, const Pack<N>& b,
                                       const Operation& operation) {
    return Pack<N>::of([&](int k) NBTWIN_LAMBDA {
      return Batch(reinterpret_cast<Batch::register_type>(operation(
          reinterpret_cast<Words>(a.part[k].data), reinterpret_cast<Words>(b.part[k].data))));
    });
  }
  template <int N>
  NBTWIN_INLINE static auto gather(const Float4* rows, const Pack<N>& index) {
    struct {
      Pack<N> x, y, z, w;
    } all;
    NBTWIN_UNROLL
    for (int k = 0; k < N; ++k) {
      const Columns one = Places(same_lanes<Ints>(index.part[k])).load(rows);
      all.x.part[k] = one.x.part[0];
      all.y.part[k] = one.y.part[0];
      all.z.part[k] = one.z.part[0];
      all.w.part[k] = one.w.part[0];
    }
    return all;
  }
  template <int N>
  NBTWIN_INLINE static Pack<N> select(const PackMask<N>& mask, const Pack<N>& a, const Pack<N>& b) {
    return Pack<N>::of(
        [&](int k) NBTWIN_LAMBDA { return xsimd::select(mask.part[k], a.part[k], b.part[k]); });
  }
  template <int N>
  NBTWIN_INLINE static Pack<N> minus_half_the_bits(std::int32_t from, const Pack<N>& x) {
    return Pack<N>::of([&](int k) NBTWIN_LAMBDA {
      return same_lanes<Batch>(Ints(from) - (same_lanes<Ints>(x.part[k]) >> 1));
    });
  }
  template <int N>
  NBTWIN_INLINE static Pack<N> power_of_two(const Pack<N>& offset_n) {
    return Pack<N>::of([&](int k) NBTWIN_LAMBDA {
      return same_lanes<Batch>((same_lanes<Ints>(offset_n.part[k]) + Ints(127)) << 23);
    });
  }
  template <int N>
  NBTWIN_INLINE static Pack<N> rsqrt(const Pack<N>& x) {
    if constexpr (Exact) {
      return portable_rsqrt<PackMath>(x);
    } else {
      const auto y = Pack<N>::of([&](int k) NBTWIN_LAMBDA { return rsqrt_estimate(x.part[k]); });
      return (y * Pack<N>(-0.5F)) * fms(x * y, y, Pack<N>(3.0F));
    }
  }
};

}  // namespace nbtwin::cpu::NBTWIN_SIMD_LEVEL
