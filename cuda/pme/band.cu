// The convolution of a small grid with the prolate splitting, in fast mode.
//
// An FFT of such a grid spends its time on starting three kernels, and on long chains of dependent
// instructions. But the splitting has only a band of waves, about three quarters of each axis, and
// plain sums over that band are short loops with one thread for each result. A block takes one wave
// along x through the whole grid, and then has all that it needs for y, z, the solve and the way
// back. A second kernel adds up the waves along x.
#include "cuda/pme/solve.cuh"
#include "cuda/runtime/launch.cuh"

namespace nbtwin::cuda {
namespace {

/// A larger block would have to wait for an empty multiprocessor, and hold up the pair kernel's.
constexpr int band_threads = 512;
constexpr int sum_threads = 256;

/// Sums along the first index of `in[point][line]`, into `out[line][result]`.
struct BandPass {
  int size;                 ///< Of the axis.
  int twiddles_at;          ///< In shared memory, like the two planes.
  int first_point, points;  ///< The first is negative on the way back, where the points are waves.
  int highest;              ///< The results are those from minus this to this.
  int at_zero, below_zero;  ///< What is added to a result's number for its place.
  Divisor lines;
  int in_pitch, out_pitch;
  float sign;  ///< Of the exponent.
};

struct BandArguments {
  SolveArguments<WholeGrid> solve;
  Int3 band;  ///< The highest wave number along each axis.
  BandPass passes[4];
  Divisor points_z, waves_z;
  int plane_room;
};

extern __shared__ Complex<float> band_memory[];

/// A thread takes a result and its mirror image, which share their sums of cosines and of sines.
__device__ __forceinline__ void run_pass(const BandPass& p, const Complex<float>* in,
                                         Complex<float>* out) {
  const Complex<float>* twiddles = band_memory + p.twiddles_at;
#pragma unroll 1
  for (int item = threadIdx.x; item < (p.highest + 1) * p.lines.value; item += blockDim.x) {
    const int k = p.lines.quotient(item);
    const int line = item - k * p.lines.value;
    Complex<float> cosines{0, 0};
    Complex<float> sines{0, 0};
    unsigned angle = p.first_point == 0 ? 0 : (p.size + p.first_point) * k % p.size;
    const Complex<float>* point = in + line;
#pragma unroll 4
    for (int n = 0; n < p.points; ++n, point += p.in_pitch) {
      const Complex<float> v = *point;
      const Complex<float> w = twiddles[angle];
      cosines = {fmaf(v.re, w.re, cosines.re), fmaf(v.im, w.re, cosines.im)};
      sines = {fmaf(v.re, w.im, sines.re), fmaf(v.im, w.im, sines.im)};
      angle = min(angle + k, angle + k - p.size);
    }
    const Complex<float> turned{-p.sign * sines.im, p.sign * sines.re};
    out[line * p.out_pitch + p.at_zero + k] = cosines + turned;
    if (k > 0 && 2 * k < p.size) out[line * p.out_pitch + p.below_zero - k] = cosines - turned;
  }
}

template <bool Totals, bool ChargesAlone>
__global__ __launch_bounds__(band_threads) void band_kernel(NBTWIN_ARGUMENTS BandArguments a) {
  const MeshView& mesh = a.solve.mesh;
  const int wave_x = blockIdx.x;
  const int plane_points = mesh.size.y * mesh.size.z;
  Complex<float>* in = band_memory;
  Complex<float>* out = in + a.plane_room;
  Complex<float>* const along_x = out + a.plane_room;
  const auto copy_twiddles = [&](int axis, int step, Complex<float>* to) {
    const FftLine& line = mesh.line[axis];
#pragma unroll 1
    for (int k = threadIdx.x; k < line.size; k += blockDim.x)
      to[k] = line.twiddle[k * step % line.size];
  };
  copy_twiddles(0, wave_x, along_x);
  copy_twiddles(1, 1, band_memory + a.passes[0].twiddles_at);
  copy_twiddles(2, 1, band_memory + a.passes[1].twiddles_at);
  __syncthreads();
  await_previous_kernel();

  const float unit = charge_unit(mesh, a.solve.channels);
#pragma unroll 1
  for (int point = threadIdx.x; point < plane_points; point += blockDim.x) {
    constexpr int at_once = 16;
    const std::int32_t* counts = OwnChannel{mesh}.charge() + point;
    Complex<float> sum{0, 0};
#pragma unroll 1
    for (int first = 0; first < mesh.size.x; first += at_once) {
      std::int32_t count[at_once];
#pragma unroll
      for (int k = 0; k < at_once; ++k)
        count[k] = first + k < mesh.size.x ? __ldcg(counts + (first + k) * plane_points) : 0;
#pragma unroll
      for (int k = 0; k < at_once; ++k) {
        const Complex<float> w = along_x[min(first + k, mesh.size.x - 1)];
        const auto charge = static_cast<float>(count[k]);
        sum = {fmaf(charge, w.re, sum.re), fmaf(-charge, w.im, sum.im)};
      }
    }
    in[point] = unit * sum;
  }

#pragma unroll 1
  for (int pass = 0; pass < 4; ++pass) {
    __syncthreads();
    if (pass == 2) {
      Solver<Totals, ChargesAlone> solver(a.solve);
#pragma unroll 1
      for (int item = threadIdx.x; item < (2 * a.band.y + 1) * a.waves_z.value;
           item += blockDim.x) {
        const int row = a.waves_z.quotient(item);
        const Int3 n{wave_x, row - a.band.y, item - row * a.waves_z.value - a.band.z};
        solver.solve({n.x, abs(n.y), abs(n.z)}, n, wave_x == 0 ? 1 : 2, in[item]);
      }
      solver.finish();
      __syncthreads();
    }
    run_pass(a.passes[pass], in, out);
    Complex<float>* const spent = in;
    in = out;
    out = spent;
  }
  __syncthreads();
  Complex<float>* const result = OwnChannel{mesh}.spectrum() + wave_x * plane_points;
#pragma unroll 1
  for (int point = threadIdx.x; point < plane_points; point += blockDim.x) {
    const int y = a.points_z.quotient(point);
    result[point] = in[point + y * (a.passes[3].out_pitch - mesh.size.z)];
  }
}

struct SumArguments {
  MeshView mesh;
  int highest;
  Divisor plane_points;
};

/// A thread has one point of the grid. It also clears the charge there, for the next step.
__global__ __launch_bounds__(sum_threads) void band_sum_kernel(NBTWIN_ARGUMENTS SumArguments a) {
  constexpr int at_once = 16;
  const MeshView& mesh = a.mesh;
  const int point = thread_in_grid();
  const int x = min(a.plane_points.quotient(point), mesh.size.x - 1);
  for (int k = threadIdx.x; k < mesh.size.x; k += sum_threads)
    band_memory[k] = mesh.line[0].twiddle[k];
  __syncthreads();
  await_previous_kernel();
  if (point >= mesh.points()) return;
  const auto* waves = reinterpret_cast<const float2*>(OwnChannel{mesh}.spectrum()) + point -
                      x * a.plane_points.value;
  float sum = 0;
  unsigned angle = 0;
#pragma unroll 1
  for (int first = 0; first <= a.highest; first += at_once) {
    float2 wave[at_once];
#pragma unroll
    for (int k = 0; k < at_once; ++k)
      wave[k] =
          first + k <= a.highest ? __ldcg(waves + (first + k) * a.plane_points.value) : float2{};
    if (first == 0) wave[0].x *= 0.5F;  // The others also stand for their mirror images.
#pragma unroll
    for (int k = 0; k < at_once; ++k) {
      const Complex<float> w = band_memory[angle];
      sum = fmaf(wave[k].x, w.re, fmaf(-wave[k].y, w.im, sum));
      angle = min(angle + x, angle + x - mesh.size.x);
    }
  }
  OwnChannel{mesh}.potential()[point] = 2 * sum;
  OwnChannel{mesh}.charge()[point] = 0;
}

/// The highest wave number along each box vector that has any influence.
Int3 band_of(const Launch& l) {
  const StepData& step = l.row.c.step;
  const Double3 highest =
      (1.001 * std::sqrt(2 / step.channels.at[0].influence.decay)) * lengths_of(step.geometry.box);
  const auto along = [&](int axis) {
    return static_cast<int>(lesser<double>(highest[axis], max_grid_edge));
  };
  return {along(0), along(1), along(2)};
}

}  // namespace

bool has_narrow_band(const Launch& l) {
  const Context& c = l.c;
  if (c.plan->settings.exact || l.record != nullptr || c.mesh.kernel != MeshKernel::prolate ||
      c.plan->has_dispersion_mesh() || !l.stages.has(Stage::fft) || !l.stages.has(Stage::ifft))
    return false;
  const Int3 size = c.mesh.size;
  const Int3 band = band_of(l);
  return suits_band_kernels(size) && 2 * band.x < size.x && 2 * band.y < size.y &&
         2 * band.z < size.z && (band.x + 1) * size.z <= size.x * c.mesh.waves_z();
}

void launch_band_convolution(const Launch& l, int stress) {
  const Context& c = l.c;
  const Int3 size = c.mesh.size;
  const Int3 band = band_of(l);
  const int room = (size.y | 1) * (size.z | 1);
  const int y_at = 2 * room + size.x;
  const int z_at = y_at + size.y;
  const int waves_y = 2 * band.y + 1;
  const int waves_z = 2 * band.z + 1;
  const auto forward = [](int points, int at, int highest, int lines, int pitch) {
    return BandPass{
        points,          at, 0, points, highest, highest, highest, Divisor::of(lines), pitch,
        2 * highest + 1, -1};
  };
  const auto backward = [](int points, int at, int highest, int lines, int pitch) {
    return BandPass{points,     at,         -highest, 2 * highest + 1,
                    points / 2, 0,          points,   Divisor::of(lines),
                    pitch,      points | 1, 1};
  };
  const BandArguments arguments{SolveArguments<WholeGrid>::of({}, stress, l.row, {}),
                                band,
                                {forward(size.y, y_at, band.y, size.z, size.z),
                                 forward(size.z, z_at, band.z, waves_y, waves_y),
                                 backward(size.y, y_at, band.y, waves_z, waves_z),
                                 backward(size.z, z_at, band.z, size.y, size.y | 1)},
                                Divisor::of(size.z),
                                Divisor::of(waves_z),
                                room};
  const bool totals = solves_totals(l, stress);
  const auto for_charges = totals ? band_kernel<true, true> : band_kernel<false, true>;
  const auto for_any = totals ? band_kernel<true, false> : band_kernel<false, false>;
  constexpr int point_bytes = sizeof(Complex<float>);
  launch(l.has_charges_alone() && stress == no_stress ? for_charges : for_any,
         "to launch the band kernel",
         {.blocks = band.x + 1,
          .threads = lesser(round_up(size.y * size.z, +warp_size), +band_threads),
          .shared_bytes = (z_at + size.z) * point_bytes,
          .overlapped = c.schedule.overlap_mesh,
          .channels = l.channels()},
         l.stream, arguments);
  launch(band_sum_kernel, "to launch the band's sum kernel",
         {.blocks = divide_up(static_cast<int>(c.mesh.points()), +sum_threads),
          .threads = sum_threads,
          .shared_bytes = size.x * point_bytes,
          .overlapped = c.schedule.overlap_mesh,
          .channels = l.channels()},
         l.stream, {c.mesh, band.x, Divisor::of(size.y * size.z)});
}

}  // namespace nbtwin::cuda
