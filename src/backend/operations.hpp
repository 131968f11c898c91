// A step is a list of operations. step/operation_list.cpp makes it, and an `Executor` runs it.
#pragma once

#include <algorithm>
#include <variant>
#include <vector>

#include "backend/tasks/escape_tasks.hpp"
#include "backend/tasks/input_tasks.hpp"
#include "backend/tasks/moment_tasks.hpp"
#include "backend/tasks/output_tasks.hpp"
#include "backend/tasks/pair_tasks.hpp"
#include "backend/tasks/site_tasks.hpp"
#include "layout/stage.hpp"

namespace nbtwin {

/// `load`, `sort`, `list` and `prune`.
struct Search {};
/// One pass of the pair loop over the inner list; as `exclusions`, the plain special pairs too.
struct ListedPairs {
  Accumulation accumulation;
};
struct Spread {};
/// `fft`, `solve` and `ifft`. With a `stress`, it is all three for that element of each atom's
/// virial.
struct Convolve {
  int stress = no_stress;
};
struct Gather {
  bool with_values = false;  ///< See `add_mesh_values`.
  int stress = no_stress;    ///< With one, it adds no forces.
};
struct Reduce {};

/// The one list of tasks, from which each backend makes its kernels.
using AnyTask =
    std::variant<SetCharges, CloseCharges, MeasureExtent, CheckExtent, CopyPositions,
                 ConstructSites, SpreadSites, PerturbedPairs, ExcludedPairs, ScaledPairs,
                 OtherImages, EscapedAtoms, SelfTerms, SumMoments, TakeMoments, MomentEnergies,
                 MomentsAtAtoms, DeliverAtoms, DeliverStates, DeliverGroups>;
struct RunTask {
  AnyTask task;
  int items;
};

struct Operation {
  Stages stages;
  std::variant<Search, ListedPairs, Spread, Convolve, Gather, Reduce, RunTask> work;

  template <class Work>
  [[nodiscard]] const Work* as() const {
    return std::get_if<Work>(&work);
  }
  /// For `Convolve`: which of its three stages to run.
  [[nodiscard]] Stages mesh_stages() const {
    return stages.has(Stage::corrections) ? Stages{Stage::fft, Stage::ifft} : stages;
  }
};

/// The operations are in the order of their stages. Those from `pairs` to `ifft` only add to sums,
/// so a backend may run the pairs, the tasks and the mesh side by side, each in its own order.
struct OperationList {
  Request request;
  std::vector<Operation> operations;
  /// No other list of this process has it, but for the parts of this one.
  std::uint64_t serial = 0;
  Stages covered{};

  [[nodiscard]] bool is_whole_step() const {
    return request.purpose == Purpose::step && covered == Stages{};
  }

  [[nodiscard]] bool has(Stage stage) const {
    return std::ranges::any_of(operations,
                               [&](const Operation& op) { return op.stages.has(stage); });
  }
  /// What belongs to these stages.
  [[nodiscard]] OperationList part(Stages stages) const {
    OperationList some{
        request,
        {},
        serial,
        {std::max(covered.first, stages.first), std::min(covered.last, stages.last)}};
    for (const Operation& op : operations) {
      const Stages shared{std::max(op.stages.first, stages.first),
                          std::min(op.stages.last, stages.last)};
      if (shared.first <= shared.last) some.operations.push_back({shared, op.work});
    }
    return some;
  }
};

}  // namespace nbtwin
