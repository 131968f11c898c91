// Lays a list of operations over streams. The mesh is a chain of short kernels, and the tasks
// beside the pairs are small, so each of the two gets an urgent stream beside the pair kernel's.
#pragma once

#include <functional>

#include "cuda/pme/library_fft.hpp"

namespace nbtwin::cuda {

class StepRunner {
 public:
  /// If it is given, it is called once the lists have been made, and returns whether they must be
  /// made again.
  using MakeRoom = std::function<bool()>;

  /// `library_fft` is null where the shared FFT serves.
  void enqueue(const Context& c, const LibraryFft* library_fft, const OperationList& list,
               const StepData& data, cudaStream_t stream, const MakeRoom& make_room = {}) const;

  struct Branch {
    OwnedStream stream = make_stream(true);
    OwnedEvent forked = make_event(), joined = make_event();
  };

 private:
  Branch mesh_, tasks_;
};

}  // namespace nbtwin::cuda
