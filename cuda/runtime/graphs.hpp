// The engine's own CUDA graphs of whole steps.
#pragma once

#include <algorithm>
#include <deque>

#include "cuda/runtime/context.hpp"

namespace nbtwin::cuda {

/// Replays steps whose arguments have been seen before as CUDA graphs. A first sighting is
/// launched kernel by kernel, so a box that changes at every step costs no captures.
class GraphCache {
 public:
  struct Key {
    Request request;
    StepData data;
    bool operator==(const Key&) const = default;
  };

  /// `enqueue(stream)` launches the step's kernels.
  template <class Enqueue>
  void run(const Key& key, cudaStream_t stream, const Enqueue& enqueue) {
    const auto known = std::ranges::find(recent_, key, &Recent::key);
    if (known == recent_.end()) {
      // The oldest makes room, and hands on its graph to be updated.
      Executable spare;
      if (recent_.size() == capacity) {
        spare = std::move(recent_.back().graph);
        recent_.pop_back();
      }
      recent_.push_front({key, std::move(spare), false});
      return enqueue(stream);
    }
    if (!known->ready) {
      instantiate(known->graph, capture(enqueue));
      known->ready = true;
    }
    check(cudaGraphLaunch(known->graph.get(), stream), "to launch a step");
  }

  /// For when the same step launches other kernels than before.
  void clear() { recent_.clear(); }

 private:
  using Graph = Owned<cudaGraph_t, cudaGraphDestroy>;
  using Executable = Owned<cudaGraphExec_t, cudaGraphExecDestroy>;
  struct Recent {
    Key key;
    Executable graph;
    bool ready;
  };
  static constexpr std::size_t capacity = 4;

  template <class Enqueue>
  Graph capture(const Enqueue& enqueue) {
    check(cudaStreamBeginCapture(recorder_.get(), cudaStreamCaptureModeRelaxed),
          "to capture a step");
    cudaGraph_t graph = nullptr;
    try {
      enqueue(recorder_.get());
    } catch (...) {
      if (cudaStreamEndCapture(recorder_.get(), &graph) == cudaSuccess) cudaGraphDestroy(graph);
      throw;
    }
    check(cudaStreamEndCapture(recorder_.get(), &graph), "to capture a step");
    return Graph(graph);
  }

  static void instantiate(Executable& executable, const Graph& graph) {
    cudaGraphExecUpdateResultInfo outcome{};
    if (executable && cudaGraphExecUpdate(executable.get(), graph.get(), &outcome) == cudaSuccess)
      return;
    cudaGetLastError();
    cudaGraphExec_t fresh = nullptr;
    check(cudaGraphInstantiate(&fresh, graph.get(), cudaGraphInstantiateFlagUseNodePriority),
          "to instantiate a step's graph");
    executable.reset(fresh);
  }

  OwnedStream recorder_ = make_stream(false);
  std::deque<Recent> recent_;
};

}  // namespace nbtwin::cuda
