#include "cuda/device.hpp"

#include "geometry_source.hpp"

namespace nbtwin::openmm {
namespace {

constexpr const char* helper_source = R"(
using namespace nbtwin::openmm;

// A force past the range of OpenMM's sums, or NaN, stays past the 2^30 at which the minimiser turns
// to the CPU, with room for the other forces.
__device__ void add_force(mm_ulong* sums, int atom, int pitch, Triple<real> on_atom) {
  const real force[] = {on_atom.x, on_atom.y, on_atom.z};
  for (int axis = 0; axis < 3; ++axis) {
    const real held = fmin(fmax(force[axis], real(-1.6e9)), real(1.6e9));
    atomicAdd(&sums[axis * pitch + atom], (mm_ulong) realToFixedPoint(held));
  }
}

template <class Number>
__device__ Number warp_sum(Number own) {
  for (int distance = 16; distance > 0; distance /= 2) own += __shfl_xor_sync(~0u, own, distance);
  return own;
}

// OpenMM's buffers of energies have room for every warp, but not for every thread of our blocks.
__device__ void add_to_warp_slot(mixed* slots, int stride, mixed own) {
  const mixed sum = warp_sum(own);
  if (LOCAL_ID % 32 == 0) slots[GLOBAL_ID / 32 * stride] += sum;
}

__device__ Triple<real> triple(real4 v) { return {v.x, v.y, v.z}; }
)";

}  // namespace

DeviceKernel::DeviceKernel(OpenMM::CudaContext& card, const std::string& source,
                           const std::string& name)
    : kernel_(card.compileProgram(geometry_source + std::string(helper_source) + source)
                  ->createKernel(name)) {}

}  // namespace nbtwin::openmm
