// Moves the ranks' bricks of the PME grid to the FFT's slabs, and back.
#pragma once

#include "distributed/part.hpp"
#include "distributed/slab.hpp"

namespace nbtwin::mpi {

/// Carries charge from the ranks' bricks of the PME grid, which overlap, to the slabs of the FFT,
/// and the potential back.
class Bricks {
 public:
  /// Collective. `part` is null, or has no grid, on a rank with no charge.
  Bricks(Group& group, Slab& slab, Part* part);

  // The parts of a step, in order. Only the first and the last throw, and only they do not
  // communicate.
  /// After the part's `spread`.
  void read_charge();
  void send_charge();
  void await_charge();
  void convolve(const InfluenceParameters& parameters, Totals* totals);
  void return_potential();
  /// Before the part's `gather`.
  void write_potential();

  std::int64_t take_sent_bytes() { return messages_.take_sent_bytes(); }

 private:
  struct Brick {
    std::array<Span, 3> spans;
    std::ptrdiff_t row_pitch = 0, plane_pitch = 0;
  };
  /// Planes of one brick that follow each other in one slab.
  struct Run {
    int rank;  ///< At the other end.
    int brick_plane, slab_plane, planes;
    std::size_t in_buffer = 0;
  };

  Brick take_grids(Part& part);
  [[nodiscard]] std::vector<Run> runs_of(const Brick& brick, const std::vector<int>& owner,
                                         const std::vector<int>& first_planes) const;
  /// Calls `use(place in the slab's plane, points of a brick, count)` for each piece of each row
  /// that the bricks have in plane `x` of the slab. `own` and `others` are where the runs are.
  template <class T, class Use>
  void for_each_row(int x, T* own, T* others, const Use& use) const;

  int rank_;
  Slab& slab_;
  Executor* executor_ = nullptr;
  Messages messages_;
  std::vector<Brick> bricks_;
  std::vector<Run> own_runs_, slab_runs_;

  std::int32_t* charge_ = nullptr;  ///< The own brick: the executor's, or a copy.
  float* potential_ = nullptr;
  std::vector<std::int32_t> charge_copy_;
  std::vector<float> potential_copy_;
  cpu::Block others_;  ///< The other ranks' runs: their charge, and then their potential.
};

}  // namespace nbtwin::mpi
