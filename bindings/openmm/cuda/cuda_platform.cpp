// OpenMM's CUDA platform. Each engine has a stream of its own, so it runs beside OpenMM's bonded
// forces and our small kernels. When OpenMM has launched all of its own, its stream waits for the
// engines and adds their forces to its sums.
#include <openmm/common/ContextSelector.h>

#include <deque>

#include "cuda/atom_order.hpp"
#include "cuda/barostat.hpp"
#include "cuda/engine_lane.hpp"
#include "cuda/exception_kernel.hpp"
#include "cuda/solute_kernel.hpp"
#include "platform.hpp"

namespace nbtwin::openmm {
namespace {

using OpenMM::ContextSelector;
using OpenMM::CudaContext;

constexpr const char* delivery_source = R"(
extern "C" __global__ void nbtwinDeliver(int atoms, const Triple<real>* __restrict__ forces,
                                         mm_ulong* sums, int pitch) {
  for (int atom = GLOBAL_ID; atom < atoms; atom += GLOBAL_SIZE)
    add_force(sums, atom, pitch, forces[atom]);
})";

CudaContext& only_card(OpenMM::ContextImpl& context) {
  const auto& cards =
      static_cast<OpenMM::CudaPlatform::PlatformData*>(context.getPlatformData())->contexts;
  if (cards.size() != 1) refuse("a Context can use one GPU; give DeviceIndex a single number");
  return *cards.front();
}

/// OpenMM calls it after all of its forces.
class AfterForces final : public OpenMM::ComputeContext::ForcePostComputation {
 public:
  explicit AfterForces(std::function<double()> work) : work_(std::move(work)) {}
  double computeForceAndEnergy(bool /*forces*/, bool /*energy*/, int /*groups*/) override {
    return work_();
  }

 private:
  std::function<double()> work_;
};

class CudaPlatform final : public Platform {
 public:
  explicit CudaPlatform(CudaContext& card) : card_(card) {}
  ~CudaPlatform() override {
    const ContextSelector selector(card_);
    lanes_.clear();
    fork_.reset();
  }

  [[nodiscard]] std::shared_ptr<void> select() const override {
    return std::make_shared<ContextSelector>(card_);
  }
  [[nodiscard]] bool wants_double() const override { return card_.getUseDoublePrecision(); }
  /// A CustomIntegrator on this platform may read the forces after a call for the energy alone.
  [[nodiscard]] bool always_needs_forces() const override { return true; }
  [[nodiscard]] Settings base_settings() const override {
    // Hydrogens use up the usual buffers within a dozen steps, and a search costs several steps.
    return {.list = {.inner_buffer = 0.13, .outer_buffer = 0.4},
            .backend = BackendKind::cuda,
            .exact = card_.getPlatformData().deterministicForces};
  }

  void start(const Takeover& forces) override {
    deliver_ = DeviceKernel(card_, delivery_source, "nbtwinDeliver");
    fork_ = card_.createEvent();
    for (const auto& force : forces.standard) exceptions_.emplace_back(card_, force.own);
    for (const auto& force : forces.custom) solutes_.emplace_back(card_, force.own);
    order_ = std::make_unique<AtomOrder>(card_, forces);
    card_.addPostComputation(new AfterForces([this] { return finish(); }));
  }

  void note_new_parameters() override { order_->note_new_parameters(); }

  double evaluate(const Request& request, const Box& box, Engines& engines,
                  std::size_t engine_count) override {
    if (std::exchange(engines_, &engines) == nullptr) speed_up_barostats(card_);
    order_->pace();
    request_ = request;
    engine_count_ = engine_count;
    while (lanes_.size() < engine_count) lanes_.emplace_back(card_);
    if (engine_count > 0) fork_->enqueue();
    // The host waits for an engine's energy, so it first lets OpenMM launch its own kernels.
    if (!request.energy) run_engines();
    const Cell<float> cell = rounded(std::bit_cast<Cell<double>>(box));
    for (CudaExceptionKernel& kernel : exceptions_) kernel.run(request, cell);
    for (CudaSoluteKernel& kernel : solutes_) kernel.run(request, cell);
    return 0;
  }

  void add_derivative(const std::string& global, double value) override {
    card_.getEnergyParamDerivWorkspace()[global] += value;
  }

 private:
  double run_engines() {
    double energy = 0;
    for (std::size_t index = 0; index < engine_count_; ++index)
      energy += engines_->run(index, lanes_[index].start_after(*fork_));
    return energy;
  }

  double finish() {
    const double energy = request_.energy ? run_engines() : 0;
    for (std::size_t index = 0; index < engine_count_; ++index) {
      if (!request_.energy) lanes_[index].join();
      deliver_.launch(card_.getNumAtoms(), card_.getNumAtoms(), lanes_[index].forces(),
                      card_.getForce(), card_.getPaddedNumAtoms());
    }
    return energy;
  }

  CudaContext& card_;
  DeviceKernel deliver_;
  OpenMM::ComputeEvent fork_;
  std::deque<EngineLane> lanes_;
  std::list<CudaExceptionKernel> exceptions_;
  std::list<CudaSoluteKernel> solutes_;
  std::unique_ptr<AtomOrder> order_;
  // Of the evaluation that is under way.
  Request request_{};
  Engines* engines_ = nullptr;
  std::size_t engine_count_ = 0;
};

}  // namespace
}  // namespace nbtwin::openmm

nbtwin::openmm::Platform* nbtwin_openmm_cuda_platform(OpenMM::ContextImpl& context) {
  return new nbtwin::openmm::CudaPlatform(nbtwin::openmm::only_card(context));
}
