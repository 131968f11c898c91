#include "cuda/pair/reduce.cuh"
#include "cuda/pme/stencil.cuh"
#include "cuda/runtime/launch.cuh"

namespace nbtwin::cuda {
namespace {

struct GatherArguments {
  ReduceArguments reduce;
  Scratch scratch;
  Int3 size;
  const float* potential;
  int tile_points;
  bool with_reduce;
};

/// `potential(a, b, c)` is the value at one of the atom's points.
template <int Order, class Potential>
__device__ __forceinline__ Float3 gradient_at(const Float3& rest, const Potential& potential) {
  return interpolate_gradient<Order>(
      spline<Order>(rest.x), spline<Order>(rest.y), spline<Order>(rest.z),
      [&](int a, int b) { return GridRow<Order>::of([&](int c) { return potential(a, b, c); }); });
}

/// For a patch whose atoms are too far apart for a tile.
template <int Order>
__device__ __noinline__ Float3 gradient_from_grid(const float* grid, Int3 size, GridPlace place) {
  return gradient_at<Order>(place.rest, [&](int a, int b, int c) {
    return grid[grid_index(size, place.point + Int3{a, b, c})];
  });
}

template <bool Exact>
__device__ __forceinline__ void hand_over(const GatherArguments& g, int slot, std::int32_t owner,
                                          const Float3& force, bool is_void) {
  if (g.with_reduce) {
    reduce_slot<Exact>(g.reduce, slot, owner, force, is_void);
  } else {
    add_force<Exact>(g.reduce.w, slot, force);
  }
}

template <int Order, bool Exact>
__global__ __launch_bounds__(patch_size, 6) void gather_kernel(NBTWIN_ARGUMENTS GatherArguments g) {
  extern __shared__ float values[];
  const Workspace& w = g.reduce.w;
  const Triangular<float>& inverse = g.reduce.frame.lattice.inverse;
  const int blocks = gridDim.x - 1;
  if (blockIdx.x == blocks) {
    if (g.with_reduce) close_step(g.reduce);
    return;
  }
  const bool is_void = w.state->step_is_void != 0;
  for_each_patch(g.scratch, blocks, [&](const Patch& patch) {
    const bool present = static_cast<int>(threadIdx.x) < patch.slots;
    const int slot = patch.first_slot + threadIdx.x;
    const std::int32_t owner = present ? w.anchor[slot].atom : no_atom;
    const PatchAtom atom(w.xq, patch, inverse, g.size);
    const GridTile tile(g.size, Order, atom.first_point, atom.place.point);
    Float3 gradient;
    if (tile.points > g.tile_points) {
      gradient = gradient_from_grid<Order>(g.potential, g.size, atom.place);
    } else {
      tile.for_each_point([&](int index, const auto& in_grid) {
        copy_to_shared(values + index, g.potential + in_grid());
      });
      await_copies();
      __syncthreads();
      gradient = gradient_at<Order>(atom.place.rest, [&](int a, int b, int c) {
        return values[tile.corner + a * tile.plane + b * tile.row + c];
      });
    }
    if (!present) return;
    hand_over<Exact>(g, slot, owner, mesh_force(inverse, g.size, atom.charge, gradient), is_void);
  });
}

/// A `GridRow` with each point in a lane of its own.
template <int Lanes>
struct RowInLanes {
  float own;

  __device__ __forceinline__ float operator[](int c) const {
    return __shfl_sync(all_lanes, own, c, Lanes);
  }
  __device__ __forceinline__ RowInLanes operator+(const RowInLanes& other) const {
    return {own + other.own};
  }
  __device__ __forceinline__ friend RowInLanes operator*(float scale, const RowInLanes& row) {
    return {scale * row.own};
  }
};

template <int Order>
__global__ __launch_bounds__(direct_threads) void direct_gather_kernel(
    NBTWIN_ARGUMENTS GatherArguments g) {
  constexpr int lanes = lanes_per_atom(Order);
  const Workspace& w = g.reduce.w;
  const Triangular<float>& inverse = g.reduce.frame.lattice.inverse;
  if (blockIdx.x == 0) {
    if (g.with_reduce) close_step(g.reduce);
    return;
  }
  const int slot = (thread_in_grid() - direct_threads) / lanes;
  const int c = min(thread_in_grid() % lanes, Order - 1);
  const Float4 xq = w.xq[slot];
  const std::int32_t owner = w.anchor[slot].atom;
  const bool is_void = w.state->step_is_void != 0;
  if (slot >= w.state->cluster_count * cluster_size) return;  // Whole warps.

  const GridPlace place = grid_place(inverse, g.size, xq.w != 0 ? xq : Float4{});
  const Float3 gradient = interpolate_gradient<Order>(
      spline<Order>(place.rest.x), spline<Order>(place.rest.y), spline<Order>(place.rest.z),
      [&](int a, int b) {
        return RowInLanes<lanes>{g.potential[grid_index(g.size, place.point + Int3{a, b, c})]};
      });
  if (c != 0) return;
  hand_over<false>(g, slot, owner, mesh_force(inverse, g.size, xq.w, gradient), is_void);
}

struct PickKernel {
  bool direct, exact;
  template <int Order>
  auto operator()() const {
    if (direct) return &direct_gather_kernel<Order>;
    return exact ? &gather_kernel<Order, true> : &gather_kernel<Order, false>;
  }
};

}  // namespace

void launch_gather(const Context& c, const Job& job, Stages stages, cudaStream_t stream) {
  const bool direct = is_direct(c, job);
  const Shape tiled{c.schedule.patch_blocks + 1, patch_size,
                    c.schedule.tile_points * static_cast<int>(sizeof(float))};
  const Shape shape = direct ? Shape{direct_blocks(c) + 1, direct_threads} : tiled;
  launch(pick_spline_order(c.mesh.order, PickKernel{direct, c.plan->settings.exact}),
         "to launch the gather kernel", shape, stream,
         {reduce_arguments(c, job), c.scratch, c.mesh.size, c.mesh.potential,
          c.schedule.tile_points, stages.has(Stage::reduce)});
}

}  // namespace nbtwin::cuda
