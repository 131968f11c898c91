// What the kernels that go through lists share: a cluster's reach, and reading a list ahead.
#pragma once

#include "cuda/runtime/warp.cuh"
#include "layout/reach.hpp"

namespace nbtwin::cuda {

/// See `Excess`.
struct Within {
  bool of_charge, of_vdw;
};

/// A cluster's atoms, in registers.
class Reach {
 public:
  __device__ __forceinline__ Reach(const Workspace& w, int cluster, float radius, float shortfall)
      : reach_(in_global(w.xq) + cluster * cluster_size, in_global(w.type) + cluster * cluster_size,
               radius, shortfall) {}

  /// The whole warp calls it.
  __device__ __forceinline__ Within operator()(const Float3& j) const {
    Excess<float> excess = reach_.quickly<ScalarMath<true>>(j);
    const bool is_sure =
        fabsf(excess.of_charge) > reach_.doubt && fabsf(excess.of_vdw) > reach_.doubt;
    if (__builtin_expect(!__all_sync(all_lanes, is_sure), 0))
      excess = reach_.exactly<ScalarMath<true>>(j);
    return {excess.of_charge < 0, excess.of_vdw < 0};
  }

 private:
  ClusterReach reach_;
};

/// The shifts of the neighbouring boxes, one in each lane. A shuffle reads only the low bits of its
/// lane number, which are an entry's image.
class ImageShifts {
 public:
  __device__ __forceinline__ ImageShifts(const Workspace& w, Images images,
                                         const Triangular<float>& box)
      : own_(w.shifts[lane()]), images_(images), box_(box) {
    static_assert(1 << Images::neighbour_bits == warp_size);
  }

  __device__ __forceinline__ std::uint32_t slot_of(Entry entry) const {
    return images_.slot_of(entry);
  }

  /// The whole warp calls it.
  __device__ __forceinline__ Float4 apply(const Float4& xq, Entry entry) const {
    if (!images_.are_neighbours()) {
      const Float3 x = xq.xyz() + images_.far_shift(box_, entry);
      return {x.x, x.y, x.z, xq.w};
    }
    return {xq.x + __shfl_sync(all_lanes, own_.x, entry),
            xq.y + __shfl_sync(all_lanes, own_.y, entry),
            xq.z + __shfl_sync(all_lanes, own_.z, entry), xq.w};
  }

 private:
  Float4 own_;
  Images images_;
  const Triangular<float>& box_;
};

/// Starts bringing a list's first 32 chunks into the second-level cache.
__device__ __forceinline__ void prefetch_list(const Entry* entries, int count) {
  if (lane() * chunk_size < count)
    asm volatile("prefetch.global.L2 [%0];" : : "l"(entries + lane() * chunk_size));
}

/// A value on its way from global memory to one thread. It travels through shared memory where the
/// device can do that: a load into a register shares its scoreboard with others, and the compiler
/// sinks it towards its use, so the warp ends up waiting for it.
template <class T, int Threads>
class Prefetch {
 public:
  __device__ __forceinline__ void issue(const T* from) {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
    asm volatile("cp.async.ca.shared.global [%0], [%1], %2;"
                 :
                 : "r"(static_cast<std::uint32_t>(__cvta_generic_to_shared(&place()))), "l"(from),
                   "n"(sizeof(T))
                 : "memory");
#else
    place() = *from;
#endif
  }
  /// After `await_copies`.
  __device__ __forceinline__ T take() { return place(); }

 private:
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
  __device__ __forceinline__ static T& place() {
    __shared__ T places[Threads];
    return places[threadIdx.x];
  }
#else
  __device__ __forceinline__ T& place() { return value_; }
  T value_;
#endif
};

/// Takes a warp through a list, a chunk at a time, while the next chunk's atoms and the entries
/// after those are on their way. That reads three chunks past the list's end, which is safe because
/// storage has spare chunks and every word in it names some slot.
template <int Threads>
class EntryStream {
 public:
  __device__ __forceinline__ EntryStream(const Workspace& w, Images images,
                                         const Triangular<float>& box, const Entry* entries,
                                         int count, bool with_types)
      : entry(__ldcg(entries + lane())),
        shifts_(w, images, box),
        upcoming_(__ldcg(entries + lane() + chunk_size)),
        next_(entries + lane() + 2 * chunk_size),
        xq_of_(in_global(w.xq)),
        type_of_(in_global(w.type)) {
    prefetch_list(entries, count);
    const Float4 first = xq_of_[shifts_.slot_of(entry)];
    if (with_types) type = type_of_[shifts_.slot_of(entry)];
    ask(with_types);
    xq = shifts_.apply(first, entry);
  }
  __device__ __forceinline__ ~EntryStream() { await_copies(); }

  /// The type is right if this call and the last asked for it.
  __device__ __forceinline__ void advance(bool with_types) {
    await_copies();
    entry = upcoming_;
    upcoming_ = entry_prefetch_.take();
    xq = shifts_.apply(xq_prefetch_.take(), entry);
    if (with_types) type = type_prefetch_.take();
    ask(with_types);
  }

  Entry entry;
  Float4 xq;  ///< At the entry's image.
  std::int32_t type;

 private:
  __device__ __forceinline__ void ask(bool with_types) {
    xq_prefetch_.issue(xq_of_ + shifts_.slot_of(upcoming_));
    if (with_types) type_prefetch_.issue(type_of_ + shifts_.slot_of(upcoming_));
    entry_prefetch_.issue(next_);
    next_ += chunk_size;
  }

  ImageShifts shifts_;
  Entry upcoming_;
  const Entry* next_;
  // Copies, since a batch's workspace is in global memory.
  const Float4* xq_of_;
  const std::int32_t* type_of_;
  Prefetch<Float4, Threads> xq_prefetch_;
  Prefetch<std::int32_t, Threads> type_prefetch_;
  Prefetch<Entry, Threads> entry_prefetch_;
};

}  // namespace nbtwin::cuda
