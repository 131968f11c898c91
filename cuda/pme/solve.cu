// The mesh stages that go around a library's FFT.
#include "cuda/pme/solve.cuh"
#include "cuda/runtime/launch.cuh"

namespace nbtwin::cuda {
namespace {

constexpr int threads = 256;

struct GridArguments {
  MeshView mesh;
  SolveArguments solve;
};

template <bool Totals>
__global__ __launch_bounds__(threads) void solve_kernel(NBTWIN_ARGUMENTS GridArguments a) {
  const MeshView& mesh = a.mesh;
  Solver<Totals> solver(a.solve, mesh);
  for (int index = thread_in_grid(); index < mesh.waves(); index += threads_in_grid()) {
    const int row = index / mesh.waves_z();
    solver.solve({row / mesh.size.y, row % mesh.size.y, index % mesh.waves_z()},
                 OwnChannel{mesh}.spectrum()[index]);
  }
  solver.finish();
}

__global__ __launch_bounds__(threads) void charge_kernel(NBTWIN_ARGUMENTS GridArguments a) {
  const float unit = charge_unit(a.mesh, a.solve.channels);
  const OwnChannel own{a.mesh};
  for (int index = thread_in_grid(); index < a.mesh.points(); index += threads_in_grid()) {
    own.potential()[index] = static_cast<float>(own.charge()[index]) * unit;
    own.charge()[index] = 0;
  }
}

Shape shape_for(const Launch& l, std::size_t items) {
  const std::size_t blocks =
      lesser<std::size_t>(divide_up<std::size_t>(items, threads), 8 * l.c.schedule.multiprocessors);
  return {
      .blocks = static_cast<int>(blocks), .threads = threads, .channels = l.data.channels.count};
}

}  // namespace

void launch_solve(const Launch& l, int stress) {
  const SolveArguments solve = solve_arguments(l, stress);
  launch(solve.tally != nullptr ? solve_kernel<true> : solve_kernel<false>,
         "to launch the solve kernel", shape_for(l, l.c.mesh.waves()), l.stream, {l.c.mesh, solve});
}

void launch_charges_to_float(const Launch& l) {
  launch(charge_kernel, "to launch the charge kernel", shape_for(l, l.c.mesh.points()), l.stream,
         {l.c.mesh, solve_arguments(l, no_stress)});
}

}  // namespace nbtwin::cuda
