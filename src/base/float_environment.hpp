// The floating-point modes that the library computes in.
#pragma once

#include <cstdint>

#if defined(__x86_64__)
#include <xmmintrin.h>
#endif

namespace nbtwin {

/// While it lives, this thread computes as the GPU does: round to nearest, denormals flushed, no
/// traps. The caller's modes and exception flags come back afterwards.
class FloatEnvironment {
 public:
  FloatEnvironment() : saved_(get()) { set(ours); }
  ~FloatEnvironment() { set(saved_); }
  FloatEnvironment(const FloatEnvironment&) = delete;
  FloatEnvironment& operator=(const FloatEnvironment&) = delete;

 private:
#if defined(__x86_64__)
  using Register = std::uint32_t;
  static constexpr Register ours = 0x9FC0;
  static Register get() { return _mm_getcsr(); }
  static void set(Register value) { _mm_setcsr(value); }
#elif defined(__aarch64__)
  struct Register {
    std::uint64_t control, status;
  };
  static constexpr Register ours{1U << 24U, 0};
  static Register get() {
    Register value{};
    asm volatile("mrs %0, fpcr; mrs %1, fpsr" : "=r"(value.control), "=r"(value.status));
    return value;
  }
  static void set(Register value) {
    asm volatile("msr fpcr, %0; msr fpsr, %1" : : "r"(value.control), "r"(value.status) : "memory");
  }
#else
#error "nbtwin runs on x86-64 and 64-bit Arm"
#endif
  Register saved_;
};

}  // namespace nbtwin
