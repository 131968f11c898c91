#include "cuda/runtime/schedule.hpp"

#include <cmath>

#include "cuda/pair/shape.hpp"
#include "cuda/runtime/context.hpp"

namespace nbtwin::cuda {
namespace {

/// Room for the grid points of a patch of a uniform system whose atoms have wandered for a while.
int tile_points(const MeshView& mesh, int atoms) {
  const double edge = std::cbrt(group_size * static_cast<double>(mesh.points()) / atoms);
  const double across = 1.55 * edge + mesh.order + 1;
  const double along = 3.1 * edge + mesh.order + 1;
  return static_cast<int>(clamped(across * across * along, 4096.0, double{most_tile_points}));
}

}  // namespace

Schedule make_schedule(const Plan& plan, std::size_t batch_atoms, int device) {
  const int atoms = greater(plan.topology->atom_count(), 1);
  const int clusters = SortLimits::of(atoms).slots / cluster_size;
  const bool fast = !plan.settings.exact;
  Schedule s{};
  s.multiprocessors = attribute(cudaDevAttrMultiProcessorCount, device);
  const int resident = resident_search_blocks() * s.multiprocessors;
  s.search_blocks = lesser(greater(divide_up(clusters, search_threads / chunk_size),
                                   lesser(divide_up(clusters, 4), s.multiprocessors)),
                           resident);

  // A system that cannot fill the device waits for its chain of kernels, not for arithmetic.
  const double share = atoms / greater<double>(static_cast<double>(batch_atoms), atoms);
  const bool small = atoms < 450 * s.multiprocessors * share;
  s.direct_mesh = fast && atoms <= most_direct_atoms;
  s.overlap_mesh = small && has_sm_90_code();
  s.overlap_pairs = has_sm_90_code() && !plan.has_mesh();
  // The systems of a batch take turns, so they end together; see `JobTable`.
  const double split = share * pair_warps_per_multiprocessor * s.multiprocessors / 4;
  s.split_clusters = fast ? static_cast<int>(split) : 0;
  s.spread_slices = small ? 3 : 1;
  s.overlap_rest = has_sm_90_code();

  // A column's last patch is half empty, and columns are at most as many as in a cube.
  const double groups = static_cast<double>(atoms) / group_size;
  s.patch_blocks = atoms / patch_size + static_cast<int>(std::pow(groups, 2.0 / 3)) + 4;
  s.tile_points = tile_points(plan.mesh.view, atoms);
  // Few threads for a large system, which needs them for the pair kernel beside the FFT.
  s.fft_points_per_thread = batch_atoms <= most_direct_atoms ? 1 : (small ? 3 : 4);
  if (share == 1 && !small) s.fft_points_per_thread = atoms > 3000 * s.multiprocessors ? 12 : 8;
  s.fft_least_threads = share < 1 && !small ? 32 : 64;
  s.fft_most_threads = 512;
  s.fft_plane_bytes =
      lesser(attribute(cudaDevAttrMaxSharedMemoryPerBlockOptin, device), most_plane_bytes);
  return s;
}

}  // namespace nbtwin::cuda
