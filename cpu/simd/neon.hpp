#pragma once

#include <arm_neon.h>

#include <cstdint>
#include <xsimd/xsimd.hpp>

#include "base/vector.hpp"

// What xsimd lacks, for one SIMD level. See pack.hpp for the meaning of each function.
namespace nbtwin::cpu::neon {

using Arch = xsimd::neon64;
using Batch = xsimd::batch<float, Arch>;
using Ints = xsimd::batch<std::int32_t, Arch>;
using Mask = xsimd::batch_bool<float, Arch>;

NBTWIN_INLINE unsigned lane_bits(const Mask& mask) {
  return vaddvq_u32(vandq_u32(mask, uint32x4_t{1, 2, 4, 8}));
}
NBTWIN_INLINE Batch where(const Mask& mask, const Batch& x) {
  return vreinterpretq_f32_u32(vandq_u32(mask, vreinterpretq_u32_f32(x)));
}
/// The instruction alone gives 8 bits.
NBTWIN_INLINE Batch rsqrt_estimate(const Batch& x) {
  const float32x4_t y = vrsqrteq_f32(x);
  return vmulq_f32(y, vrsqrtsq_f32(vmulq_f32(x, y), y));
}
inline constexpr bool has_fma = true;
NBTWIN_INLINE Batch fused(const Batch& a, const Batch& b, const Batch& c) {
  return vfmaq_f32(c, a, b);
}
NBTWIN_INLINE Batch fused_negated(const Batch& a, const Batch& b, const Batch& c) {
  return vfmsq_f32(c, a, b);
}
NBTWIN_INLINE int32x4_t rounded(float32x4_t quad) { return vcvtnq_s32_f32(quad); }
NBTWIN_INLINE void add_rounded(std::int64_t* to, float32x4_t quad) {
  const auto add = [](std::int64_t* two, float64x2_t values) {
    vst1q_s64(two, vaddq_s64(vld1q_s64(two), vcvtnq_s64_f64(values)));
  };
  add(to, vcvt_f64_f32(vget_low_f32(quad)));
  add(to + 2, vcvt_high_f64_f32(quad));
}

template <class Address>
NBTWIN_INLINE Batch load_quads(const Address& address, int first) {
  return vld1q_f32(address(first));
}
template <class Use>
NBTWIN_INLINE void for_each_quad(const Batch& quads, int first, const Use& use) {
  use(first, quads.data);
}
NBTWIN_INLINE Batch fill_quads(const Batch& x, int first) { return vdupq_n_f32(x.data[first]); }
NBTWIN_INLINE Batch interleave_low(const Batch& a, const Batch& b) { return vzip1q_f32(a, b); }
NBTWIN_INLINE Batch interleave_high(const Batch& a, const Batch& b) { return vzip2q_f32(a, b); }
template <int Choice>
NBTWIN_INLINE Batch shuffle(const Batch& a, const Batch& b) {
  return __builtin_shufflevector(a.data, b.data, Choice & 3, Choice >> 2 & 3, 4 + (Choice >> 4 & 3),
                                 4 + (Choice >> 6));
}
NBTWIN_INLINE float32x4_t fold_to_quad(const Batch& x) { return x; }

NBTWIN_INLINE Batch lookup(const float* table, const Ints& index, int /*size*/) {
  const int32x4_t at = index;
  return float32x4_t{table[at[0]], table[at[1]], table[at[2]], table[at[3]]};
}

}  // namespace nbtwin::cpu::neon
