#pragma once

#include <cstdint>
#include <xsimd/xsimd.hpp>

#include "base/vector.hpp"

// What xsimd lacks, for one SIMD level. See pack.hpp for the meaning of each function.
namespace nbtwin::cpu::avx512 {

using Arch = xsimd::avx512bw;
using Batch = xsimd::batch<float, Arch>;
using Ints = xsimd::batch<std::int32_t, Arch>;
using Mask = xsimd::batch_bool<float, Arch>;

NBTWIN_INLINE unsigned lane_bits(const Mask& mask) { return mask.data; }
NBTWIN_INLINE Batch where(const Mask& mask, const Batch& x) {
  return _mm512_maskz_mov_ps(mask.data, x);
}
NBTWIN_INLINE Batch rsqrt_estimate(const Batch& x) { return _mm512_rsqrt14_ps(x); }
inline constexpr bool has_fma = true;
NBTWIN_INLINE Batch fused(const Batch& a, const Batch& b, const Batch& c) {
  return _mm512_fmadd_ps(a, b, c);
}
NBTWIN_INLINE Batch fused_negated(const Batch& a, const Batch& b, const Batch& c) {
  return _mm512_fnmadd_ps(a, b, c);
}
NBTWIN_INLINE __m128i rounded(__m128 quad) { return _mm_cvtps_epi32(quad); }
NBTWIN_INLINE void add_rounded(std::int64_t* to, __m128 quad) {
  auto* sums = reinterpret_cast<__m256i*>(to);
  _mm256_storeu_si256(sums, _mm256_add_epi64(_mm256_loadu_si256(sums), _mm256_cvtps_epi64(quad)));
}

template <class Address>
NBTWIN_INLINE Batch load_quads(const Address& address, int first) {
  __m512 quads = _mm512_broadcast_f32x4(_mm_loadu_ps(address(first)));
  quads = _mm512_mask_broadcast_f32x4(quads, 0x00F0, _mm_loadu_ps(address(first + 4)));
  quads = _mm512_mask_broadcast_f32x4(quads, 0x0F00, _mm_loadu_ps(address(first + 8)));
  return _mm512_mask_broadcast_f32x4(quads, 0xF000, _mm_loadu_ps(address(first + 12)));
}
template <class Use>
NBTWIN_INLINE void for_each_quad(const Batch& quads, int first, const Use& use) {
  use(first, _mm512_castps512_ps128(quads));
  use(first + 4, _mm512_extractf32x4_ps(quads, 1));
  use(first + 8, _mm512_extractf32x4_ps(quads, 2));
  use(first + 12, _mm512_extractf32x4_ps(quads, 3));
}
NBTWIN_INLINE Batch fill_quads(const Batch& x, int first) {
  return _mm512_permutevar_ps(x, _mm512_set1_epi32(first));
}
NBTWIN_INLINE Batch interleave_low(const Batch& a, const Batch& b) {
  return _mm512_unpacklo_ps(a, b);
}
NBTWIN_INLINE Batch interleave_high(const Batch& a, const Batch& b) {
  return _mm512_unpackhi_ps(a, b);
}
template <int Choice>
NBTWIN_INLINE Batch shuffle(const Batch& a, const Batch& b) {
  return _mm512_shuffle_ps(a, b, Choice);
}
NBTWIN_INLINE __m128 fold_to_quad(const Batch& x) {
  const __m256 half = _mm512_castps512_ps256(x) + _mm512_extractf32x8_ps(x, 1);
  return _mm256_castps256_ps128(half) + _mm256_extractf128_ps(half, 1);
}

NBTWIN_INLINE Batch lookup(const float* table, const Ints& index, int size) {
  if (size <= 16) return _mm512_permutexvar_ps(index, _mm512_loadu_ps(table));
  if (size > 32) return _mm512_i32gather_ps(index, table, sizeof(float));
  return _mm512_permutex2var_ps(_mm512_loadu_ps(table), index, _mm512_loadu_ps(table + 16));
}

NBTWIN_INLINE __mmask16 first_lanes(int count) { return (1U << clamped(count, 0, 16)) - 1; }
NBTWIN_INLINE Batch load_first(const float* from, int count) {
  return _mm512_maskz_loadu_ps(first_lanes(count), from);
}
NBTWIN_INLINE void store_first(float* to, int count, const Batch& values) {
  _mm512_mask_storeu_ps(to, first_lanes(count), values);
}

NBTWIN_INLINE void store_chosen(std::uint32_t* to, const Ints& values, unsigned chosen) {
  _mm512_storeu_si512(to, _mm512_maskz_compress_epi32(chosen, values));
}

}  // namespace nbtwin::cpu::avx512
