#include "distributed/slab.hpp"

#include <atomic>

#include "distributed/refusals.hpp"
#include "step/pipeline.hpp"

namespace nbtwin::mpi {

Slab::Slab(Group& group, const Plan& plan)
    : group_(group), mesh_(plan.mesh.view), transposes_(group, mesh_) {
  group.together([&] {
    for (std::size_t axis = 0; axis < 3; ++axis) {
      const MeshPlan::Axis& tables = plan.mesh.axes[axis];
      mesh_.line[axis].twiddle = arena_.copy_of(tables.twiddle);
      mesh_.line[axis].position = arena_.copy_of(tables.position);
      mesh_.deconvolution[axis] = arena_.copy_of(tables.deconvolution);
    }
    kernels_ = &cpu::kernels_for(plan.settings.simd);
    team_ = std::make_unique<cpu::Team>(plan.settings.threads);
    parts_ = std::vector<cpu::Part>(team_->size());
    for (cpu::Part& part : parts_) {
      part.make_scratch(mesh_);
      Plane& plane = planes_.emplace_back(Plane{mesh_});
      plane.mesh.size.x = 1;
      plane.mesh.charge = arena_.zeros<std::int32_t>(plane.mesh.points());
      plane.mesh.spectrum = arena_.zeros<Complex<float>>(plane.mesh.waves());
      plane.mesh.potential = arena_.zeros<float>(plane.mesh.points());
      if (!mesh_.has_shared_fft()) plane.library_fft.emplace(plane.mesh);
    }
    lines_ = std::make_unique<cpu::WaveLines>(plan, transposes_.block(), transposes_.first_row(),
                                              transposes_.rows());
    if (!mesh_.has_shared_fft() && lines_->count > 0) plan_library_lines();
  });
}

void Slab::plan_library_lines() {
  auto* waves = reinterpret_cast<fftwf_complex*>(lines_->waves);
  const int count = lines_->count;
  const auto plan = [&](int sign) {
    return FftwPlan(fftwf_plan_many_dft(1, &mesh_.size.x, count, waves, nullptr, count, 1, waves,
                                        nullptr, count, 1, sign, FFTW_ESTIMATE));
  };
  lines_forward_ = plan(FFTW_FORWARD);
  lines_backward_ = plan(FFTW_BACKWARD);
  if (!lines_forward_ || !lines_backward_) refuse("FFTW cannot transform the PME grid");
}

void Slab::set_charge_unit(float unit) {
  for (Plane& plane : planes_) plane.mesh.from_grid_charge = unit;
}

void Slab::convolve(const InfluenceParameters& parameters, Totals* totals,
                    const AddCharge& add_charge, const TakePotential& take_potential) {
  group_.attempt_anyway([&] { forward(add_charge); });
  transposes_.to_block();
  group_.attempt_anyway([&] { along_x(parameters, totals); });
  transposes_.to_planes();
  group_.attempt_anyway([&] { backward(take_potential); });
}

void Slab::forward(const AddCharge& add_charge) {
  std::atomic<bool> overflowed = false;
  team_->split(transposes_.planes(), [&](int share, int first, int end) {
    const Plane& plane = planes_[share];
    for (int x = first; x < end; ++x) {
      if (grid_overflowed(add_charge(x, plane.mesh.charge))) overflowed = true;
      if (plane.library_fft) {
        plane.library_fft->forward(plane.mesh.from_grid_charge);
      } else {
        kernels_->planes_forward(plane.mesh, parts_[share], 0, 1, nullptr);
      }
      transposes_.put_plane(x, plane.mesh.spectrum);
    }
  });
  if (overflowed) refuse("{}", grid_overflow_text);
}

void Slab::along_x(const InfluenceParameters& parameters, Totals* totals) {
  const Stages stages =
      mesh_.has_shared_fft() ? Stages{Stage::fft, Stage::ifft} : Stages{Stage::solve, Stage::solve};
  for (cpu::Part& part : parts_) part.tally = {};
  if (lines_forward_) fftwf_execute(lines_forward_.get());
  kernels_->along_x(*team_, parts_, mesh_, *lines_, parameters, stages, totals != nullptr);
  if (lines_backward_) fftwf_execute(lines_backward_.get());
  if (totals == nullptr) return;
  for (const cpu::Part& part : parts_) {
    for (int k = 0; k < tally_count; ++k) totals->sum[k] += part.tally[k];
  }
}

void Slab::backward(const TakePotential& take_potential) {
  team_->split(transposes_.planes(), [&](int share, int first, int end) {
    const Plane& plane = planes_[share];
    for (int x = first; x < end; ++x) {
      transposes_.get_plane(x, plane.mesh.spectrum);
      if (plane.library_fft) {
        plane.library_fft->backward();
      } else {
        kernels_->planes_backward(plane.mesh, parts_[share], 0, 1, nullptr);
      }
      take_potential(x, plane.mesh.potential);
    }
  });
}

}  // namespace nbtwin::mpi
