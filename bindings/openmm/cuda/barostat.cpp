#include "cuda/barostat.hpp"

#include <openmm/common/CommonKernels.h>
#include <openmm/internal/ContextImpl.h>
#include <openmm/internal/MonteCarloAnisotropicBarostatImpl.h>
#include <openmm/internal/MonteCarloBarostatImpl.h>
#include <openmm/internal/MonteCarloFlexibleBarostatImpl.h>
#include <openmm/internal/MonteCarloMembraneBarostatImpl.h>

#include "private_member.hpp"

namespace nbtwin::openmm {

using Mover = OpenMM::CommonApplyMonteCarloBarostatKernel;
template struct Opener<&Mover::kernel>;
template struct Opener<&Mover::hasInitializedKernels>;
template struct Opener<&OpenMM::MonteCarloBarostatImpl::kernel>;
template struct Opener<&OpenMM::MonteCarloAnisotropicBarostatImpl::kernel>;
template struct Opener<&OpenMM::MonteCarloFlexibleBarostatImpl::kernel>;
template struct Opener<&OpenMM::MonteCarloMembraneBarostatImpl::kernel>;

namespace {

// OpenMM sets the arguments, and launches a thread for each atom. Consecutive molecules go to
// different warps, since the large ones tend to stand together.
constexpr const char* mover_source = R"(
struct Strain {
  real3 diagonal, upper;
};

// So many lanes move one molecule with its centre.
template <int Lanes>
__device__ void move(Strain strain, real4* positions, const int* __restrict__ atoms, int count) {
  const int lane = LOCAL_ID % Lanes;
  real3 sum = make_real3(0);
#pragma unroll 8
  for (int k = lane; k < count; k += Lanes) sum += trimTo3(positions[atoms[k]]);
  for (int distance = Lanes / 2; distance > 0; distance /= 2) {
    sum += make_real3(__shfl_xor_sync(~0u, sum.x, distance), __shfl_xor_sync(~0u, sum.y, distance),
                      __shfl_xor_sync(~0u, sum.z, distance));
  }
  const real3 centre = sum * (real(1) / count);
  const real3 upper = strain.upper;
  const real3 shift = centre * strain.diagonal +
                      make_real3(centre.y * upper.x + centre.z * upper.y, centre.z * upper.z, 0);
  // Atomics, since nothing then waits for a load.
#pragma unroll 8
  for (int k = lane; k < count; k += Lanes) {
    real4& position = positions[atoms[k]];
    atomicAdd(&position.x, shift.x);
    atomicAdd(&position.y, shift.y);
    atomicAdd(&position.z, shift.z);
  }
}

extern "C" __global__ void nbtwinMoveMolecules(
    float x, float y, float z, float xy, float xz, float yz, int molecules, real4, real4, real4,
    real4, real4, real4* positions, const int* __restrict__ atoms, const int* __restrict__ start) {
  const Strain strain{make_real3(x - 1, y - 1, z - 1), make_real3(xy, xz, yz)};
  for (int round = 0; round < molecules; round += GLOBAL_SIZE) {
    const int molecule = round + LOCAL_ID % 32 * (GLOBAL_SIZE / 32) + GLOBAL_ID / 32;
    const int first = molecule < molecules ? start[molecule] : 0;
    const int count = molecule < molecules ? start[molecule + 1] - first : 0;
    if (count > 0 && count <= 16) move<1>(strain, positions, atoms + first, count);
    for (unsigned large = __ballot_sync(~0u, count > 16); large != 0; large &= large - 1) {
      const int lane = __ffs(large) - 1;
      move<32>(strain, positions, atoms + __shfl_sync(~0u, first, lane),
               __shfl_sync(~0u, count, lane));
    }
  }
})";

template <class Impl>
void speed_up(OpenMM::ForceImpl* impl, OpenMM::CudaContext& card) {
  auto* barostat = dynamic_cast<Impl*>(impl);
  if (barostat == nullptr) return;
  auto* mover = dynamic_cast<Mover*>(&private_member<OpenMM::Kernel>(*barostat).getImpl());
  // A kernel gets its arguments at the first move.
  if (mover == nullptr || private_member<bool>(*mover)) return;
  private_member<OpenMM::ComputeKernel>(*mover) =
      card.compileProgram(mover_source)->createKernel("nbtwinMoveMolecules");
}

}  // namespace

void speed_up_barostats(OpenMM::CudaContext& card) {
  // Nothing else tells whether OpenMM's kernel has these arguments.
  const std::string& version = OpenMM::Platform::getOpenMMVersion();
  if (version != "8.6" && version != "8.6.1") return;
  for (OpenMM::ForceImpl* impl : card.getContextImpl()->getForceImpls()) {
    speed_up<OpenMM::MonteCarloBarostatImpl>(impl, card);
    speed_up<OpenMM::MonteCarloAnisotropicBarostatImpl>(impl, card);
    speed_up<OpenMM::MonteCarloFlexibleBarostatImpl>(impl, card);
    speed_up<OpenMM::MonteCarloMembraneBarostatImpl>(impl, card);
  }
}

}  // namespace nbtwin::openmm
