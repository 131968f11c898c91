// The code that is built once for each SIMD level, as the rest of the library calls it.
#pragma once

#include <span>

#include "backend/operations.hpp"
#include "cpu/runtime/context.hpp"

namespace nbtwin::cpu {

/// What takes a `Team` or a mutable `Context` runs on the team; the rest is one thread's work.
struct Kernels {
  using SearchStage = void(Context& c, const Geometry& geometry);
  using Load = void(Context& c, const Geometry& geometry, const Positions& given);
  using Pairs = void(const Context& c, Part& part, const Request& request,
                     Accumulation accumulation);
  using Exclusions = void(const Context& c, Part& part, const Geometry& geometry, bool totals);
  using SpreadShare = void(const Context& c, Grid& grid, const MeshChannel& channel,
                           const Geometry& geometry, int share, Faults& faults);
  using MergeCharges = void(Context& c, Grid& grid);
  using CollectCharges = void(const Grid& grid, int x, Faults& faults);
  using Planes = void(const MeshView& mesh, Part& part, int first_x, int end_x, const Grid* grid);
  using AlongX = void(Team& team, std::span<Part> parts, const MeshView& mesh, WaveLines& all,
                      const InfluenceParameters& parameters, Stages stages, bool totals);
  using PadPotential = void(const Grid& grid, int x, bool copy);
  using GatherSlots = void(const Context& c, Part& part, const Request& request,
                           const StepData& data, const Gather& operation, int first_slot,
                           int end_slot);
  using RunItems = void(const Context& c, Part& part, const AnyTask& any,
                        const TaskContext& context, int first, int end);

  Load* load;
  /// Leaves the lists unfinished if `State::list_chunks` comes out above the storage.
  SearchStage* list;
  SearchStage* prune;
  Pairs* pairs;
  Exclusions* exclusions;

  /// Onto the share's own grid, until no part has atoms left.
  SpreadShare* spread;
  /// Adds the other parts' grids to the first one's.
  MergeCharges* merge_charges;
  /// Adds one plane of the parts' grids to the mesh.
  CollectCharges* collect_charges;
  /// The FFT along z and y. It first collects what the parts have spread to `grid`, if given.
  Planes* planes_forward;
  /// The share of `fft`, `solve` and `ifft` that lies along x, for those of them in `stages`.
  AlongX* along_x;
  /// The way back along y and z, to the padded potential of `grid` if given, or to the mesh's.
  Planes* planes_backward;
  /// Fills one plane's padding; with `copy`, the plane too, from the mesh.
  PadPotential* pad_potential;
  /// From the padded potentials to the workspace's sums.
  GatherSlots* gather;
  RunItems* run_task;
};

/// Throws an input error if this processor lacks the level.
[[nodiscard]] const Kernels& kernels_for(Simd simd);

}  // namespace nbtwin::cpu
