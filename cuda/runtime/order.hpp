// The order of an executor's steps across streams.
#pragma once

#include "cuda/runtime/check.hpp"

namespace nbtwin::cuda {

/// Keeps an executor's work in order when the caller changes streams. Not for captured work.
class StreamOrder {
 public:
  /// Equal handles need not be one stream: `cudaStreamPerThread` is another on each thread, and a
  /// new stream may get the handle of a destroyed one. So it always waits.
  void enter(cudaStream_t stream) {
    check(cudaStreamWaitEvent(stream, done_.get()), "to order the steps");
    last_ = stream;
  }
  void leave() { check(cudaEventRecord(done_.get(), last_), "in a step"); }
  void wait() const { check(cudaEventSynchronize(done_.get()), "in a step"); }

 private:
  OwnedEvent done_ = make_event();
  cudaStream_t last_ = nullptr;
};

}  // namespace nbtwin::cuda
