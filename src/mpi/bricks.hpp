#pragma once

#include "mpi/part.hpp"
#include "mpi/slab.hpp"

namespace nbtwin::mpi {

/// Carries charge from the ranks' bricks of the PME grid, which overlap, to the slabs of the FFT,
/// and the potential back.
class Bricks {
 public:
  /// Collective. `part` is null, or has no grid, on a rank with no charge.
  Bricks(Group& group, Slab& slab, Part* part, bool is_on_host);

  // The parts of a step, in order. Only the first and the last can fail, and only they do not
  // communicate.
  /// After the part's `spread`.
  void read_charge();
  void send_charge();
  void fill_slab();
  void return_potential();
  /// Before the part's `gather`.
  void write_potential();

  std::int64_t take_sent_bytes() { return messages_.take_sent_bytes(); }

 private:
  struct Brick {
    std::array<Span, 3> spans;
    float from_grid_charge = 0;

    [[nodiscard]] std::size_t plane() const {
      return static_cast<std::size_t>(spans[1].size) * spans[2].size;
    }
  };
  /// Planes of one brick that follow each other in one slab.
  struct Run {
    int rank;  ///< At the other end.
    int brick_plane, slab_plane, planes;
    std::size_t in_buffer = 0;
  };

  [[nodiscard]] std::vector<Run> runs_of(const Brick& brick, const std::vector<int>& owner,
                                         const std::vector<int>& first_planes) const;
  /// Calls `use(points of the slab, place in the run, count)` for each piece of each row.
  template <class Use>
  void for_each_row(const Run& run, const Use& use);

  int rank_;
  Slab& slab_;
  Executor* executor_ = nullptr;
  Messages messages_;
  std::vector<Brick> bricks_;
  std::vector<Run> own_runs_, slab_runs_;

  std::int32_t* charge_ = nullptr;  ///< The own brick in host memory.
  float* potential_ = nullptr;
  std::vector<std::int32_t> charge_copy_, others_charge_;
  std::vector<float> potential_copy_, others_potential_;
  bool overflowed_ = false;
};

}  // namespace nbtwin::mpi
