#pragma once

#include <climits>

#include "cuda/runtime/context.hpp"
#include "cuda/runtime/sums.cuh"
#include "physics/spline.hpp"

// A block takes a patch of atoms, a thread each. They touch a small box of the grid, which the
// block keeps in shared memory.
namespace nbtwin::cuda {

/// In the direct kernels, one lane takes each of an atom's points along z. That is more traffic
/// than a tile makes, but far less work in a row for a thread, which is what a small system waits
/// for.
NBTWIN_INLINE constexpr int lanes_per_atom(int order) { return order <= 4 ? 4 : 8; }
inline constexpr int direct_threads = 128;

/// They cover the slots exactly.
inline int direct_blocks(const Context& c) {
  return c.w.slot_capacity / (direct_threads / lanes_per_atom(c.mesh.order));
}

/// The box of grid points around a patch's atoms.
class GridTile {
 public:
  /// The whole block calls it. `first` is the grid point of the patch's first atom.
  __device__ __forceinline__ GridTile(const Int3& size, int order, const Int3& first,
                                      const Int3& own)
      : size_(size) {
    constexpr int warps = patch_size / warp_size;
    __shared__ int extremes[warps][6];
    int from_first[3];
#pragma unroll
    for (int axis = 0; axis < 3; ++axis) {
      int offset = own[axis] - first[axis];
      if (2 * offset > size[axis]) offset -= size[axis];
      if (2 * offset < -size[axis]) offset += size[axis];
      from_first[axis] = offset;
      const int below = warp_max(-offset);
      const int above = warp_max(offset);
      if (lane() == 0 && threadIdx.y == 0) {
        extremes[warp_in_block()][axis] = below;
        extremes[warp_in_block()][3 + axis] = above;
      }
    }
    __syncthreads();
    int most[6]{};
#pragma unroll
    for (int k = 0; k < 6 * warps; ++k) most[k % 6] = max(most[k % 6], extremes[k / 6][k % 6]);

    const Int3 below{most[0], most[1], most[2]};
    const Int3 extent = below + Int3{most[3] + order, most[4] + order, most[5] + order};
    const Int3 start = first - below + size;
    origin_ = {wrapped(start.x, size.x), wrapped(start.y, size.y), wrapped(start.z, size.z)};
    row = extent.z | 1;  // An odd pitch spreads the rows over the banks.
    plane = extent.y * row;
    rows_in_plane_ = extent.y;
    points = static_cast<int>(min(static_cast<long long>(extent.x) * plane, 1LL * INT_MAX));
    corner = (from_first[0] + below.x) * plane + (from_first[1] + below.y) * row + from_first[2] +
             below.z;
  }

  /// The function from an index in the tile to one in the grid.
  __device__ __forceinline__ auto to_grid() const {
    return [this, by_row = Divisor::of(row), by_plane = Divisor::of(rows_in_plane_)](int index) {
      const int rows = by_row.quotient(index);
      const int x = by_plane.quotient(rows);
      const Int3 p = origin_ + Int3{x, rows - x * rows_in_plane_, index - rows * row};
      return grid_index(size_,
                        {wrapped(p.x, size_.x), wrapped(p.y, size_.y), wrapped(p.z, size_.z)});
    };
  }

  /// The block calls `use(index in the tile, function that gives the index in the grid)`.
  template <class Use>
  __device__ __forceinline__ void for_each_point(const Use& use) const {
    const auto in_grid = to_grid();
#pragma unroll 4
    for (int index = threadIdx.x; index < points; index += patch_size) {
      use(index, [&] { return in_grid(index); });
    }
  }

  int row, plane, points;
  int corner;  ///< Of this thread's atom.

 private:
  Int3 size_, origin_;
  int rows_in_plane_;
};

/// See `Launch::has_charges_alone`.
template <bool ChargesAlone>
struct Channel {
  const MeshChannel& given;
  int index;

  __device__ __forceinline__ Channel(const MeshChannels& all, int wanted)
      : given(all.at[ChargesAlone ? 0 : wanted]), index(ChargesAlone ? 0 : wanted) {}

  __device__ __forceinline__ float source(float charge, std::int32_t atom) const {
    return ChargesAlone ? charge : given.source(charge, atom);
  }
  __device__ __forceinline__ float source_at(const Workspace& w, int slot, float charge) const {
    return ChargesAlone || given.sources == nullptr ? charge : source(0, w.anchor[slot].atom);
  }
};

/// This thread's atom of a patch. Where there is none, or it has no source and is not `wanted` all
/// the same, the thread stands at the patch's first atom, so that it does not widen the tile.
struct PatchAtom {
  float source;
  GridPlace place;
  Int3 first_point;

  template <bool ChargesAlone>
  __device__ __forceinline__ PatchAtom(const Workspace& w, const Channel<ChargesAlone>& channel,
                                       const Patch& patch, const Triangular<float>& inverse,
                                       const Int3& size, bool wanted = false) {
    const bool present = static_cast<int>(threadIdx.x) < patch.slots;
    const int slot = patch.first_slot + (present ? threadIdx.x : 0);
    const Float4 first = w.xq[patch.first_slot];
    const Float4 own = w.xq[slot];
    source = present ? channel.source_at(w, slot, own.w) : 0;
    place = grid_place(inverse, size, source != 0 || wanted ? own : first);
    first_point = grid_place(inverse, size, first).point;
  }
};

/// Calls `work(patch)` for each of the patches that `block` of `blocks` takes.
template <class Work>
__device__ __forceinline__ void for_each_patch(const Scratch& scratch, int block, int blocks,
                                               const Work& work) {
  Patch patch = scratch.patches[block];
  const int count = *scratch.patch_count;
  for (int index = block; index < count;) {
    work(patch);
    index += blocks;
    if (index >= count) break;
    patch = scratch.patches[index];
    __syncthreads();
  }
}

}  // namespace nbtwin::cuda
