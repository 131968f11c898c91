// Copies the sorted atoms and the lists from one executor to another.
#pragma once

#include <cstddef>
#include <vector>

#include "backend/executor.hpp"
#include "verify/capture.hpp"

namespace nbtwin::verify {

/// All that an executor carries from one step to the next: the sorted atoms, their lists, and
/// their charges.
class ListState {
 public:
  /// `with_charges` is for a system whose charges can change.
  explicit ListState(Executor& from, bool with_charges = false);

  /// For any executor of the same plan.
  void restore(Executor& to) const;

  /// The steps that made the lists, as far as the anchors tell: to rounding, and in the given box.
  [[nodiscard]] History history(const Box& box) const;

  /// Whether there are lists, and every cluster has one.
  [[nodiscard]] bool has_lists() const { return state_.outer.radius != 0; }
  [[nodiscard]] const std::vector<float>& charges() const { return charges_; }
  /// So far, replays of a caller's graph included.
  [[nodiscard]] std::int64_t steps() const { return state_.steps; }

 private:
  template <class Self, class Use>
  static void for_each_array(Self& self, const Workspace& w, const ListStorage& storage,
                             const Use& use);

  State state_;
  int atoms_;
  std::size_t words_;
  std::vector<float> charges_;
  std::vector<Float4> xq_, prune_anchor_;
  std::vector<Anchor> anchor_;
  std::vector<std::int32_t> type_, slot_of_, column_start_, cell_start_;
  std::vector<std::uint32_t> weight_;
  std::vector<Bounds> bounds_;
  std::vector<ListHeader> outer_headers_, inner_headers_;
  std::vector<PerturbedList> perturbed_lists_;
  std::vector<Entry> outer_, inner_;
};

}  // namespace nbtwin::verify
