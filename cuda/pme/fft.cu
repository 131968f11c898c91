// A convolution in three kernels: z and y of each plane; x, the solve and x again; y and z. Where a
// plane does not fit in shared memory, y gets kernels of its own.
#include "cuda/pme/lines.cuh"
#include "cuda/pme/solve.cuh"
#include "cuda/runtime/launch.cuh"

namespace nbtwin::cuda {
namespace {

constexpr int most_threads = 1024;

struct RowWork {
  Divisor pairs;  ///< Of rows, for each block.
  Divisor points_z, waves_z;
  int blocks_per_plane;
  bool with_y;  ///< A block has a whole plane.
};

template <class Grid>
struct RowArguments : Grid, RowWork {
  using Own = RowWork;

  Held<Grid, MeshView> mesh;
  Held<Grid, MeshChannels> channels;

  NBTWIN_INLINE static RowArguments of(const Grid& grid, const Own& own, const SystemRow& r,
                                       NothingCommon /*common*/) {
    return {grid, own, r.mesh, r.c.step.channels};
  }
};

/// The shared memory of a `RowBlock`, in points.
int row_room(const MeshView& mesh, int pairs, bool with_y) {
  return SharedTables::room(mesh.size.z) + mesh.size.z * (pairs | 1) +
         (with_y ? SharedTables::room(mesh.size.y) + mesh.size.y * mesh.waves_z() : 0);
}

/// One block's pairs of rows, and with them the plane's lines along y.
template <class Grid>
class RowBlock {
 public:
  __device__ __forceinline__ explicit RowBlock(const RowArguments<Grid>& a)
      : a_(a),
        z_tables_(a.mesh.line[2], 0),
        z_lines_{SharedTables::room(a.mesh.size.z), a.pairs.value | 1, a.pairs},
        y_tables_(a.mesh.line[1], z_lines_.at + a.mesh.size.z * z_lines_.pitch, a.with_y),
        y_lines_{y_tables_.at + SharedTables::room(a.mesh.size.y), a.waves_z.value, a.waves_z} {
    const int first_y = a.block() % a.blocks_per_plane * 2 * a.pairs.value;
    first_row_ = a.block() / a.blocks_per_plane * a.mesh.size.y + first_y;
    waves_ = OwnChannel{a.mesh}.spectrum() + first_row_ * a.waves_z.value;
    rows_ = min(a.mesh.size.y - first_y, 2 * a.pairs.value);
  }

  __device__ __forceinline__ void forward() const {
    const MeshView& mesh = a_.mesh;
    const float unit = charge_unit(mesh, a_.channels);
    std::int32_t* counts = OwnChannel{mesh}.charge() + first_row_ * mesh.size.z;
    for_each_item(a_.pairs.value, a_.points_z, [&](int pair, int z) {
      auto* point = reinterpret_cast<std::int32_t*>(&z_lines_(z, pair));
#pragma unroll
      for (int half = 0; half < 2; ++half) {
        const int row = 2 * pair + half;
        if (row < rows_) {
          copy_to_shared(point + half, counts + row * mesh.size.z + z);
        } else {
          point[half] = 0;
        }
      }
    });
    await_copies();
    __syncthreads();
    for (int k = threadIdx.x; k < rows_ * mesh.size.z; k += blockDim.x) counts[k] = 0;
    for_each_item(mesh.size.z, a_.pairs, [&](int z, int pair) {
      const Complex<float> bits = z_lines_(z, pair);
      z_lines_(z, pair) = {static_cast<float>(__float_as_int(bits.re)) * unit,
                           static_cast<float>(__float_as_int(bits.im)) * unit};
    });
    transform<true>(mesh.line[2], z_tables_, z_lines_);

    const std::int32_t* position = z_tables_.positions();
    for_each_item(divide_up(rows_, 2), a_.waves_z, [&](int pair, int k) {
      const TwoWaves<float> waves =
          separate_rows(z_lines_(position[k], pair), z_lines_(position[mirror(k)], pair));
      put(2 * pair, k, waves.first);
      if (2 * pair + 1 < rows_) put(2 * pair + 1, k, waves.second);
    });
    if (!a_.with_y) return;
    transform<true>(mesh.line[1], y_tables_, y_lines_);
    for_each_item(rows_, a_.waves_z,
                  [&](int y, int k) { stored(y, k) = y_lines_(y_tables_.positions()[y], k); });
  }

  __device__ __forceinline__ void backward() const {
    const MeshView& mesh = a_.mesh;
    __syncthreads();
    if (a_.with_y) {
      for_each_item(rows_, a_.waves_z, [&](int y, int k) {
        copy_to_shared(&y_lines_(y_tables_.positions()[y], k), &stored(y, k));
      });
      await_copies();
      transform<false>(mesh.line[1], y_tables_, y_lines_);
    }
    const std::int32_t* position = z_tables_.positions();
    for_each_item(a_.pairs.value, a_.waves_z, [&](int pair, int k) {
      const TwoWaves<float> joined =
          join_rows(get(2 * pair, k), get(2 * pair + 1, k), mirror(k) == k);
      z_lines_(position[k], pair) = joined.first;
      z_lines_(position[mirror(k)], pair) = joined.second;
    });
    transform<false>(mesh.line[2], z_tables_, z_lines_);
    float* potential = OwnChannel{mesh}.potential() + first_row_ * mesh.size.z;
    for_each_item(divide_up(rows_, 2), a_.points_z, [&](int pair, int z) {
      const Complex<float> point = z_lines_(z, pair);
      potential[2 * pair * mesh.size.z + z] = point.re;
      if (2 * pair + 1 < rows_) potential[(2 * pair + 1) * mesh.size.z + z] = point.im;
    });
  }

 private:
  __device__ __forceinline__ int mirror(int k) const { return k == 0 ? 0 : a_.mesh.size.z - k; }
  __device__ __forceinline__ Complex<float>& stored(int row, int k) const {
    return waves_[row * a_.waves_z.value + k];
  }
  __device__ __forceinline__ void put(int row, int k, const Complex<float>& wave) const {
    if (a_.with_y) {
      y_lines_(row, k) = wave;
    } else {
      stored(row, k) = wave;
    }
  }
  __device__ __forceinline__ Complex<float> get(int row, int k) const {
    if (row >= rows_) return {0, 0};
    if (a_.with_y) return y_lines_(row, k);
    return stored(row, k);
  }

  const RowArguments<Grid>& a_;
  SharedTables z_tables_;
  SharedLines z_lines_;
  SharedTables y_tables_;
  SharedLines y_lines_;
  int first_row_, rows_;
  Complex<float>* waves_;  ///< Of the first row.
};

template <bool Forward, class Given>
__global__ __launch_bounds__(most_threads) void row_kernel(NBTWIN_ARGUMENTS Given given) {
  const auto& a = arguments_of(given);
  if (a.lacks_channel()) return;
  const RowBlock block(a);
  await_previous_kernel();
  Forward ? block.forward() : block.backward();
}

template <bool Forward>
Kernel<RowArguments> row_builds() {
  return {row_kernel<Forward>, row_kernel<Forward>};
}

struct ColumnWork {
  int solved_stress;
  int axis;
  int stride;  ///< Between the points of a line; so many lines lie side by side.
  Divisor lines;
  int blocks_per_slab;
  bool forward, backward;  ///< With both, the solve comes between them.
};

template <class Grid>
struct ColumnArguments : SolveArguments<Grid>, ColumnWork {
  using Own = ColumnWork;

  NBTWIN_INLINE static ColumnArguments of(const Grid& grid, const Own& own, const SystemRow& r,
                                          NothingCommon common) {
    return {SolveArguments<Grid>::of(grid, own.solved_stress, r, common), own};
  }
};

template <bool Totals, bool ChargesAlone, class Given>
__global__ __launch_bounds__(most_threads) void column_kernel(NBTWIN_ARGUMENTS Given given) {
  const auto& a = arguments_of(given);
  if (!ChargesAlone && a.lacks_channel()) return;
  const FftLine& plan = a.mesh.line[a.axis];
  const SharedTables tables(plan, 0);
  const SharedLines lines{SharedTables::room(plan.size), a.lines.value, a.lines};
  const std::int32_t* position = tables.positions();
  const int first = a.block() % a.blocks_per_slab * a.lines.value;
  const int present = a.stride - first;
  Complex<float>* start =
      OwnChannel{a.mesh}.spectrum() + a.block() / a.blocks_per_slab * plan.size * a.stride + first;
  __syncthreads();
  await_previous_kernel();

  for_each_item(plan.size, a.lines, [&](int k, int line) {
    copy_to_shared(&lines(a.forward ? k : position[k], line),
                   start + k * a.stride + min(line, present - 1));
  });
  await_copies();
  if (a.forward) transform<true>(plan, tables, lines);
  if (a.forward && a.backward) {
    // The number of lines divides the block, so a thread stays on one line.
    const int line = threadIdx.x % a.lines.value;
    const int y = (first + line) / a.mesh.waves_z();
    const int z = (first + line) % a.mesh.waves_z();
    Solver<Totals, ChargesAlone> solver(a);
    for_each_item(line < present ? plan.size : 0, a.lines, [&](int x, int /*line*/) {
      solver.solve({x, y, z}, lines(position[x], line));
    });
    solver.finish();
  }
  if (a.backward) transform<false>(plan, tables, lines);
  for_each_item(plan.size, a.lines, [&](int k, int line) {
    if (line < present) start[k * a.stride + line] = lines(a.backward ? k : position[k], line);
  });
}

template <bool Totals>
Kernel<ColumnArguments> column_builds(bool charges_alone) {
  if (charges_alone) return {column_kernel<Totals, true>, column_kernel<Totals, true>};
  return {column_kernel<Totals, false>, column_kernel<Totals, false>};
}

int threads_for(const Context& c, int points) {
  return clamped(round_up(points / c.schedule.fft_points_per_thread, +warp_size),
                 c.schedule.fft_least_threads, c.schedule.fft_most_threads);
}

int bytes_of(int points) { return points * static_cast<int>(sizeof(Complex<float>)); }

bool plane_fits(const Context& c) {
  const int bytes = bytes_of(row_room(c.mesh, divide_up(c.mesh.size.y, 2), true));
  return bytes <= c.schedule.fft_plane_bytes;
}

template <bool Forward>
void launch_rows(const Launch& l) {
  const Context& c = l.c;
  const MeshView& mesh = c.mesh;
  const bool with_y = plane_fits(c);
  const int all_pairs = divide_up(mesh.size.y, 2);
  const int blocks_per_plane =
      with_y ? 1 : divide_up(all_pairs, clamped(3000 / mesh.size.z, 3, 16));
  const int pairs = divide_up(all_pairs, blocks_per_plane);
  launch(l, row_builds<Forward>(), "to launch the FFT's row kernel",
         {.blocks = mesh.size.x * blocks_per_plane,
          .threads = threads_for(c, pairs * mesh.size.z),
          .shared_bytes = bytes_of(row_room(mesh, pairs, with_y)),
          .overlapped = c.schedule.overlap_mesh,
          .channels = l.channels()},
         {Divisor::of(pairs), Divisor::of(mesh.size.z), Divisor::of(mesh.waves_z()),
          blocks_per_plane, with_y});
}

void launch_columns(const Launch& l, int stress, int axis, bool forward, bool backward) {
  const Context& c = l.c;

  const MeshView& mesh = c.mesh;
  const int size = mesh.size[axis];
  const int stride = mesh.waves_z() * (axis == 0 ? mesh.size.y : 1);
  const int lines = lines_per_block(size);
  const int blocks_per_slab = divide_up(stride, lines);
  const bool totals = forward && backward && solves_totals(l, stress);
  launch(l,
         (totals ? column_builds<true> : column_builds<false>)(l.has_charges_alone() &&
                                                               stress == no_stress),

         "to launch the FFT's column kernel",
         {.blocks = blocks_per_slab * (axis == 0 ? 1 : mesh.size.x),
          .threads = threads_for(c, lines * size),
          .shared_bytes = bytes_of(SharedTables::room(size) + lines * size),
          .overlapped = c.schedule.overlap_mesh,
          .channels = l.channels()},
         {stress, axis, stride, Divisor::of(lines), blocks_per_slab, forward, backward});
}

}  // namespace

void prepare_convolution(const Context& c, bool for_table) {
  const auto prepare = [&](auto kernel) {
    check(cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize,
                               c.schedule.fft_plane_bytes),
          "to prepare the FFT");
  };
  for (const auto& builds : {row_builds<true>(), row_builds<false>()})
    for_table ? prepare(builds.together) : prepare(builds.alone);
}

void launch_convolution(const Launch& l, int stress) {
  const Context& c = l.c;
  const Stages stages = l.stages;
  const bool forward = stages.has(Stage::fft);
  const bool backward = stages.has(Stage::ifft);
  if (forward) {
    launch_rows<true>(l);
    if (!plane_fits(c)) launch_columns(l, stress, 1, true, false);
    launch_columns(l, stress, 0, true, backward);
  }
  if (!(forward && backward)) {
    if (stages.has(Stage::solve)) launch_solve(l, stress);
    if (backward) launch_columns(l, stress, 0, false, true);
  }
  if (backward) {
    if (!plane_fits(c)) launch_columns(l, stress, 1, false, true);
    launch_rows<false>(l);
  }
}

}  // namespace nbtwin::cuda
