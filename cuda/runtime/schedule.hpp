// The sizes of the launches, and which kernels may overlap.
#pragma once

#include "plan/plan.hpp"

namespace nbtwin::cuda {

/// How a plan's work is laid over one device. None of it changes exact mode's bits.
struct Schedule {
  int multiprocessors;
  int search_blocks;
  /// Several threads take an atom straight to the grid and back, with no tile in shared memory.
  bool direct_mesh;
  /// A kernel may start before the one that it follows has ended.
  bool overlap_mesh, overlap_pairs;
  bool overlap_rest;  ///< `load`, the search and `gather`.
  /// The last clusters, which get two warps each so that the pair kernel has no long tail.
  int split_clusters;
  int spread_slices;  ///< The threads that share an atom.
  int patch_blocks;
  int tile_points;  ///< Room for a patch's piece of grid in shared memory.
  int fft_points_per_thread;
  int fft_least_threads, fft_most_threads;
  int fft_plane_bytes;  ///< The most shared memory that a block may take for a whole plane.
};

/// `batch_atoms` are those of all systems that run with it.
[[nodiscard]] Schedule make_schedule(const Plan& plan, std::size_t batch_atoms, int device);

}  // namespace nbtwin::cuda
