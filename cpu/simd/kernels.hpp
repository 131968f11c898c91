#pragma once

#include <span>

#include "cpu/runtime/context.hpp"
#include "extras/workshop.hpp"
#include "layout/stage.hpp"

namespace nbtwin::cpu {

/// The code that is built once for each SIMD level. What takes a `Team` or a mutable `Context`
/// runs on the team; the rest is one thread's work.
struct Kernels {
  void (*load)(Context&, const Frame&, const Positions&);
  /// Leaves the lists unfinished if `State::list_chunks` comes out above the storage.
  void (*list)(Context&, const Frame&);
  void (*prune)(Context&, const Frame&);
  void (*pairs)(const Context&, Part&, bool totals);
  void (*exclusions)(const Context&, Part&, const Frame&, bool totals);

  /// Onto the part's own grid, until no part has atoms left.
  void (*spread)(const Context&, Part&, const Frame&);
  /// Adds the other parts' grids to the first one's.
  void (*merge_charges)(Context&);
  /// Adds one plane of the parts' grids to the mesh.
  void (*collect_charges)(const Context&, int x, Faults&);
  /// The FFT along z and y. It first collects what the parts of `collecting` have spread, if given.
  void (*planes_forward)(const MeshView&, Part&, int first_x, int end_x, const Context* collecting);
  /// The share of `fft`, `solve` and `ifft` that lies along x, for those of them in `stages`.
  void (*along_x)(Team&, std::span<Part>, const MeshView&, WaveLines&, const InfluenceParameters&,
                  Stages stages, bool totals);
  /// The way back along y and z, to the padded potential of `padding` if given, or to the mesh's.
  void (*planes_backward)(const MeshView&, Part&, int first_x, int end_x, const Context* padding);
  /// Fills one plane's padding; with `copy`, the plane too, from the mesh.
  void (*pad_potential)(const Context&, int x, bool copy);
  /// From the padded potential to the workspace's forces.
  void (*gather)(const Context&, const Frame&, int first_slot, int end_slot);
  void (*run_job)(const extras::AnyJob&, int worker, int first_item, int end_item);
};

#define NBTWIN_DECLARE_KERNELS(level)                                                         \
  namespace level {                                                                           \
  void load(Context& c, const Frame& frame, const Positions& positions);                      \
  void list(Context& c, const Frame& frame);                                                  \
  void prune(Context& c, const Frame& frame);                                                 \
  void pairs(const Context& c, Part& part, bool totals);                                      \
  void exclusions(const Context& c, Part& part, const Frame& frame, bool totals);             \
  void spread(const Context& c, Part& part, const Frame& frame);                              \
  void merge_charges(Context& c);                                                             \
  void collect_charges(const Context& c, int x, Faults& faults);                              \
  void planes_forward(const MeshView& mesh, Part& part, int first_x, int end_x,               \
                      const Context* collecting);                                             \
  void along_x(Team& team, std::span<Part> parts, const MeshView& mesh, WaveLines& all,       \
               const InfluenceParameters& parameters, Stages stages, bool totals);            \
  void planes_backward(const MeshView& mesh, Part& part, int first_x, int end_x,              \
                       const Context* padding);                                               \
  void pad_potential(const Context& c, int x, bool copy);                                     \
  void gather(const Context& c, const Frame& frame, int first_slot, int end_slot);            \
  void run_job(const extras::AnyJob& any, int worker, int first, int end);                    \
  inline constexpr Kernels kernels{load,           list,    prune,           pairs,           \
                                   exclusions,     spread,  merge_charges,   collect_charges, \
                                   planes_forward, along_x, planes_backward, pad_potential,   \
                                   gather,         run_job};                                  \
  }
#if defined(__x86_64__)
NBTWIN_DECLARE_KERNELS(sse2)
NBTWIN_DECLARE_KERNELS(avx2)
NBTWIN_DECLARE_KERNELS(avx512)
#else
NBTWIN_DECLARE_KERNELS(neon)
#endif
#undef NBTWIN_DECLARE_KERNELS

/// Throws an input error if this processor lacks the level.
[[nodiscard]] const Kernels& kernels_for(Simd simd);

/// Returns `pick.template operator()<Flag>()`.
template <class Pick>
auto pick_flag(bool flag, const Pick& pick) {
  return flag ? pick.template operator()<true>() : pick.template operator()<false>();
}

}  // namespace nbtwin::cpu
