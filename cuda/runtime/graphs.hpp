// The engine's own CUDA graphs of whole steps.
#pragma once

#include <algorithm>
#include <deque>

#include "cuda/runtime/context.hpp"

namespace nbtwin::cuda {

class StepGraph {
 public:
  /// Records it first if need be: `enqueue(recorder)` launches the step's kernels.
  template <class Enqueue>
  void launch(cudaStream_t stream, cudaStream_t recorder, const Enqueue& enqueue) {
    if (!is_ready_) instantiate(capture(recorder, enqueue));
    is_ready_ = true;
    check(cudaGraphLaunch(executable_.get(), stream), "to launch a step");
  }

  /// The next launch records afresh, and updates the graph if it can.
  void forget() { is_ready_ = false; }

 private:
  using Graph = Owned<cudaGraph_t, cudaGraphDestroy>;

  template <class Enqueue>
  static Graph capture(cudaStream_t recorder, const Enqueue& enqueue) {
    check(cudaStreamBeginCapture(recorder, cudaStreamCaptureModeRelaxed), "to capture a step");
    cudaGraph_t graph = nullptr;
    try {
      enqueue(recorder);
    } catch (...) {
      if (cudaStreamEndCapture(recorder, &graph) == cudaSuccess) cudaGraphDestroy(graph);
      throw;
    }
    check(cudaStreamEndCapture(recorder, &graph), "to capture a step");
    return Graph(graph);
  }

  void instantiate(const Graph& graph) {
    cudaGraphExecUpdateResultInfo outcome{};
    if (executable_ && cudaGraphExecUpdate(executable_.get(), graph.get(), &outcome) == cudaSuccess)
      return;
    cudaGetLastError();
    cudaGraphExec_t fresh = nullptr;
    check(cudaGraphInstantiate(&fresh, graph.get(), cudaGraphInstantiateFlagUseNodePriority),
          "to instantiate a step's graph");
    executable_.reset(fresh);
  }

  Owned<cudaGraphExec_t, cudaGraphExecDestroy> executable_;
  bool is_ready_ = false;
};

/// Replays a single system's steps whose arguments have been seen before. A first sighting is
/// launched kernel by kernel, so a box that changes at every step costs no captures.
class GraphCache {
 public:
  struct Key {
    Request request;
    StepData data;
    bool operator==(const Key&) const = default;
  };

  template <class Enqueue>
  void run(const Key& key, cudaStream_t stream, cudaStream_t recorder, const Enqueue& enqueue) {
    const auto known = std::ranges::find(recent_, key, &Known::key);
    if (known != recent_.end()) return known->graph.launch(stream, recorder, enqueue);
    // The oldest makes room, and hands on its graph to be updated.
    StepGraph spare;
    if (recent_.size() == capacity) {
      spare = std::move(recent_.back().graph);
      spare.forget();
      recent_.pop_back();
    }
    recent_.push_front({key, std::move(spare)});
    enqueue(stream);
  }

  /// For when the same step launches other kernels than before.
  void clear() { recent_.clear(); }

 private:
  struct Known {
    Key key;
    StepGraph graph;
  };
  /// PyTorch's allocator takes turns among several addresses for each buffer.
  static constexpr std::size_t capacity = 16;

  std::deque<Known> recent_;
};

}  // namespace nbtwin::cuda
