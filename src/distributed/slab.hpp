// A rank's share of the distributed FFT.
#pragma once

#include <functional>

#include "cpu/pme/library_fft.hpp"
#include "cpu/simd/kernels.hpp"
#include "distributed/totals.hpp"
#include "distributed/transposes.hpp"

namespace nbtwin::mpi {

/// This rank's share of the PME grid's convolution, on the CPU backend's kernels. A thread takes
/// one plane at a time between the bricks and the transposes, so the plane stays in its cache.
class Slab {
 public:
  /// `x` counts from the slab's first plane, and a plane is [y][z]. Threads call these at once.
  /// `AddCharge` returns the marks of its sums; see `watch_grid_sum`.
  using AddCharge = std::function<std::uint32_t(int x, std::int32_t* plane)>;
  using TakePotential = std::function<void(int x, const float* plane)>;

  /// Collective. The plan is that of the whole system.
  Slab(Group& group, const Plan& plan);

  /// What one count of the charge stands for.
  void set_charge_unit(float unit);

  /// Collective. Adds this rank's waves to `totals`, if given. The group keeps any error.
  void convolve(const InfluenceParameters& parameters, Totals* totals, const AddCharge& add_charge,
                const TakePotential& take_potential);

  [[nodiscard]] Int3 size() const { return mesh_.size; }
  [[nodiscard]] const Transposes& transposes() const { return transposes_; }

 private:
  /// One thread's.
  struct Plane {
    MeshView mesh;
    std::optional<cpu::LibraryFft> library_fft;
  };

  void plan_library_lines();
  void forward(const AddCharge& add_charge);
  void along_x(const InfluenceParameters& parameters, Totals* totals);
  void backward(const TakePotential& take_potential);

  Group& group_;
  MeshView mesh_;  ///< It has the tables alone.
  Transposes transposes_;
  cpu::Arena arena_;
  const cpu::Kernels* kernels_ = nullptr;
  std::unique_ptr<cpu::Team> team_;
  std::vector<cpu::Part> parts_;
  std::vector<Plane> planes_;
  std::unique_ptr<cpu::WaveLines> lines_;
  FftwPlan lines_forward_, lines_backward_;  ///< For sizes that the kernels do not take.
};

}  // namespace nbtwin::mpi
