#include "cuda/runtime/staging.hpp"

#include <new>

#include "engine/executor.hpp"

namespace nbtwin::cuda {
namespace {

std::size_t bytes_of(Precision precision, std::size_t numbers) {
  return numbers * (precision == Precision::float32 ? sizeof(float) : sizeof(double));
}

void* at_least(Block& block, std::size_t bytes) {
  if (block.bytes() < bytes) block = Block(bytes);
  return block.as<void>();
}

}  // namespace

Staging::Staging() {
  void* memory = nullptr;
  check(cudaHostAlloc(&memory, sizeof(Shared), cudaHostAllocMapped),
        "to allocate mapped host memory");
  shared_.reset(new (memory) Shared{});
}

Error not_capturable() {
  return {ErrorKind::input,
          "a step can be captured in a CUDA graph only with all its buffers in device memory, and "
          "after one step with the same outputs that is not captured"};
}

void require_device_memory(const void* pointer, const char* what) {
  if (pointer == nullptr) return;
  cudaPointerAttributes attributes{};
  check(cudaPointerGetAttributes(&attributes, pointer), "to look up a pointer");
  if (attributes.devicePointer == nullptr || attributes.type == cudaMemoryTypeUnregistered) {
    throw Error(ErrorKind::input,
                std::string("the buffer of the ") + what +
                    " is marked as device memory, but the engine's GPU cannot reach it");
  }
}

Job Staging::begin(const Plan& plan, const Step& step, const Frame& frame, bool with_positions,
                   cudaStream_t stream) {
  const Outputs& out = step.outputs;
  Job job{step.positions, out.forces,     out.energies,     out.virial,
          frame,          out.add_forces, step.has_pairs(), runs_mesh(plan, step)};
  const auto require_once = [](const void* pointer, const char* what, const void*& checked) {
    if (pointer == nullptr || pointer == checked) return;
    require_device_memory(pointer, what);
    checked = pointer;
  };
  if (job.positions.memory == Memory::device) {
    require_once(job.positions.data, "positions", checked_[0]);
  } else if (job.positions.count > 0) {
    const std::size_t bytes = extent_in_bytes(job.positions);
    void* copy = at_least(positions_, bytes);
    if (with_positions) {
      check(cudaMemcpyAsync(copy, job.positions.data, bytes, cudaMemcpyHostToDevice, stream),
            "to upload the positions");
    }
    job.positions.data = copy;
  }
  if (job.forces.memory == Memory::device) {
    require_once(job.forces.data, "forces", checked_[1]);
  } else if (job.forces.data != nullptr) {
    job.forces.data = at_least(forces_, bytes_of(job.forces.precision, 3 * job.forces.count));
    job.forces.stride = 3;
  }
  if (out.totals_memory == Memory::device) {
    require_once(job.energies, "energies", checked_[2]);
    require_once(job.virial, "virial", checked_[3]);
  } else if (step.wants_totals()) {
    job.energies = &shared_->energies;
    job.virial = &shared_->virial;
  }
  return job;
}

void Staging::end(const Step& step, const Job& job, cudaStream_t stream) const {
  if (!step.uses(Memory::host)) return;
  const Outputs& out = step.outputs;
  const Forces& forces = out.forces;
  if (forces.memory == Memory::host && forces.data != nullptr && forces.count > 0) {
    const std::size_t row = bytes_of(forces.precision, 3);
    check(forces.stride == 3
              ? cudaMemcpyAsync(forces.data, job.forces.data, row * forces.count,
                                cudaMemcpyDeviceToHost, stream)
              : cudaMemcpy2DAsync(forces.data, bytes_of(forces.precision, forces.stride),
                                  job.forces.data, row, row, forces.count, cudaMemcpyDeviceToHost,
                                  stream),
          "in a step");
  }
  check(cudaStreamSynchronize(stream), "in a step");
  if (out.totals_memory == Memory::host) {
    if (out.energies != nullptr) *out.energies = shared_->energies;
    if (out.virial != nullptr) *out.virial = shared_->virial;
  }
}

}  // namespace nbtwin::cuda
