#include "mpi/slab.hpp"

#include <fftw3-mpi.h>

#include <new>

#include "mpi/refusals.hpp"

namespace nbtwin::mpi {
namespace {

// Timing its algorithms takes FFTW a second or so, and makes it over 1.5 times as fast. That pays
// only in a run of many steps.
constexpr int steps_before_measuring = 3;
constexpr std::int64_t points_worth_measuring = 100'000;

/// As `ScalarMath`, but with a `max` that the compiler can vectorise.
struct LoopMath : ScalarMath<false> {
  static float max(float a, float b) { return a < b ? b : a; }
};

}  // namespace

void Slab::Release::operator()(float* memory) const { fftwf_free(memory); }

void Slab::Release::operator()(fftwf_plan_s* plan) const {
  if (is_running()) fftwf_destroy_plan(plan);  // It frees a communicator.
}

Slab::Slab(Group& group, const MeshPlan& mesh)
    : communicator_(group.communicator()), size_(mesh.view.size), waves_z_(mesh.view.waves_z()) {
  fftwf_mpi_init();
  const std::ptrdiff_t room = fftwf_mpi_local_size_3d_transposed(
      size_.x, size_.y, waves_z_, group.communicator(), &count_x_, &first_x_, &count_y_, &first_y_);
  group.together([&] {
    for (std::size_t axis = 0; axis < 3; ++axis)
      deconvolution_[axis] = mesh.axes[axis].deconvolution;
    grid_.reset(fftwf_alloc_real(2 * room + 2));
    if (!grid_) throw std::bad_alloc();
    influence_.resize(count_y_ * size_.x * waves_z_);
  });
  plan(FFTW_ESTIMATE);
  group.together([&] {
    if (!forward_ || !backward_) refuse("FFTW cannot transform the PME grid");
  });
}

void Slab::plan(unsigned effort) {
  auto* waves = reinterpret_cast<fftwf_complex*>(grid_.get());
  const auto [x, y, z] = size_;
  if (auto* found = fftwf_mpi_plan_dft_r2c_3d(x, y, z, grid_.get(), waves, communicator_,
                                              effort | FFTW_MPI_TRANSPOSED_OUT)) {
    forward_.reset(found);
  }
  if (auto* found = fftwf_mpi_plan_dft_c2r_3d(x, y, z, waves, grid_.get(), communicator_,
                                              effort | FFTW_MPI_TRANSPOSED_IN)) {
    backward_.reset(found);
  }
}

void Slab::prepare() {
  const bool is_large = std::int64_t{size_.x} * size_.y * size_.z >= points_worth_measuring;
  if (convolutions_++ == steps_before_measuring && is_large) plan(FFTW_MEASURE);
  std::fill(row(0, 0), row(planes(), 0), 0.0F);
}

void Slab::convolve(const InfluenceParameters& parameters, Totals* totals) {
  fftwf_execute(forward_.get());
  if (totals != nullptr || influence_is_for_ != parameters) weigh_waves(parameters, totals);
  auto* waves = reinterpret_cast<Complex<float>*>(grid_.get());
  for (std::size_t k = 0; k < influence_.size(); ++k) waves[k] = influence_[k] * waves[k];
  fftwf_execute(backward_.get());
}

void Slab::weigh_waves(const InfluenceParameters& parameters, Totals* totals) {
  const InfluenceParameters p = parameters;
  const int count = waves_z_;
  const float* undo_z = deconvolution_[2].data();
  float* influence = influence_.data();
  const auto* waves = reinterpret_cast<const Complex<float>*>(grid_.get());
  Totals sums;
  for (auto y = static_cast<int>(first_y_); y < first_y_ + count_y_; ++y) {
    for (int x = 0; x < size_.x; ++x, influence += count, waves += count) {
      const Float3 numbers = Int3{wave_number(x, size_.x), wave_number(y, size_.y), 0}.as<float>();
      const float undo = deconvolution_[0][x] * deconvolution_[1][y];
      const auto at = [&](int z) {
        return wave<LoopMath>(p, Float3{numbers.x, numbers.y, static_cast<float>(z)},
                              undo * undo_z[z]);
      };
      for (int z = 0; z < count; ++z) influence[z] = at(z).influence;
      for (int z = 0; totals != nullptr && z < count; ++z) {
        Wave<float> known = at(z);
        known.influence = influence[z];
        for_each_tally(wave_sums(p, known, norm2(waves[z]), wave_copies(z, size_.z)), sums.adder());
      }
    }
  }
  for (int k = 0; totals != nullptr && k < tally_count; ++k) totals->sum[k] += sums.sum[k];
  influence_is_for_ = parameters;
}

std::int64_t Slab::sent_bytes() const {
  const std::int64_t lines = count_x_ * (size_.y - count_y_) + count_y_ * (size_.x - count_x_);
  return lines * waves_z_ * std::int64_t{sizeof(Complex<float>)};
}

}  // namespace nbtwin::mpi
