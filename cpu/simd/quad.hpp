// The small vectors that every SIMD level has.
#pragma once

#include <cstdint>

namespace nbtwin::cpu {

inline constexpr int widest_batch = 16;

/// Four numbers as one value of the compiler's, at any alignment.
using Quad = float __attribute__((vector_size(16), aligned(4), may_alias));
using IntQuad = std::uint32_t __attribute__((vector_size(16), aligned(4), may_alias));

}  // namespace nbtwin::cpu
