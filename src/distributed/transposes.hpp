// The two exchanges inside the distributed FFT.
#pragma once

#include "cpu/runtime/arena.hpp"
#include "distributed/fftw_plan.hpp"
#include "distributed/group.hpp"
#include "layout/workspace.hpp"

namespace nbtwin::mpi {

/// A rank's share of the spectrum, first as planes of x and then as a block of y, and FFTW-MPI's
/// transposes between the two. The last block is filled up with zeros, and the last ranks may have
/// no planes or no block.
class Transposes {
 public:
  /// Collective.
  Transposes(Group& group, const MeshView& mesh);

  /// `x` counts from the rank's first plane. A plane is [y][z].
  void put_plane(int x, const Complex<float>* plane) const;
  void get_plane(int x, Complex<float>* plane) const;

  // Collective.
  void to_block() const;
  void to_planes() const;

  [[nodiscard]] int first_plane() const { return static_cast<int>(first_x_); }
  [[nodiscard]] int planes() const { return static_cast<int>(planes_); }
  /// [x][y - first_row][z]
  [[nodiscard]] Complex<float>* block() const { return block_; }
  [[nodiscard]] int first_row() const { return static_cast<int>(own_block_) * block_rows_; }
  [[nodiscard]] int rows() const { return static_cast<int>(own_blocks_) * block_rows_; }
  /// To other ranks, there and back.
  [[nodiscard]] std::int64_t sent_bytes() const;

 private:
  [[nodiscard]] Complex<float>* piece(std::ptrdiff_t block, int x) const {
    return pieces_ + (block * planes_ + x) * piece_waves_;
  }

  int all_planes_, block_rows_;
  std::ptrdiff_t plane_waves_;
  std::ptrdiff_t piece_waves_;  ///< Those that one plane and one block have in common.
  std::ptrdiff_t blocks_;
  std::ptrdiff_t first_x_ = 0, planes_ = 0;
  std::ptrdiff_t own_block_ = 0, own_blocks_ = 0;  ///< One, or none.
  cpu::Arena arena_;
  Complex<float>* pieces_ = nullptr;  ///< The planes, as [block][x][y][z].
  Complex<float>* block_ = nullptr;
  FftwPlan to_block_, to_planes_;
};

}  // namespace nbtwin::mpi
