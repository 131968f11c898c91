// The pairs of a custom force's solute particles, on the GPU. OpenMM writes the code for the
// expression. There is no pair list: a warp takes 32 solute particles past 32 others, of which it
// first drops those that are far from all.
#pragma once

#include "cuda/device.hpp"
#include "custom/force.hpp"

namespace nbtwin::openmm {

class CudaSoluteKernel {
 public:
  /// While the Context is being made.
  CudaSoluteKernel(OpenMM::CudaContext& card, const CustomForce& force);

  /// Adds to OpenMM's sums of forces, energies and derivatives.
  void run(const Request& request, const Cell<float>& cell);

 private:
  [[nodiscard]] std::map<std::string, std::string> take_formula();
  void upload_particles();
  void follow_force();

  OpenMM::CudaContext& card_;
  const CustomForce& force_;
  CustomForce::Versions versions_{0, 0, 0, 0};
  std::string source_;
  DeviceKernel kernel_;
  OpenMM::ComputeArray solute_, particles_, weights_, partner_start_, partner_, values_, globals_;
  std::list<OpenMM::ComputeArray> tables_;
};

}  // namespace nbtwin::openmm
