#include "cuda/exception_kernel.hpp"

#include "exception_term_source.hpp"

namespace nbtwin::openmm {
namespace {

constexpr const char* exceptions_source = R"(
extern "C" __global__ void nbtwinExceptions(
    int count, const int2* __restrict__ atoms_of, const ExceptionPair<real>* __restrict__ pairs,
    ExceptionRules<real> rules, Triple<real> a, Triple<real> b, Triple<real> c,
    const real4* __restrict__ positions, mm_ulong* sums, int pitch, int with_energy,
    mixed* energies) {
  mixed energy = 0;
  for (int item = GLOBAL_ID; item < count; item += GLOBAL_SIZE) {
    const int2 ends = atoms_of[item];
    const Triple<real> d = triple(positions[ends.y] - positions[ends.x]);
    const ExceptionTerm<real> term = exception_term(rules, pairs[item], {a, b, c}, d);
    if (!term.acts) continue;
    energy += term.energy;
    add_force(sums, ends.x, pitch, Triple<real>{}.plus(-1, term.force));
    add_force(sums, ends.y, pitch, term.force);
  }
  if (with_energy) add_to_warp_slot(energies, 1, energy);
})";

}  // namespace

CudaExceptionKernel::CudaExceptionKernel(OpenMM::CudaContext& card, const StandardForce& force)
    : card_(card),
      force_(force),
      kernel_(card, exception_term_source + std::string(exceptions_source), "nbtwinExceptions") {}

void CudaExceptionKernel::follow_force() {
  const Exceptions& exceptions = force_.exceptions();
  const bool is_new = std::exchange(version_, exceptions.version) != exceptions.version;
  if (std::exchange(varying_version_, exceptions.varying_version) == exceptions.varying_version &&
      !is_new)
    return;
  if (is_new) upload(card_, atoms_, exceptions.atoms);
  std::vector<ExceptionPair<float>> pairs(is_new ? exceptions.pairs.size() : exceptions.varying);
  std::transform(exceptions.pairs.begin(), exceptions.pairs.begin() + std::ssize(pairs),
                 pairs.begin(), rounded<ExceptionPair>);
  upload(card_, pairs_, pairs);
}

void CudaExceptionKernel::run(const Request& request, const Cell<float>& cell) {
  const std::size_t count = force_.exceptions().atoms.size();
  if (count == 0 || (force_.coulomb().direct_groups & request.groups) == 0) return;
  follow_force();
  kernel_.launch(count, static_cast<int>(count), atoms_, pairs_, rounded(force_.exceptions().rules),
                 cell.a, cell.b, cell.c, card_.getPosq(), card_.getForce(),
                 card_.getPaddedNumAtoms(), int{request.energy}, card_.getEnergyBuffer());
}

}  // namespace nbtwin::openmm
