#pragma once

#include <cmath>
#include <cstdint>
#include <cstring>

#include "base/vector.hpp"

// A `Math` type says how the physics computes: on which `Real`, and whether with the hardware's
// own approximations (fast) or with operations that round alike on every processor (exact).
// This is the one for single floats; cpu/simd has the one for batches.
namespace nbtwin {

template <class To, class From>
NBTWIN_INLINE To same_bits(const From& from) {
  static_assert(sizeof(To) == sizeof(From));
  To to;
  memcpy(&to, &from, sizeof(To));
  return to;
}

/// 1.5 * 2^23. A float of this size has no fraction bits, so adding it rounds to an integer.
inline constexpr float rounding_offset = 12582912.0F;

/// For |x| < 2^22.
template <class Real>
NBTWIN_INLINE Real nearest_integer(const Real& x) {
  return (x + Real(rounding_offset)) - Real(rounding_offset);
}

/// 1/sqrt(x) within about one ulp: a seed from the bits (7e-4 after one tuned Newton step), then
/// one third-order step.
template <class Math, class Real>
NBTWIN_INLINE Real portable_rsqrt(const Real& x) {
  const Real seed = Math::minus_half_the_bits(0x5F1FFFF9, x);
  const Real y = (Real(0.703952253F) * seed) * Math::fnma(x * seed, seed, Real(2.38924456F));
  const Real miss = Math::fnma(x * y, y, Real(1.0F));
  return Math::fma(y * miss, Math::fma(miss, Real(0.375F), Real(0.5F)), y);
}

template <bool Exact>
struct ScalarMath {
  using Real = float;
  static constexpr bool exact = Exact;

  NBTWIN_INLINE static float fma(float a, float b, float c) { return fmaf(a, b, c); }
  NBTWIN_INLINE static float fnma(float a, float b, float c) { return fmaf(-a, b, c); }
  NBTWIN_INLINE static float fms(float a, float b, float c) { return fmaf(a, b, -c); }
  NBTWIN_INLINE static float max(float a, float b) { return fmaxf(a, b); }
  NBTWIN_INLINE static float min(float a, float b) { return fminf(a, b); }
  /// Whether work may be skipped because the condition holds for no lane. A GPU's branch would cost
  /// more than it saves.
  NBTWIN_INLINE static bool skips_all(bool /*condition*/) { return false; }
  /// `operation` on the bits of two floats, as unsigned integers.
  template <class Operation>
  NBTWIN_INLINE static float on_bits(float a, float b, const Operation& operation) {
    return same_bits<float>(operation(same_bits<std::uint32_t>(a), same_bits<std::uint32_t>(b)));
  }
  /// The row whose number is the bits of `index`.
  NBTWIN_INLINE static Float4 gather(const Float4* rows, float index) {
#if defined(__CUDA_ARCH__)
    const float4 row = __ldg(reinterpret_cast<const float4*>(rows) + same_bits<unsigned>(index));
    return {row.x, row.y, row.z, row.w};
#else
    return rows[same_bits<std::uint32_t>(index)];
#endif
  }
  NBTWIN_INLINE static float select(bool condition, float a, float b) { return condition ? a : b; }
  NBTWIN_INLINE static float minus_half_the_bits(std::int32_t from, float x) {
    return same_bits<float>(from - (same_bits<std::int32_t>(x) >> 1));
  }
  /// 2^n from n + rounding_offset, for n in [-126, 127].
  NBTWIN_INLINE static float power_of_two(float offset_n) {
    return same_bits<float>((same_bits<std::uint32_t>(offset_n) + 127U) << 23U);
  }
  NBTWIN_INLINE static float rsqrt(float x) {
    if constexpr (Exact) {
      return portable_rsqrt<ScalarMath>(x);
    } else {
#if defined(__CUDA_ARCH__)
      return rsqrtf(x);
#else
      return 1.0F / sqrtf(x);
#endif
    }
  }
};

/// For tables and corrections that the host works out with the kernels' formulas.
struct DoubleMath {
  static double fma(double a, double b, double c) { return a * b + c; }
  static double fnma(double a, double b, double c) { return c - a * b; }
  static double fms(double a, double b, double c) { return a * b - c; }
  static double max(double a, double b) { return greater(a, b); }
  static double min(double a, double b) { return lesser(a, b); }
};

/// exp(-x) for x >= 0, to 2e-7 and the same bits everywhere. Past 80 it returns exp(-80).
template <class Math, class Real>
NBTWIN_INLINE Real exp_of_minus(const Real& x) {
  const Real y = Math::max(-x, Real(-80.0F));
  const Real offset_n = y * Real(1.44269504F) + Real(rounding_offset);
  const Real n = offset_n - Real(rounding_offset);
  const Real r = (y - n * Real(0.693359375F)) + n * Real(2.12194440e-4F);  // ln 2 in two parts
  Real series = r * Real(1.0F / 720) + Real(1.0F / 120);
  series = (series * r + Real(1.0F / 24)) * r + Real(1.0F / 6);
  series = ((series * r + Real(0.5F)) * r + Real(1.0F)) * r + Real(1.0F);
  return series * Math::power_of_two(offset_n);
}

}  // namespace nbtwin
