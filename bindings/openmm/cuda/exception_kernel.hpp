// The exceptions of a NonbondedForce, on the GPU.
#pragma once

#include "cuda/device.hpp"
#include "standard/force.hpp"

namespace nbtwin::openmm {

class CudaExceptionKernel {
 public:
  CudaExceptionKernel(OpenMM::CudaContext& card, const StandardForce& force);

  /// Adds to OpenMM's sums of forces and energies.
  void run(const Request& request, const Cell<float>& cell);

 private:
  void follow_force();

  OpenMM::CudaContext& card_;
  const StandardForce& force_;
  DeviceKernel kernel_;
  OpenMM::ComputeArray atoms_, pairs_;
  std::uint64_t version_ = 0, varying_version_ = 0;
};

}  // namespace nbtwin::openmm
