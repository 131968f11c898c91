#pragma once

#include "cuda/runtime/arena.hpp"
#include "cuda/runtime/context.hpp"

namespace nbtwin::cuda {

/// A host pointer in a kernel would cost the caller the whole CUDA context.
void require_device_memory(const void* pointer, const char* what);

[[nodiscard]] Error not_capturable();

/// Stands in on the device for those of a step's buffers that are in host memory.
class Staging {
 public:
  Staging();

  /// Queues the upload of the positions if `with_positions`.
  [[nodiscard]] Job begin(const Plan& plan, const Step& step, const Frame& frame,
                          bool with_positions, cudaStream_t stream);
  /// Waits for the step if any of its buffers is in host memory, and hands over the results.
  void end(const Step& step, const Job& job, cudaStream_t stream) const;

  [[nodiscard]] std::int32_t* attention() const { return &shared_->attention; }
  [[nodiscard]] std::size_t device_bytes() const { return positions_.bytes() + forces_.bytes(); }

 private:
  /// Host memory that kernels write to.
  struct Shared {
    Energies energies;
    Virial virial;
    std::int32_t attention;
  };

  Owned<Shared*, cudaFreeHost> shared_;
  Block positions_, forces_;
  const void* checked_[4]{};
};

}  // namespace nbtwin::cuda
