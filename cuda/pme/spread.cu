#include "cuda/pme/stencil.cuh"
#include "cuda/runtime/launch.cuh"

namespace nbtwin::cuda {
namespace {

struct SpreadArguments {
  Workspace w;
  Scratch scratch;
  Frame frame;
  Positions positions;
  Int3 size;
  float to_grid_charge;
  std::int32_t* charge;
  int tile_points;
};

/// Calls `add(a, b, charge in that row, spline along z)` for each of an atom's rows of points.
template <int Order, class Add>
__device__ __forceinline__ void for_each_row(float charge, const Float3& rest, const Add& add) {
  if (charge == 0) return;
  const auto x = spline<Order>(rest.x);
  const auto y = spline<Order>(rest.y);
  const auto z = spline<Order>(rest.z);
#pragma unroll
  for (int a = 0; a < Order; ++a) {
#pragma unroll
    for (int b = 0; b < Order; ++b) add(a, b, charge * x.weight[a] * y.weight[b], z);
  }
}

/// Calls `add(a, b, c, count)` for each of an atom's points.
template <int Order, class Add>
__device__ __forceinline__ void spread_atom(float charge, const Float3& rest, const Add& add) {
  for_each_row<Order>(charge, rest, [&](int a, int b, float in_row, const auto& z) {
#pragma unroll
    for (int c = 0; c < Order; ++c) add(a, b, c, to_grid_charge(in_row * z.weight[c]));
  });
}

/// Returns the new sum. Its first use waits for memory, so callers make several before any use.
__device__ __forceinline__ std::uint32_t add_to_grid(std::int32_t* point, std::int32_t count) {
  return static_cast<std::uint32_t>(atomicAdd(point, count)) + count;
}

/// For a patch whose atoms are too far apart for a tile.
template <int Order>
__device__ __noinline__ void spread_to_grid(std::int32_t* grid, Int3 size, float charge,
                                            GridPlace place, Faults* faults) {
  std::uint32_t marks = 0;
  spread_atom<Order>(charge, place.rest, [&](int a, int b, int c, std::int32_t count) {
    watch_grid_sum(marks, add_to_grid(grid + grid_index(size, place.point + Int3{a, b, c}), count));
  });
  if (grid_overflowed(marks)) faults->grid_overflow = 1;
}

/// A thread has several additions under way before it waits for their sums.
__device__ __forceinline__ void add_tile(const SpreadArguments& s, const GridTile& tile,
                                         const std::int32_t* counts) {
  constexpr int at_once = 8;
  const auto in_grid = tile.to_grid();
  std::uint32_t marks = 0;
  for (int first = threadIdx.x; first < tile.points; first += at_once * patch_size) {
    std::int32_t count[at_once];
    std::uint32_t before[at_once]{};
#pragma unroll
    for (int k = 0; k < at_once; ++k) {
      const int index = first + k * patch_size;
      count[k] = index < tile.points ? counts[index] : 0;
      if (count[k] != 0) before[k] = atomicAdd(s.charge + in_grid(index), count[k]);
    }
#pragma unroll
    for (int k = 0; k < at_once; ++k) watch_grid_sum(marks, before[k] + count[k]);
  }
  if (grid_overflowed(marks)) s.w.faults->grid_overflow = 1;
}

template <int Order>
__global__ __launch_bounds__(patch_size, 8) void spread_kernel(NBTWIN_ARGUMENTS SpreadArguments s) {
  extern __shared__ std::int32_t counts[];
  await_previous_kernel();
  for_each_patch(s.scratch, gridDim.x, [&](const Patch& patch) {
    const PatchAtom atom(s.w.xq, patch, s.frame.lattice.inverse, s.size);
    const float charge = atom.charge * (s.to_grid_charge * gain_of(s.w.grid_gain));
    const GridTile tile(s.size, Order, atom.first_point, atom.place.point);
    if (tile.points > s.tile_points)
      return spread_to_grid<Order>(s.charge, s.size, charge, atom.place, s.w.faults);

    for (int index = threadIdx.x; index < tile.points; index += patch_size) counts[index] = 0;
    __syncthreads();
    spread_atom<Order>(charge, atom.place.rest, [&](int a, int b, int c, std::int32_t count) {
      atomicAdd(counts + tile.corner + a * tile.plane + b * tile.row + c, count);
    });
    __syncthreads();
    add_tile(s, tile, counts);
  });
}

/// With `Early`, from the caller's positions in the caller's order.
template <int Order, bool Early>
__global__ __launch_bounds__(direct_threads) void direct_spread_kernel(
    NBTWIN_ARGUMENTS SpreadArguments s) {
  await_previous_kernel();
  const int index = thread_in_grid() / lanes_per_atom(Order);
  const int c = thread_in_grid() % lanes_per_atom(Order);
  Float4 xq;
  if constexpr (Early) {
    if (index >= s.w.topology.atom_count) return;
    const Float3 x = wrap(s.frame, read_position(s.positions, index)).x;
    xq = {x.x, x.y, x.z, s.w.topology.charge[index]};
  } else {
    xq = s.w.xq[index];
    if (index >= s.w.state->cluster_count * cluster_size) return;
  }
  if (c >= Order) return;
  const GridPlace place = grid_place(s.frame.lattice.inverse, s.size, xq);
  std::uint32_t marks = 0;
  for_each_row<Order>(
      xq.w * (s.to_grid_charge * gain_of(s.w.grid_gain)), place.rest,
      [&](int a, int b, float in_row, const auto& z) {
        float weight = z.weight[0];
#pragma unroll
        for (int k = 1; k < Order; ++k) weight = k == c ? z.weight[k] : weight;
        std::int32_t* point = s.charge + grid_index(s.size, place.point + Int3{a, b, c});
        watch_grid_sum(marks, add_to_grid(point, to_grid_charge(in_row * weight)));
      });
  if (grid_overflowed(marks)) s.w.faults->grid_overflow = 1;
}

struct PickKernel {
  bool direct, early;
  template <int Order>
  auto operator()() const {
    if (direct)
      return early ? &direct_spread_kernel<Order, true> : &direct_spread_kernel<Order, false>;
    return &spread_kernel<Order>;
  }
};

}  // namespace

void launch_spread(const Context& c, const Job& job, bool early, cudaStream_t stream) {
  const bool direct = is_direct(c, job);
  const Shape tiled{c.schedule.patch_blocks, patch_size,
                    c.schedule.tile_points * static_cast<int>(sizeof(std::int32_t))};
  const Shape shape = direct ? Shape{direct_blocks(c), direct_threads} : tiled;
  launch(pick_spline_order(c.mesh.order, PickKernel{direct, early}), "to launch the spread kernel",
         shape, stream,
         {c.w, c.scratch, job.frame, job.positions, c.mesh.size, c.mesh.to_grid_charge,
          c.mesh.charge, c.schedule.tile_points});
}

}  // namespace nbtwin::cuda
