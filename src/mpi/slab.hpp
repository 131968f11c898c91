#pragma once

#include <memory>
#include <optional>

#include "engine/plan.hpp"
#include "mpi/group.hpp"
#include "mpi/totals.hpp"

struct fftwf_plan_s;

namespace nbtwin::mpi {

/// This rank's planes of the PME grid, and their convolution with FFTW-MPI.
class Slab {
 public:
  /// Collective.
  Slab(Group& group, const MeshPlan& mesh);

  /// Collective. Clears the planes for the next charge.
  void prepare();
  /// Collective. Turns charge into potential, and adds this rank's waves to `totals` if given.
  void convolve(const InfluenceParameters& parameters, Totals* totals);

  /// `x` counts from the slab's first plane.
  [[nodiscard]] float* row(int x, int y) {
    return grid_.get() + (std::ptrdiff_t{x} * size_.y + y) * 2 * waves_z_;
  }

  [[nodiscard]] Int3 size() const { return size_; }
  [[nodiscard]] int first_plane() const { return static_cast<int>(first_x_); }
  [[nodiscard]] int planes() const { return static_cast<int>(count_x_); }
  /// What the two transposes of a convolution send to other ranks.
  [[nodiscard]] std::int64_t sent_bytes() const;

 private:
  struct Release {
    void operator()(float* memory) const;
    void operator()(fftwf_plan_s* plan) const;
  };

  void plan(unsigned effort);
  void weigh_waves(const InfluenceParameters& parameters, Totals* totals);

  MPI_Comm communicator_;
  std::int64_t convolutions_ = 0;
  Int3 size_;
  int waves_z_;
  std::array<std::vector<float>, 3> deconvolution_;
  std::ptrdiff_t first_x_ = 0, count_x_ = 0;
  std::ptrdiff_t first_y_ = 0, count_y_ = 0;  ///< Of the waves, which are [y][x][z].
  std::unique_ptr<float, Release> grid_;      ///< It holds the waves too, between the transforms.
  std::unique_ptr<fftwf_plan_s, Release> forward_, backward_;
  std::vector<float> influence_;
  std::optional<InfluenceParameters> influence_is_for_;
};

}  // namespace nbtwin::mpi
