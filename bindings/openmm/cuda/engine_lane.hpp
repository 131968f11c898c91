// The stream that one engine runs on, and its buffers.
#pragma once

#include <openmm/cuda/CudaContext.h>

#include "engines.hpp"

namespace nbtwin::openmm {

class EngineLane {
 public:
  explicit EngineLane(OpenMM::CudaContext& card);

  [[nodiscard]] EngineBuffers start_after(OpenMM::ComputeEventImpl& event);
  /// Makes OpenMM's stream wait for this one.
  void join();
  [[nodiscard]] OpenMM::CudaArray& forces() { return forces_; }

 private:
  /// Makes this stream OpenMM's current one for the work.
  void on_own_stream(const std::function<void()>& work);
  [[nodiscard]] Charges upload_charges(const std::vector<double>& charges);

  OpenMM::CudaContext& card_;
  OpenMM::ComputeQueue queue_;
  OpenMM::ComputeEvent done_;
  OpenMM::CudaArray forces_, charges_;
  std::vector<double> uploaded_;
};

}  // namespace nbtwin::openmm
