#include "impls.hpp"

#include <openmm/internal/CustomNonbondedForceImpl.h>
#include <openmm/internal/NonbondedForceImpl.h>
#include <openmm/kernels.h>

#include <atomic>
#include <tuple>

#include "private_member.hpp"

namespace nbtwin::openmm {

// `updateParametersInContext` and `getPMEParametersInContext` go straight to these.
template struct Opener<&OpenMM::NonbondedForceImpl::kernel>;
template struct Opener<&OpenMM::CustomNonbondedForceImpl::kernel>;

namespace {

using OpenMM::ContextImpl;
using OpenMM::CustomNonbondedForce;
using OpenMM::NonbondedForce;

std::atomic<Warn> warning_handler = nullptr;

/// These two compute nothing, and pass those calls on.
class StandardKernel final : public OpenMM::CalcNonbondedForceKernel {
 public:
  StandardKernel(ContextImpl& context, Evaluator& evaluator, const OpenMM::Force& force)
      : CalcNonbondedForceKernel(Name(), context.getPlatform()),
        evaluator_(evaluator),
        method_(evaluator.method_of(force)) {}

  void initialize(const OpenMM::System& /*system*/, const NonbondedForce& /*force*/) override {}
  double execute(ContextImpl& /*context*/, bool /*forces*/, bool /*energy*/, bool /*direct*/,
                 bool /*reciprocal*/) override {
    return 0;
  }
  void copyParametersToContext(ContextImpl& /*context*/, const NonbondedForce& force,
                               int /*first_particle*/, int /*last_particle*/,
                               int /*first_exception*/, int /*last_exception*/) override {
    evaluator_.update(force);
  }
  void getPMEParameters(double& alpha, int& nx, int& ny, int& nz) const override {
    if (method_.alpha == 0) refuse("this Context does not use PME");
    alpha = method_.alpha;
    std::tie(nx, ny, nz) = std::tuple_cat(method_.coulomb.pme.grid);
  }
  void getLJPMEParameters(double& alpha, int& nx, int& ny, int& nz) const override {
    if (method_.lj_alpha == 0) refuse("this Context does not use LJPME");
    alpha = method_.lj_alpha;
    std::tie(nx, ny, nz) = std::tuple_cat(method_.lj_grid);
  }

 private:
  Evaluator& evaluator_;
  const Method& method_;
};

class CustomKernel final : public OpenMM::CalcCustomNonbondedForceKernel {
 public:
  CustomKernel(ContextImpl& context, Evaluator& evaluator, const OpenMM::Force& /*force*/)
      : CalcCustomNonbondedForceKernel(Name(), context.getPlatform()), evaluator_(evaluator) {}

  void initialize(const OpenMM::System& /*system*/,
                  const CustomNonbondedForce& /*force*/) override {}
  double execute(ContextImpl& /*context*/, bool /*forces*/, bool /*energy*/) override { return 0; }
  void copyParametersToContext(ContextImpl& /*context*/, const CustomNonbondedForce& force,
                               int /*first*/, int /*last*/) override {
    evaluator_.update(force);
  }

 private:
  Evaluator& evaluator_;
};

/// A force's share in its Context's evaluator.
struct Member {
  explicit Member(const Candidate& own) : candidate(own) {}
  Member(const Member&) = delete;
  Member& operator=(const Member&) = delete;
  virtual ~Member() = default;

  /// The first member to be initialised does this for all.
  static void make_evaluator(ContextImpl& context) {
    std::vector<Member*> members;
    std::vector<Candidate> candidates;
    for (OpenMM::ForceImpl* impl : context.getForceImpls()) {
      auto* member = dynamic_cast<Member*>(impl);
      if (member == nullptr) continue;
      members.push_back(member);
      candidates.push_back(member->candidate);
    }
    const auto shared = std::make_shared<Evaluator>(context, candidates, warning_handler);
    bool has_leader = false;
    for (Member* member : members) {
      member->evaluator = shared;
      member->is_taken = shared->verdict(*member->candidate.force).is_taken;
      member->leads = member->is_taken && !std::exchange(has_leader, true);
    }
  }

  Candidate candidate;
  std::shared_ptr<Evaluator> evaluator;
  bool is_taken = false;
  bool leads = false;  ///< Whether it computes all the forces that are taken.
};

/// It is OpenMM's own `Base` for a force that this Context leaves with OpenMM.
template <class Base, class Kernel>
class Impl final : public Base, public Member {
 public:
  template <class Force>
  Impl(const Force& force, const Options& options) : Base(force), Member({&force, options}) {}

  void initialize(ContextImpl& context) override {
    if (!evaluator) make_evaluator(context);
    if (!is_taken) return Base::initialize(context);
    this->forceGroup = candidate.force->getForceGroup();
    private_member<OpenMM::Kernel, Base>(*this) =
        OpenMM::Kernel(new Kernel(context, *evaluator, *candidate.force));
  }

  double calcForcesAndEnergy(ContextImpl& context, bool forces, bool energy, int groups) override {
    if (!is_taken) return Base::calcForcesAndEnergy(context, forces, energy, groups);
    return leads ? evaluator->evaluate({forces, energy, static_cast<unsigned>(groups)}) : 0;
  }
};

}  // namespace

OpenMM::ForceImpl* make_impl(const NonbondedForce& force, const Options& options) {
  return new Impl<OpenMM::NonbondedForceImpl, StandardKernel>(force, options);
}

OpenMM::ForceImpl* make_impl(const CustomNonbondedForce& force, const Options& options) {
  return new Impl<OpenMM::CustomNonbondedForceImpl, CustomKernel>(force, options);
}

const Evaluator* evaluator_of(const OpenMM::ForceImpl& impl) {
  const auto* member = dynamic_cast<const Member*>(&impl);
  return member != nullptr ? member->evaluator.get() : nullptr;
}

void set_warning_handler(Warn warn) { warning_handler = warn; }

}  // namespace nbtwin::openmm
