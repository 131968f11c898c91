#pragma once

#include <cmath>
#include <cstdint>
#include <cstring>
#include <xsimd/xsimd.hpp>

#include "base/vector.hpp"

// What xsimd lacks, for one SIMD level. See pack.hpp for the meaning of each function.
namespace nbtwin::cpu::sse2 {

using Arch = xsimd::sse2;
using Batch = xsimd::batch<float, Arch>;
using Ints = xsimd::batch<std::int32_t, Arch>;
using Mask = xsimd::batch_bool<float, Arch>;

NBTWIN_INLINE unsigned lane_bits(const Mask& mask) { return _mm_movemask_ps(mask); }
NBTWIN_INLINE Batch where(const Mask& mask, const Batch& x) { return _mm_and_ps(mask, x); }
NBTWIN_INLINE Batch rsqrt_estimate(const Batch& x) { return _mm_rsqrt_ps(x); }

/// The product is exact in double precision. Rounding the sum twice gives another result than
/// rounding it once only if the first rounding lands half-way between two floats.
[[gnu::noinline]] inline __m128 fused(__m128 a, __m128 b, __m128 c) {
  const auto two = [](__m128 x, __m128 y, __m128 z) {
    return _mm_add_pd(_mm_mul_pd(_mm_cvtps_pd(x), _mm_cvtps_pd(y)), _mm_cvtps_pd(z));
  };
  const __m128d low = two(a, b, c);
  const __m128d high = two(_mm_movehl_ps(a, a), _mm_movehl_ps(b, b), _mm_movehl_ps(c, c));
  const __m128i tails =
      _mm_castps_si128(_mm_shuffle_ps(_mm_castpd_ps(low), _mm_castpd_ps(high), 0x88));
  const __m128i half_way = _mm_cmpeq_epi32(_mm_slli_epi32(tails, 3), _mm_set1_epi32(INT32_MIN));
  if (_mm_movemask_epi8(half_way) == 0) return _mm_movelh_ps(_mm_cvtpd_ps(low), _mm_cvtpd_ps(high));
  return _mm_setr_ps(std::fma(a[0], b[0], c[0]), std::fma(a[1], b[1], c[1]),
                     std::fma(a[2], b[2], c[2]), std::fma(a[3], b[3], c[3]));
}
inline constexpr bool has_fma = false;
NBTWIN_INLINE Batch fused_negated(const Batch& a, const Batch& b, const Batch& c) {
  return fused(-a.data, b, c);
}
NBTWIN_INLINE __m128i rounded(__m128 quad) { return _mm_cvtps_epi32(quad); }
NBTWIN_INLINE void add_rounded(std::int64_t* to, __m128 quad) {
  for (int k = 0; k < 4; ++k) to[k] += std::llrint(quad[k]);
}

template <class Address>
NBTWIN_INLINE Batch load_quads(const Address& address, int first) {
  return _mm_loadu_ps(address(first));
}
template <class Use>
NBTWIN_INLINE void for_each_quad(const Batch& quads, int first, const Use& use) {
  use(first, __m128(quads));
}
NBTWIN_INLINE Batch fill_quads(const Batch& x, int first) { return _mm_set1_ps(x.data[first]); }
NBTWIN_INLINE Batch interleave_low(const Batch& a, const Batch& b) { return _mm_unpacklo_ps(a, b); }
NBTWIN_INLINE Batch interleave_high(const Batch& a, const Batch& b) {
  return _mm_unpackhi_ps(a, b);
}
template <int Choice>
NBTWIN_INLINE Batch shuffle(const Batch& a, const Batch& b) {
  return _mm_shuffle_ps(a, b, Choice);
}
NBTWIN_INLINE __m128 fold_to_quad(const Batch& x) { return x; }

NBTWIN_INLINE Batch lookup(const float* table, const Ints& index, int /*size*/) {
  alignas(16) std::int32_t at[4];
  index.store_aligned(at);
  return _mm_setr_ps(table[at[0]], table[at[1]], table[at[2]], table[at[3]]);
}

}  // namespace nbtwin::cpu::sse2
