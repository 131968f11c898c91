#include <openmm/NonbondedForce.h>
#include <openmm/common/ContextSelector.h>
#include <openmm/cuda/CudaContext.h>

#include <algorithm>
#include <bit>

#include "exception_source.hpp"
#include "kernel.hpp"

namespace nbtwin::openmm {
namespace {

using OpenMM::ContextSelector;
using OpenMM::CudaContext;

// Adds the exceptions' terms and the engine's forces to OpenMM's sums. A force past their range, or
// NaN, stays past the 2^30 at which the minimiser turns to the CPU, with room for the other forces.
constexpr const char* delivery_source = R"(
using namespace nbtwin::openmm;

__device__ void add_force(mm_ulong* sums, int pitch, real x, real y, real z) {
  const real force[] = {x, y, z};
  for (int axis = 0; axis < 3; ++axis) {
    const real held = fmin(fmax(force[axis], real(-1.6e9)), real(1.6e9));
    atomicAdd(&sums[axis * pitch], (mm_ulong) realToFixedPoint(held));
  }
}

extern "C" __global__ void nbtwinDeliver(
    int exceptions, const int2* __restrict__ atoms_of, const ExceptionPair<real>* __restrict__ pairs,
    ExceptionRules<real> rules, Cell<real> cell, const real4* __restrict__ positions, int atoms,
    const float* __restrict__ forces, mm_ulong* sums, int pitch, mixed* energies) {
  mixed energy = 0;
  for (int item = GLOBAL_ID; item < exceptions + atoms; item += GLOBAL_SIZE) {
    if (item >= exceptions) {
      const float* force = forces + 3 * (item - exceptions);
      add_force(sums + (item - exceptions), pitch, force[0], force[1], force[2]);
      continue;
    }
    const int2 ends = atoms_of[item];
    const ExceptionPair<real> pair = pairs[item];
    const real4 from = positions[ends.x];
    const real4 to = positions[ends.y];
    const ExceptionTerm<real> term =
        exception_term(rules, pair, cell, {to.x - from.x, to.y - from.y, to.z - from.z});
    if (!term.acts) continue;
    energy += term.energy;
    add_force(sums + ends.x, pitch, -term.force.x, -term.force.y, -term.force.z);
    add_force(sums + ends.y, pitch, term.force.x, term.force.y, term.force.z);
  }
  if (energies != nullptr) energies[GLOBAL_ID] += energy;
})";

/// OpenMM sorts molecules, and wraps them into the box, on the host. nbtwin needs no sorting, but
/// a float loses its digits on a molecule that wanders off for a whole run.
constexpr int wrap_interval = 10'000;
/// Of an interaction without code, whose presence makes OpenMM wrap at all.
constexpr double token_cutoff = 0.1;

/// OpenMM swaps molecules that every force calls identical. To the engine, which takes the atoms
/// in the device's order, that is only a jump in their positions.
class Likeness final : public OpenMM::ComputeForceInfo {
 public:
  explicit Likeness(const Model& model) : model_(model) {}

  bool areParticlesIdentical(int i, int j) override {
    return model_.particles[i] == model_.particles[j] &&
           (!model_.table || model_.table->types[i] == model_.table->types[j]);
  }
  int getNumParticleGroups() override { return static_cast<int>(model_.exceptions.size()); }
  void getParticlesInGroup(int n, std::vector<int>& atoms) override {
    atoms = {model_.exception_atoms[n].i, model_.exception_atoms[n].j};
  }
  bool areGroupsIdentical(int m, int n) override {
    return model_.exceptions[m] == model_.exceptions[n];
  }

 private:
  const Model& model_;
};

CudaContext& only_card(OpenMM::ContextImpl& context) {
  const auto& cards =
      static_cast<OpenMM::CudaPlatform::PlatformData*>(context.getPlatformData())->contexts;
  if (cards.size() != 1) refuse("a Context can use one GPU; give DeviceIndex a single number");
  return *cards.front();
}

template <class Number>
Number* address(OpenMM::CudaArray& array) {
  // NOLINTNEXTLINE(performance-no-int-to-ptr): the driver's pointers are integers
  return reinterpret_cast<Number*>(array.getDevicePointer());
}

/// A record of doubles as the same record of `Real`.
template <class Real, template <class> class Record>
Record<Real> rounded(const Record<double>& record) {
  constexpr std::size_t count = sizeof record / sizeof(double);
  std::array<Real, count> numbers{};
  std::ranges::copy(std::bit_cast<std::array<double, count>>(record), numbers.begin());
  return std::bit_cast<Record<Real>>(numbers);
}

/// The engine runs on OpenMM's stream. Events to a second one cost as much as the overlap with the
/// bonded forces saves.
template <class Real>
class CudaKernel final : public Kernel {
 public:
  explicit CudaKernel(const Setup& setup) : Kernel(setup), card_(only_card(setup.context)) {}
  ~CudaKernel() override {
    const ContextSelector selector(card_);
    release_engine();
  }

  void initialize(const OpenMM::System& system, const OpenMM::NonbondedForce& force) override {
    const ContextSelector selector(card_);
    Kernel::initialize(system, force);
    CUmodule module = card_.createModule(std::string(exception_source) + delivery_source);
    deliver_ = card_.getKernel(module, "nbtwinDeliver");
    forces_.initialize<float>(card_, 3 * model().particles.size(), "nbtwinForces");
    if (const std::size_t count = model().exceptions.size(); count > 0) {
      pairs_.initialize<ExceptionPair<Real>>(card_, count, "nbtwinExceptions");
      atoms_of_.initialize<Exclusion>(card_, count, "nbtwinExceptionAtoms");
      atoms_of_.upload(model().exception_atoms);
    }
    if (method().periodic) ask_for_wrapping(system);
    likeness_ = new Likeness(model());
    card_.addForce(likeness_);
  }

  [[nodiscard]] Report report() const override {
    const ContextSelector selector(card_);
    return Kernel::report();
  }

 private:
  /// The forces of one group must agree on their cut-off, so the token takes an empty group.
  void ask_for_wrapping(const OpenMM::System& system) {
    std::array<bool, 32> is_used{};
    for (int n = 0; n < system.getNumForces(); ++n) {
      is_used.at(system.getForce(n).getForceGroup()) = true;
    }
    int group = 31;
    while (group > 0 && is_used.at(group)) --group;
    const double cutoff = is_used.at(group) ? method().settings.lj.cutoff : token_cutoff;
    card_.getNonbondedUtilities().addInteraction(true, true, false, cutoff, {}, "", group, false,
                                                 true);
  }

  void pace_wrapping() {
    if (!method().periodic) return;
    if (!is_alone_)
      is_alone_ = card_.getNonbondedUtilities().getMaxCutoffDistance() <= token_cutoff;
    if (!*is_alone_) return;
    card_.setStepsSinceReorder(0);
    if ((card_.getStepCount() + 1) % wrap_interval == 0) card_.forceReorder();
  }

  void choose_backend(Settings& settings) const override {
    settings.backend = BackendKind::cuda;
    settings.exact = card_.getPlatformData().deterministicForces;
    if (settings.list.drift_tolerance == 0) {
      // Hydrogens use up the usual buffers within a dozen steps, and a search costs several steps.
      settings.list.inner_buffer = 0.13;
      settings.list.outer_buffer = 0.4;
    }
  }

  void set_exceptions(const ExceptionRules<double>& rules,
                      std::vector<ExceptionPair<double>> pairs) override {
    rules_ = rounded<Real>(rules);
    std::vector<ExceptionPair<Real>> own(pairs.size());
    std::ranges::transform(pairs, own.begin(), rounded<Real, ExceptionPair>);
    if (!own.empty()) pairs_.upload(own);
  }

  void adopt(Model model) override {
    const ContextSelector selector(card_);
    Kernel::adopt(std::move(model));
    card_.invalidateMolecules(likeness_);
  }

  double evaluate(const Request& request) override {
    const ContextSelector selector(card_);
    pace_wrapping();
    const auto atoms = static_cast<std::size_t>(card_.getNumAtoms());
    const double energy =
        run(request, {address<const Real>(card_.getPosq()), atoms, Memory::device, 4},
            {address<float>(forces_), atoms, Memory::device}, {card_.getCurrentStream()});
    deliver(request);
    return energy;
  }

  void deliver(const Request& request) {
    int exceptions = request.direct ? static_cast<int>(model().exceptions.size()) : 0;
    int atoms = request.forces ? card_.getNumAtoms() : 0;
    if (exceptions + atoms == 0) return;
    int pitch = card_.getPaddedNumAtoms();
    Cell<Real> cell = rounded<Real>(std::bit_cast<Cell<double>>(box()));
    CUdeviceptr energies = request.energy ? card_.getEnergyBuffer().getDevicePointer() : 0;
    std::array<void*, 11> arguments{&exceptions,
                                    &atoms_of_.getDevicePointer(),
                                    &pairs_.getDevicePointer(),
                                    &rules_,
                                    &cell,
                                    &card_.getPosq().getDevicePointer(),
                                    &atoms,
                                    &forces_.getDevicePointer(),
                                    &card_.getForce().getDevicePointer(),
                                    &pitch,
                                    &energies};
    // The buffer of energies has a place for each thread, if blocks have OpenMM's usual size.
    const int block = request.energy ? CudaContext::ThreadBlockSize : 256;
    card_.executeKernel(deliver_, arguments.data(), exceptions + atoms, block);
  }

  CudaContext& card_;
  CUfunction deliver_ = nullptr;
  OpenMM::CudaArray forces_, atoms_of_, pairs_;
  ExceptionRules<Real> rules_{};
  Likeness* likeness_ = nullptr;  ///< OpenMM owns it.
  std::optional<bool> is_alone_;  ///< Whether no other force wants the molecules sorted.
};

}  // namespace
}  // namespace nbtwin::openmm

nbtwin::openmm::Kernel* nbtwin_openmm_cuda_kernel(const nbtwin::openmm::Kernel::Setup& setup) {
  using namespace nbtwin::openmm;
  if (only_card(setup.context).getUseDoublePrecision()) return new CudaKernel<double>(setup);
  return new CudaKernel<float>(setup);
}
