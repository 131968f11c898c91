#pragma once

#include <array>
#include <cmath>
#include <cstdint>
#include <xsimd/xsimd.hpp>

#include "base/vector.hpp"

// What xsimd lacks, for one SIMD level. See pack.hpp for the meaning of each function.
namespace nbtwin::cpu::avx2 {

using Arch = xsimd::fma3<xsimd::avx2>;
using Batch = xsimd::batch<float, Arch>;
using Ints = xsimd::batch<std::int32_t, Arch>;
using Mask = xsimd::batch_bool<float, Arch>;

NBTWIN_INLINE unsigned lane_bits(const Mask& mask) { return _mm256_movemask_ps(mask); }
NBTWIN_INLINE Batch where(const Mask& mask, const Batch& x) { return _mm256_and_ps(mask, x); }
NBTWIN_INLINE Batch rsqrt_estimate(const Batch& x) { return _mm256_rsqrt_ps(x); }
inline constexpr bool has_fma = true;
NBTWIN_INLINE Batch fused(const Batch& a, const Batch& b, const Batch& c) {
  return _mm256_fmadd_ps(a, b, c);
}
NBTWIN_INLINE Batch fused_negated(const Batch& a, const Batch& b, const Batch& c) {
  return _mm256_fnmadd_ps(a, b, c);
}
NBTWIN_INLINE __m128i rounded(__m128 quad) { return _mm_cvtps_epi32(quad); }
NBTWIN_INLINE void add_rounded(std::int64_t* to, __m128 quad) {
  for (int k = 0; k < 4; ++k) to[k] += std::llrint(quad[k]);
}

template <class Address>
NBTWIN_INLINE Batch load_quads(const Address& address, int first) {
  return _mm256_loadu2_m128(address(first + 4), address(first));
}
template <class Use>
NBTWIN_INLINE void for_each_quad(const Batch& quads, int first, const Use& use) {
  use(first, _mm256_castps256_ps128(quads));
  use(first + 4, _mm256_extractf128_ps(quads, 1));
}
NBTWIN_INLINE Batch fill_quads(const Batch& x, int first) {
  return _mm256_permutevar_ps(x, _mm256_set1_epi32(first));
}
NBTWIN_INLINE Batch interleave_low(const Batch& a, const Batch& b) {
  return _mm256_unpacklo_ps(a, b);
}
NBTWIN_INLINE Batch interleave_high(const Batch& a, const Batch& b) {
  return _mm256_unpackhi_ps(a, b);
}
template <int Choice>
NBTWIN_INLINE Batch shuffle(const Batch& a, const Batch& b) {
  return _mm256_shuffle_ps(a, b, Choice);
}
NBTWIN_INLINE __m128 fold_to_quad(const Batch& x) {
  return _mm256_castps256_ps128(x) + _mm256_extractf128_ps(x, 1);
}

NBTWIN_INLINE Batch lookup(const float* table, const Ints& index, int size) {
  const auto eight = [&](int first) {
    return _mm256_permutevar8x32_ps(_mm256_loadu_ps(table + first), index);
  };
  if (size <= 8) return eight(0);
  const __m256 odd_eight = _mm256_castsi256_ps(_mm256_slli_epi32(index, 28));
  const __m256 low = _mm256_blendv_ps(eight(0), eight(8), odd_eight);
  if (size <= 16) return low;
  if (size > 32) return _mm256_i32gather_ps(table, index, sizeof(float));
  return _mm256_blendv_ps(low, _mm256_blendv_ps(eight(16), eight(24), odd_eight),
                          _mm256_castsi256_ps(_mm256_slli_epi32(index, 27)));
}

NBTWIN_INLINE __m256i first_lanes(int count) {
  return _mm256_cmpgt_epi32(_mm256_set1_epi32(count), _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7));
}
NBTWIN_INLINE Batch load_first(const float* from, int count) {
  return count >= 8 ? _mm256_loadu_ps(from) : _mm256_maskload_ps(from, first_lanes(count));
}
NBTWIN_INLINE void store_first(float* to, int count, const Batch& values) {
  if (count >= 8) {
    _mm256_storeu_ps(to, values);
  } else {
    _mm256_maskstore_ps(to, first_lanes(count), values);
  }
}

/// For each set of lanes, their numbers, a byte each.
inline constexpr auto chosen_lanes = [] {
  std::array<std::uint64_t, 256> numbers{};
  for (unsigned set = 0; set < 256; ++set) {
    for (unsigned lane = 8; lane-- > 0;) {
      if ((set >> lane & 1U) != 0) numbers[set] = numbers[set] << 8U | lane;
    }
  }
  return numbers;
}();

NBTWIN_INLINE void store_chosen(std::uint32_t* to, const Ints& values, unsigned chosen) {
  const __m256i order = _mm256_cvtepu8_epi32(_mm_loadu_si64(&chosen_lanes[chosen]));
  _mm256_storeu_si256(reinterpret_cast<__m256i*>(to), _mm256_permutevar8x32_epi32(values, order));
}

}  // namespace nbtwin::cpu::avx2
