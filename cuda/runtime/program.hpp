// The launches of many systems' operations, merged so that each kernel runs once for them all.
#pragma once

#include <list>
#include <span>

#include "cuda/runtime/arena.hpp"
#include "cuda/runtime/step_run.hpp"

namespace nbtwin::cuda {

struct ProgramSource {
  const Context* c;
  const LibraryFft* library_fft;
  const OperationList* list;
  const StepConstants* constants = nullptr;  ///< Null where the host gives the `StepData`.
  SystemPlace place{};
};

/// It has a table of its own, whose `StepData` must be written before it runs; see prepare.hpp.
class Program {
 public:
  /// It waits for its upload on `stream`.
  Program(std::span<const ProgramSource> systems, cudaStream_t stream);

  void enqueue(const StepRunner& runner, cudaStream_t stream, const MakeRoom& make_room = {}) const;

  [[nodiscard]] SystemRow* rows() const { return rows_; }
  [[nodiscard]] std::size_t bytes() const { return arena_.bytes(); }

 private:
  void add(Lane lane, RecordedLaunch merged, std::vector<Job> jobs, int search_blocks);

  Arena arena_;
  SystemRow* rows_ = nullptr;
  std::array<std::vector<RecordedLaunch>, lane_count> lanes_;
  SearchCommon search_{};
};

/// Shows whether some CUDA graph may still launch what it stands for.
class GraphTie {
 public:
  /// To the graph that `stream` is capturing, and to all that are made of it.
  void tie(cudaStream_t stream) const;
  [[nodiscard]] bool is_tied() const { return holders_.use_count() > 1; }

 private:
  std::shared_ptr<int> holders_ = std::make_shared<int>();
};

/// Keeps the few that were used last, and those that a graph has captured. A `Known` has a `key`
/// and a `GraphTie` called `graphs`.
template <class Known>
class Recent {
 public:
  explicit Recent(std::size_t capacity) : capacity_(capacity) {}

  /// Null if there is none.
  template <class Key>
  Known* find(const Key& key) {
    const auto found = std::ranges::find_if(all_, [&](const Known& one) { return one.key == key; });
    if (found == all_.end()) return nullptr;
    all_.splice(all_.begin(), all_, found);
    return &*found;
  }

  /// Freeing waits for the device, which a capture must not do.
  template <class... Arguments>
  Known& add(bool may_free, Arguments&&... arguments) {
    std::size_t newer = 0;
    all_.remove_if([&](const Known& one) {
      return may_free && !one.graphs.is_tied() && ++newer >= capacity_;
    });
    return all_.emplace_front(std::forward<Arguments>(arguments)...);
  }

  [[nodiscard]] const std::list<Known>& all() const { return all_; }

 private:
  std::size_t capacity_;
  std::list<Known> all_;
};

}  // namespace nbtwin::cuda
