// OpenMM's CUDA platform now and then wraps the molecules into the box, and swaps identical ones to
// sort them. To an engine, which takes the atoms in the device's order, that is only a jump in
// their positions.
#pragma once

#include <openmm/cuda/CudaContext.h>

#include "takeover.hpp"

namespace nbtwin::openmm {

class AtomOrder {
 public:
  /// Tells OpenMM which molecules are identical for these forces, and asks for wrapping.
  AtomOrder(OpenMM::CudaContext& card, const Takeover& forces);

  void note_new_parameters();
  /// Before each evaluation. Unless another force wants the molecules sorted, it puts that off.
  void pace();

 private:
  void ask_for_wrapping(const Takeover& forces);

  OpenMM::CudaContext& card_;
  std::vector<OpenMM::ComputeForceInfo*> likenesses_;  ///< OpenMM owns them.
  bool wraps_ = false;
  std::optional<bool> is_alone_;
};

}  // namespace nbtwin::openmm
