#pragma once

// The SIMD level of this translation unit. Each level's header gives, beside xsimd's types:
//   lane_bits        a mask as a bit for each lane
//   where            a batch where the mask is set, and 0 elsewhere
//   rsqrt_estimate   good to 11 bits or more
//   fused            a * b + c with one rounding, which xsimd::fma does not promise
//   fused_negated    c - a * b likewise
//   rounded          four floats as the nearest integers
//   add_rounded      the same, added to 64-bit integers
//   load_quads       four floats from address(first), address(first + 4), ... side by side
//   for_each_quad    the reverse
//   fill_quads       lane `first` of each group of four, in the whole group
//   interleave_low, interleave_high, shuffle    within each group of four lanes, as SSE does them
//   fold_to_quad     adds the upper half to the lower until four lanes are left
//   lookup           table[index], from a table of `size` entries that is padded to 32
// and, where a batch is wider than four lanes:
//   load_first, store_first    only the first `count` lanes
//   store_chosen     the chosen lanes, side by side; may write a whole batch
#if defined(__aarch64__)
#include "cpu/simd/neon.hpp"
#define NBTWIN_SIMD_LEVEL neon
#elif defined(__AVX512BW__)
#include "cpu/simd/avx512.hpp"
#define NBTWIN_SIMD_LEVEL avx512
#elif defined(__AVX2__)
#include "cpu/simd/avx2.hpp"
#define NBTWIN_SIMD_LEVEL avx2
#else
#include "cpu/simd/sse2.hpp"
#define NBTWIN_SIMD_LEVEL sse2
#endif

#include <cstring>
#include <utility>

#include "cpu/simd/quad.hpp"
#include "physics/math.hpp"

namespace nbtwin::cpu::NBTWIN_SIMD_LEVEL {

inline constexpr int width = Batch::size;
using Words = std::uint32_t __attribute__((vector_size(sizeof(Ints))));

template <class To, class From>
NBTWIN_INLINE To same_lanes(const From& from) {
  return reinterpret_cast<typename To::register_type>(from.data);
}

#if !defined(__AVX2__)
NBTWIN_INLINE Batch load_first(const float* from, int count) {
  if (count >= width) return Batch::load_unaligned(from);
  alignas(Batch) float lanes[width]{};
  if (count > 0) std::memcpy(lanes, from, count * sizeof(float));
  return Batch::load_aligned(lanes);
}
NBTWIN_INLINE void store_first(float* to, int count, const Batch& values) {
  if (count >= width) {
    values.store_unaligned(to);
  } else if (count > 0) {
    std::memcpy(to, &values.data, count * sizeof(float));
  }
}
NBTWIN_INLINE void store_chosen(std::uint32_t* to, const Ints& values, unsigned chosen) {
  alignas(Ints) std::int32_t lanes[width];
  values.store_aligned(lanes);
  for (unsigned lane = 0; lane < width; ++lane) {
    *to = lanes[lane];
    to += chosen >> lane & 1U;
  }
}
#endif

NBTWIN_INLINE Ints lane_numbers() {
  alignas(64) static constexpr std::int32_t numbers[]{0, 1, 2,  3,  4,  5,  6,  7,
                                                      8, 9, 10, 11, 12, 13, 14, 15};
  return Ints::load_aligned(numbers);
}

/// A pointer or an integer, about which the compiler may assume nothing. It then neither packs
/// such values into a vector one by one, nor works out so many ahead that they spill.
template <class T>
NBTWIN_INLINE T opaque(T value) {
  asm("" : "+r"(value));
  return value;
}

template <int N>
struct PackMask {
  Mask part[N];
};

/// N batches that go through a formula together, so that the processor overlaps their latencies.
template <int N>
struct Pack {
  /// Mutable, since GCC 12 keeps a struct that is wholly constant out of registers.
  mutable Batch part[N];

  Pack() = default;
  NBTWIN_INLINE explicit Pack(float value) : Pack(Batch(value)) {}
  NBTWIN_INLINE explicit Pack(const Batch& value)
      : Pack([&](int /*k*/) NBTWIN_LAMBDA { return value; }, std::make_integer_sequence<int, N>{}) {
  }

  /// The pack whose k-th batch is `operation(k)`. Built in one expression, not in a loop, which
  /// the compiler would take several times as long to see through.
  template <class Operation>
  NBTWIN_INLINE static Pack of(const Operation& operation) {
    return {operation, std::make_integer_sequence<int, N>{}};
  }
  template <class Operation, int... K>
  NBTWIN_INLINE Pack(const Operation& operation, std::integer_sequence<int, K...> /*each*/)
      : part{operation(K)...} {}

  NBTWIN_INLINE float operator[](int lane) const { return part[0].data[lane]; }
};

using Lanes = Pack<1>;

// NOLINTBEGIN(bugprone-macro-parentheses): the argument is an operator
#define NBTWIN_PACK_OPERATOR(op)                                                     \
  template <int N>                                                                   \
  NBTWIN_INLINE Pack<N> operator op(const Pack<N>& a, const Pack<N>& b) {            \
    return Pack<N>::of([&](int k) NBTWIN_LAMBDA { return a.part[k] op b.part[k]; }); \
  }
// NOLINTEND(bugprone-macro-parentheses)
NBTWIN_PACK_OPERATOR(+)
NBTWIN_PACK_OPERATOR(-)
NBTWIN_PACK_OPERATOR(*)
#undef NBTWIN_PACK_OPERATOR

/// The compiler's division: on Arm, xsimd's may be an approximation.
template <int N>
NBTWIN_INLINE Pack<N> operator/(const Pack<N>& a, const Pack<N>& b) {
  return Pack<N>::of([&](int k) NBTWIN_LAMBDA { return Batch(a.part[k].data / b.part[k].data); });
}

template <int N>
NBTWIN_INLINE Pack<N> operator-(const Pack<N>& a) {
  return Pack<N>::of([&](int k) NBTWIN_LAMBDA { return Batch(-a.part[k].data); });
}
template <int N>
NBTWIN_INLINE PackMask<N> operator<(const Pack<N>& a, const Pack<N>& b) {
  PackMask<N> result;
  NBTWIN_UNROLL
  for (int k = 0; k < N; ++k) result.part[k] = a.part[k] < b.part[k];
  return result;
}

/// Four numbers for each lane.
struct Columns {
  Lanes x, y, z, w;
  [[nodiscard]] NBTWIN_INLINE Vector3<Lanes> xyz() const { return {x, y, z}; }
};

/// Adds the lanes in the order of a warp's butterfly: the upper half onto the lower, and again.
NBTWIN_INLINE Quad fold(const Columns& c) {
  const auto halved = [](const Lanes& first, const Lanes& second) NBTWIN_LAMBDA {
    const Quad a = fold_to_quad(first.part[0]);
    const Quad b = fold_to_quad(second.part[0]);
    return __builtin_shufflevector(a, b, 0, 4, 1, 5) + __builtin_shufflevector(a, b, 2, 6, 3, 7);
  };
  const Quad xy = halved(c.x, c.y);
  const Quad zw = halved(c.z, c.w);
  return __builtin_shufflevector(xy, zw, 0, 1, 4, 5) + __builtin_shufflevector(xy, zw, 2, 3, 6, 7);
}

NBTWIN_INLINE Columns transposed(const Batch& a, const Batch& b, const Batch& c, const Batch& d) {
  const Batch ab_low = interleave_low(a, b);
  const Batch ab_high = interleave_high(a, b);
  const Batch cd_low = interleave_low(c, d);
  const Batch cd_high = interleave_high(c, d);
  return {Lanes(shuffle<0x44>(ab_low, cd_low)), Lanes(shuffle<0xEE>(ab_low, cd_low)),
          Lanes(shuffle<0x44>(ab_high, cd_high)), Lanes(shuffle<0xEE>(ab_high, cd_high))};
}

/// Each lane gets the four floats at `address(lane)`.
template <class Address>
NBTWIN_INLINE Columns load_columns(const Address& address) {
  return transposed(load_quads(address, 0), load_quads(address, 1), load_quads(address, 2),
                    load_quads(address, 3));
}

/// Calls `use(lane, quad)` with each lane's four numbers.
template <class Use>
NBTWIN_INLINE void for_each_row(const Columns& c, const Use& use) {
  const Columns rows = transposed(c.x.part[0], c.y.part[0], c.z.part[0], c.w.part[0]);
  for_each_quad(rows.x.part[0], 0, use);
  for_each_quad(rows.y.part[0], 1, use);
  for_each_quad(rows.z.part[0], 2, use);
  for_each_quad(rows.w.part[0], 3, use);
}

/// The same for three numbers, with any fourth.
template <class Use>
NBTWIN_INLINE void for_each_row(const Vector3<Lanes>& v, const Use& use) {
  const Batch low = interleave_low(v.x.part[0], v.y.part[0]);
  const Batch high = interleave_high(v.x.part[0], v.y.part[0]);
  for_each_quad(shuffle<0x04>(low, v.z.part[0]), 0, use);
  for_each_quad(shuffle<0x5E>(low, v.z.part[0]), 1, use);
  for_each_quad(shuffle<0xA4>(high, v.z.part[0]), 2, use);
  for_each_quad(shuffle<0xFE>(high, v.z.part[0]), 3, use);
}

/// An index for each lane, held in memory, from where it is cheaper to read than from a register.
class Places {
 public:
  Places() = default;
  NBTWIN_INLINE explicit Places(const Ints& index) { set(index); }
  NBTWIN_INLINE void set(const Ints& index) {
    (index << 2).store_aligned(reinterpret_cast<std::int32_t*>(quadrupled_));
    asm("" : "+m"(quadrupled_));
  }

  template <class T>
  [[nodiscard]] NBTWIN_INLINE T* at(T* array, int lane) const {
    using Byte = std::conditional_t<std::is_const_v<T>, const char, char>;
    return reinterpret_cast<T*>(reinterpret_cast<Byte*>(array) + sizeof(T) / 4 * quadrupled_[lane]);
  }

  [[nodiscard]] NBTWIN_INLINE Batch quads(const Float4* array, int first) const {
    return load_quads([&](int lane) NBTWIN_LAMBDA { return &at(array, lane)->x; }, first);
  }
  [[nodiscard]] NBTWIN_INLINE Columns load(const Float4* array) const {
    return transposed(quads(array, 0), quads(array, 1), quads(array, 2), quads(array, 3));
  }

 private:
  /// An address scales an index by 8 at most, and this way reaches elements of 4 to 32 bytes.
  alignas(Ints) std::uint32_t quadrupled_[width];
};

}  // namespace nbtwin::cpu::NBTWIN_SIMD_LEVEL
