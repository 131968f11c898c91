#include "cuda/runtime/prepare.hpp"

#include "cuda/runtime/launch.cuh"

namespace nbtwin::cuda {
namespace {

Shape thread_for_each(int systems) { return {divide_up(systems, +warp_size), warp_size}; }

__global__ void prepare_kernel(NBTWIN_ARGUMENTS Preparation p) {
  const int system = thread_in_grid();
  if (system >= p.count) return;
  SystemRow& row = p.rows[system];
  const bool follows = p.boxes.data != nullptr;
  const Box box = follows ? box_at(p.boxes, system) : Box{};
  bool is_ready = row.stamp == p.stamp;
#pragma unroll
  for (int k = 0; k < 9; ++k)
    is_ready &= box.vectors[k / 3][k % 3] == row.box.vectors[k / 3][k % 3];
  if (is_ready) return;

  StepState state = p.states[system];
  const Geometry geometry = follows ? follow_box(state, box, row.constants, row.c.request)
                                    : make_geometry(row.constants, state.box);
  set_up_step(row.c.step, row.place.part_of(p.buffers), row.constants, row.c.request, state,
              geometry, row.c.w);
  row.stamp = p.stamp;
  row.box = box;
}

struct Store {
  StepData data;
  SystemRow* row;
};

__global__ void store_kernel(NBTWIN_ARGUMENTS Store s) {
  const auto* from = reinterpret_cast<const std::uint32_t*>(&s.data);
  auto* to = reinterpret_cast<std::uint32_t*>(&s.row->c.step);
  for (int k = threadIdx.x; k < sizeof(StepData) / sizeof(*to); k += blockDim.x) to[k] = from[k];
}

struct Extents {
  const SystemRow* rows;
  int count;
  Extent* to;
};

__global__ void extent_kernel(NBTWIN_ARGUMENTS Extents e) {
  const int system = thread_in_grid();
  if (system >= e.count) return;
  Extent& extent = e.rows[system].c.w.notes->extent;
  e.to[system] = extent;
  extent = {};
}

}  // namespace

void launch_preparation(const Preparation& preparation, cudaStream_t stream) {
  launch(prepare_kernel, "to prepare the systems", thread_for_each(preparation.count), stream,
         preparation);
}

void launch_store(SystemRow* row, const StepData& data, cudaStream_t stream) {
  launch(store_kernel, "to prepare the system", {1, warp_size}, stream, {data, row});
}

void launch_extents(const SystemRow* rows, int count, Extent* extents, cudaStream_t stream) {
  launch(extent_kernel, "to fetch the extents", thread_for_each(count), stream,
         {rows, count, extents});
}

}  // namespace nbtwin::cuda
