#include "distributed/transposes.hpp"

#include <fftw3-mpi.h>

#include "distributed/refusals.hpp"

namespace nbtwin::mpi {

Transposes::Transposes(Group& group, const MeshView& mesh)
    : all_planes_(mesh.size.x),
      block_rows_(divide_up(mesh.size.y, group.size())),
      plane_waves_(std::ptrdiff_t{mesh.size.y} * mesh.waves_z()),
      piece_waves_(std::ptrdiff_t{block_rows_} * mesh.waves_z()),
      blocks_(divide_up(mesh.size.y, block_rows_)) {
  // The matrix is of planes by blocks, and its elements are whole pieces. Both ends are stored in
  // the order that FFTW sends them in, so it has nothing to rearrange.
  fftwf_mpi_init();
  const std::array<std::ptrdiff_t, 2> shape{all_planes_, blocks_};
  const std::ptrdiff_t floats = 2 * piece_waves_;
  constexpr std::ptrdiff_t evenly = FFTW_MPI_DEFAULT_BLOCK;
  const std::ptrdiff_t room =
      fftwf_mpi_local_size_many_transposed(2, shape.data(), floats, evenly, 1, group.communicator(),
                                           &planes_, &first_x_, &own_blocks_, &own_block_);
  group.together([&] {
    pieces_ = arena_.zeros<Complex<float>>(room / 2);
    block_ = group.size() == 1 ? pieces_ : arena_.zeros<Complex<float>>(room / 2);
  });
  if (group.size() == 1) return;
  constexpr unsigned flags = FFTW_ESTIMATE | FFTW_DESTROY_INPUT | FFTW_MPI_TRANSPOSED_IN;
  to_block_.reset(fftwf_mpi_plan_many_transpose(all_planes_, blocks_, floats, evenly, 1,
                                                &pieces_->re, &block_->re, group.communicator(),
                                                flags));
  to_planes_.reset(fftwf_mpi_plan_many_transpose(blocks_, all_planes_, floats, 1, evenly,
                                                 &block_->re, &pieces_->re, group.communicator(),
                                                 flags | FFTW_MPI_TRANSPOSED_OUT));
  group.together([&] {
    if (!to_block_ || !to_planes_) refuse("FFTW cannot transpose the PME grid");
  });
}

void Transposes::put_plane(int x, const Complex<float>* plane) const {
  for (std::ptrdiff_t block = 0; block < blocks_; ++block) {
    const std::ptrdiff_t count = std::min(piece_waves_, plane_waves_ - block * piece_waves_);
    std::fill_n(std::copy_n(plane + block * piece_waves_, count, piece(block, x)),
                piece_waves_ - count, Complex<float>{0, 0});
  }
}

void Transposes::get_plane(int x, Complex<float>* plane) const {
  for (std::ptrdiff_t block = 0; block < blocks_; ++block) {
    std::copy_n(piece(block, x), std::min(piece_waves_, plane_waves_ - block * piece_waves_),
                plane + block * piece_waves_);
  }
}

void Transposes::to_block() const {
  if (to_block_) fftwf_execute(to_block_.get());
}

void Transposes::to_planes() const {
  if (to_planes_) fftwf_execute(to_planes_.get());
}

std::int64_t Transposes::sent_bytes() const {
  const std::int64_t pieces =
      planes_ * (blocks_ - own_blocks_) + own_blocks_ * (all_planes_ - planes_);
  return pieces * piece_waves_ * std::int64_t{sizeof(Complex<float>)};
}

}  // namespace nbtwin::mpi
