// Owners for the CUDA handles of the integrator.
#pragma once

#include <cuda_runtime.h>

#include <memory>
#include <string>
#include <type_traits>

#include "nbtwin/error.hpp"

namespace nbtwin::dynamics {

inline void check(cudaError_t status, const char* doing) {
  if (status == cudaSuccess) return;
  cudaGetLastError();  // Or a later launch would take the blame.
  throw Error(ErrorKind::device, std::string("CUDA failed while ") + doing + ": " +
                                     cudaGetErrorString(status) + " (" + cudaGetErrorName(status) +
                                     ")");
}

struct Release {
  void operator()(cudaStream_t stream) const { cudaStreamDestroy(stream); }
  void operator()(cudaGraph_t graph) const { cudaGraphDestroy(graph); }
  void operator()(cudaGraphExec_t graph) const { cudaGraphExecDestroy(graph); }
  void operator()(void* memory) const { cudaFree(memory); }
};

template <class Handle>
using Owned = std::unique_ptr<std::remove_pointer_t<Handle>, Release>;

inline Owned<cudaStream_t> make_stream() {
  cudaStream_t stream = nullptr;
  check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking), "creating the dynamics' stream");
  return Owned<cudaStream_t>(stream);
}

/// Device memory that starts as zeros. Copies follow the work on the stream, and wait.
template <class T>
class DeviceArray {
 public:
  DeviceArray(std::size_t size, cudaStream_t stream) : size_(size), stream_(stream) {
    if (size == 0) return;
    void* memory = nullptr;
    check(cudaMalloc(&memory, bytes()), "allocating memory for the dynamics");
    memory_.reset(memory);
    check(cudaMemsetAsync(memory, 0, bytes(), stream), "clearing memory for the dynamics");
  }

  [[nodiscard]] T* data() const { return static_cast<T*>(memory_.get()); }
  [[nodiscard]] std::size_t size() const { return size_; }
  [[nodiscard]] std::size_t bytes() const { return size_ * sizeof(T); }

  void upload(const T* source) { copy(data(), source, size_); }
  void download(T* target, std::size_t count) const { copy(target, data(), count); }

 private:
  void copy(T* target, const T* source, std::size_t count) const {
    if (count > 0) {
      check(cudaMemcpyAsync(target, source, count * sizeof(T), cudaMemcpyDefault, stream_),
            "copying the state of the dynamics");
    }
    check(cudaStreamSynchronize(stream_), "running the dynamics");
  }

  Owned<void*> memory_;
  std::size_t size_;
  cudaStream_t stream_;
};

/// What `queue` puts on the stream, as a graph that is ready to launch.
template <class Queue>
Owned<cudaGraphExec_t> capture(cudaStream_t stream, const Queue& queue) {
  check(cudaStreamBeginCapture(stream, cudaStreamCaptureModeRelaxed), "starting to capture steps");
  cudaGraph_t graph = nullptr;
  try {
    queue();
  } catch (...) {
    if (cudaStreamEndCapture(stream, &graph) == cudaSuccess) cudaGraphDestroy(graph);
    cudaGetLastError();
    throw;
  }
  check(cudaStreamEndCapture(stream, &graph), "capturing steps");
  const Owned<cudaGraph_t> description(graph);
  cudaGraphExec_t ready = nullptr;
  check(cudaGraphInstantiate(&ready, graph, cudaGraphInstantiateFlagUseNodePriority),
        "instantiating a graph of steps");
  Owned<cudaGraphExec_t> result(ready);
  check(cudaGraphUpload(ready, stream), "uploading a graph of steps");
  return result;
}

}  // namespace nbtwin::dynamics
