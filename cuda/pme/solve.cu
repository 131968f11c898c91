// The mesh stages that go around a library's FFT.
#include "cuda/pme/solve.cuh"
#include "cuda/runtime/launch.cuh"

namespace nbtwin::cuda {
namespace {

constexpr int threads = 256;

struct GridArguments {
  MeshView mesh;
  SolveArguments solve;
  const float* grid_gain;
};

template <bool Totals>
__global__ __launch_bounds__(threads) void solve_kernel(NBTWIN_ARGUMENTS GridArguments a) {
  const MeshView& mesh = a.mesh;
  Solver<Totals> solver(a.solve, mesh);
  for (int index = thread_in_grid(); index < mesh.waves(); index += threads_in_grid()) {
    const int row = index / mesh.waves_z();
    solver.solve({row / mesh.size.y, row % mesh.size.y, index % mesh.waves_z()},
                 mesh.spectrum[index]);
  }
  solver.finish();
}

__global__ __launch_bounds__(threads) void charge_kernel(NBTWIN_ARGUMENTS GridArguments a) {
  const float unit = charge_unit(a.mesh, a.grid_gain);
  for (int index = thread_in_grid(); index < a.mesh.points(); index += threads_in_grid()) {
    a.mesh.potential[index] = static_cast<float>(a.mesh.charge[index]) * unit;
    a.mesh.charge[index] = 0;
  }
}

Shape shape_for(const Context& c, std::size_t items) {
  return {static_cast<int>(lesser<std::size_t>(divide_up<std::size_t>(items, threads),
                                               8 * c.schedule.multiprocessors)),
          threads};
}

}  // namespace

void launch_solve(const Context& c, const Job& job, cudaStream_t stream) {
  launch(job.wants_totals() ? solve_kernel<true> : solve_kernel<false>,
         "to launch the solve kernel", shape_for(c, c.mesh.waves()), stream,
         {c.mesh, solve_arguments(c, job), nullptr});
}

void launch_charges_to_float(const Context& c, cudaStream_t stream) {
  launch(charge_kernel, "to launch the charge kernel", shape_for(c, c.mesh.points()), stream,
         {c.mesh, {}, c.w.grid_gain});
}

}  // namespace nbtwin::cuda
