#include "extras/jobs.hpp"

#include <array>

#include "cpu/simd/kernels.hpp"
#include "cpu/simd/pack.hpp"

namespace nbtwin::cpu::NBTWIN_SIMD_LEVEL {
namespace {

/// See extras/list_jobs.hpp.
struct Warp {
  static constexpr int batches = chunk_size / width;
  static constexpr int highest_degree = any_degree;
  using Real = Pack<batches>;
  using Math = PackMath<true>;
  template <class T>
  using Each = std::array<T, chunk_size>;

  template <class Value>
  NBTWIN_INLINE static auto each(const Value& value) {
    Each<decltype(value(0))> values;
    for (int lane = 0; lane < chunk_size; ++lane) values[lane] = value(lane);
    return values;
  }
  template <class Value>
  NBTWIN_INLINE static Real pack(const Value& value) {
    const Each<float> values = each(value);
    return Real::of([&](int k) NBTWIN_LAMBDA {
      return Batch::load_unaligned(&values[std::size_t{width} * k]);
    });
  }
  NBTWIN_INLINE static Each<float> unpack(const Real& real) {
    Each<float> values;
    NBTWIN_UNROLL
    for (int k = 0; k < batches; ++k) real.part[k].store_unaligned(&values[std::size_t{width} * k]);
    return values;
  }
  template <class Work>
  NBTWIN_INLINE static void for_lanes(const Work& work) {
    for (int lane = 0; lane < chunk_size; ++lane) work(lane);
  }
  template <class Work>
  NBTWIN_INLINE static void once(const Work& work) {
    work();
  }
  NBTWIN_INLINE static float sum(const Real& real) {
    Real folded = real;
    NBTWIN_UNROLL
    for (int half = batches / 2; half > 0; half /= 2) {
      for (int k = 0; k < half; ++k) folded.part[k] += folded.part[k + half];
    }
    const Quad quad = fold_to_quad(folded.part[0]);
    return (quad[0] + quad[2]) + (quad[1] + quad[3]);
  }
  template <class Value>
  NBTWIN_INLINE static int least(const Value& value) {
    int result = nobody;
    for (int lane = 0; lane < chunk_size; ++lane) result = lesser(result, value(lane));
    return result;
  }
};

template <class Job>
[[gnu::flatten, gnu::noinline]] void run_items(const Job& given, int worker, int first, int end) {
  const Job job = given;  // No sum can then overwrite it, as far as the compiler knows.
  for (int item = first; item < end; ++item) {
    if constexpr (extras::takes_warp<Job>) {
      job.template run<Warp>(item, worker);
    } else {
      job(item, worker);
    }
  }
}

}  // namespace

void run_job(const extras::AnyJob& any, int worker, int first, int end) {
  std::visit([&](const auto& job) { run_items(job, worker, first, end); }, any.job);
}

}  // namespace nbtwin::cpu::NBTWIN_SIMD_LEVEL
