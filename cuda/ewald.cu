// A kernel for each phase, with a thread for each item.
#include "backend/ewald/summation.hpp"
#include "cuda/ewald.hpp"
#include "cuda/runtime/current.hpp"
#include "cuda/runtime/launch.cuh"

namespace nbtwin::cuda {
namespace {

/// Small blocks spread a few systems over many multiprocessors.
constexpr int ewald_threads = 64;

template <class Work>
struct PhaseArguments {
  Work work;
  std::int64_t items;
};

template <class Phase, class Work>
__global__ __launch_bounds__(ewald_threads) void ewald_kernel(
    NBTWIN_ARGUMENTS PhaseArguments<Work> a) {
  const std::int64_t item = std::int64_t{blockIdx.x} * ewald_threads + threadIdx.x;
  if (item < a.items) Phase{}(a.work, item);
}

template <class Work>
struct PhaseLauncher {
  const Work& work;
  cudaStream_t stream;

  template <class Phase>
  void operator()(Phase /*phase*/, std::int64_t items) const {
    launch(ewald_kernel<Phase, Work>, "to launch a kernel of the Ewald sum",
           {static_cast<int>(divide_up<std::int64_t>(items, ewald_threads)), ewald_threads}, stream,
           {work, items});
  }
};

/// A host pointer in a kernel would cost the caller the whole CUDA context.
int card_of(const void* array) {
  cudaPointerAttributes attributes{};
  check(cudaPointerGetAttributes(&attributes, array), "to look up a pointer");
  if (attributes.type == cudaMemoryTypeDevice || attributes.type == cudaMemoryTypeManaged)
    return attributes.device;
  throw Error(ErrorKind::input,
              "an array of the Ewald sum is marked as device memory, but is on no GPU");
}

}  // namespace

ewald::Fault sum_ewald(const EwaldSum& sum, void* scratch, Stream given) {
  const int card = card_of(scratch);
  const EwaldVariables<const void> gradient{sum.gradient.positions, sum.gradient.charges,
                                            sum.gradient.widths, sum.gradient.cells};
  const EwaldVariables<const void> others{sum.system_of, sum.is_periodic, sum.energies};
  for (const auto& [a, b, c, d] : {sum.at, sum.direction, gradient, others}) {
    for (const void* array : {a, b, c, d}) {
      if (array != nullptr && card_of(array) != card)
        throw Error(ErrorKind::input, "the arrays of the Ewald sum are on different GPUs");
    }
  }
  const CardScope scope(card);
  auto* stream = static_cast<cudaStream_t>(given.handle);
  ewald::Fault faults[2]{};
  ewald::with_work(sum, scratch, [&]<class Work>(const Work& work) {
    check(cudaMemsetAsync(scratch, 0, work.cleared_bytes, stream), "to clear memory");
    for_each_early_phase(work, PhaseLauncher<Work>{work, stream});
    if (sum.waits && !is_capturing(stream)) {
      check(cudaMemcpyAsync(faults, scratch, sizeof faults, cudaMemcpyDeviceToHost, stream),
            "to copy a buffer");
      check(cudaStreamSynchronize(stream), "in the Ewald sum");
    }
    for_each_late_phase(work, PhaseLauncher<Work>{work, stream});
  });
  return first_of(faults[0], faults[1]);
}

}  // namespace nbtwin::cuda
