#pragma once

#include <variant>

#include "extras/closing_jobs.hpp"
#include "extras/mesh_jobs.hpp"
#include "extras/pair_jobs.hpp"
#include "extras/site_jobs.hpp"

namespace nbtwin::extras {

/// The one list of jobs, from which each backend makes its kernels.
struct AnyJob {
  std::variant<SetCharges, SetGridGain, SumMoments, TakeSums, CopyPositions, MeasureExtent,
               CheckExtent, ConstructSites, SpreadSites, DeliverSpreadForces, GridPairs<false>,
               GridPairs<true>, AtomPairs, GroupPairs, PerturbedPairs, ExcludedPairs, NamedPairs,
               FillSources, TakeTallies, SolveDispersion, ProbeMesh, MergeForces, FinishAtoms,
               DeliverAtoms, DeliverTotals>
      job;
};

template <class Job>
inline constexpr bool takes_warp = requires {
  Job::takes_warp;
};

}  // namespace nbtwin::extras
