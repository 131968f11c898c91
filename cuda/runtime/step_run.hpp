// Lays a list of operations over streams. The mesh is a chain of short kernels, and the tasks
// beside the pairs are small, so each of the two gets an urgent stream beside the pair kernel's.
#pragma once

#include <array>
#include <functional>

#include "cuda/pme/library_fft.hpp"

namespace nbtwin::cuda {

/// Where in a step an operation runs. The three in the middle run side by side.
enum class Lane { before, mesh, tasks, pairs, after };
inline constexpr std::size_t lane_count = 5;
[[nodiscard]] Lane lane_of(const Operation& op);

/// If it is given, it is called once the lists have been made, and returns whether they must be
/// made again.
using MakeRoom = std::function<bool()>;

/// Calls `search` for those stages, in parts if the host must look at the lists between them.
void search_in_parts(Stages stages, const MakeRoom& make_room,
                     const std::function<void(Stages)>& search);

/// Launches or records the list's operation `k`, and returns how many that has covered.
/// `library_fft` is null where the shared FFT serves. For `early`, see `launch_spread`.
std::size_t launch_operation(Launch l, const LibraryFft* library_fft, const OperationList& list,
                             std::size_t k, bool early = false);

class StepRunner {
 public:
  /// A single system's kernels.
  void enqueue(const Context& c, const LibraryFft* library_fft, const OperationList& list,
               const StepData& data, cudaStream_t stream, const MakeRoom& make_room = {}) const;

  /// Calls `run(lane, its stream)` for each. `has` says which have work. With `mesh_has_forked`,
  /// the first lane does that itself.
  void fork_and_join(const std::array<bool, lane_count>& has, cudaStream_t stream,
                     const std::function<void(Lane, cudaStream_t)>& run,
                     bool mesh_has_forked = false) const;

  struct Branch {
    OwnedStream stream = make_stream(true);
    OwnedEvent forked = make_event(), joined = make_event();
  };

 private:
  Branch mesh_, tasks_;
};

}  // namespace nbtwin::cuda
