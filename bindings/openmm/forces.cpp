#include "forces.hpp"

#include <dlfcn.h>
#include <openmm/internal/CustomNonbondedForceImpl.h>
#include <openmm/internal/NonbondedForceImpl.h>
#include <openmm/serialization/SerializationNode.h>
#include <openmm/serialization/SerializationProxy.h>

#include <cstring>
#include <filesystem>
#include <memory>
#include <mutex>
#include <new>

#include "reading.hpp"

namespace nbtwin::openmm {
namespace {

using OpenMM::ContextImpl;
using OpenMM::CustomNonbondedForce;
using OpenMM::CustomNonbondedForceImpl;
using OpenMM::NonbondedForce;
using OpenMM::NonbondedForceImpl;
using OpenMM::SerializationNode;

// `updateParametersInContext` and `getPMEParametersInContext` go straight to a private kernel,
// which a subclass cannot set. An explicit instantiation may name it.
OpenMM::Kernel& kernel_of(NonbondedForceImpl& impl);
OpenMM::Kernel& kernel_of(CustomNonbondedForceImpl& impl);
template <class Impl, OpenMM::Kernel Impl::*member>
struct KernelAccess {
  friend OpenMM::Kernel& kernel_of(Impl& impl) { return impl.*member; }
};
template struct KernelAccess<NonbondedForceImpl, &NonbondedForceImpl::kernel>;
template struct KernelAccess<CustomNonbondedForceImpl, &CustomNonbondedForceImpl::kernel>;

/// It takes the very place of a NonbondedForce, so that the caller's references to that stay good.
/// Hence it has no room for members.
class Replacement final : public NonbondedForce {
 public:
  ~Replacement() override {
    const std::scoped_lock lock(store().mutex);
    store().options.erase(this);
  }

  [[nodiscard]] Options options() const {
    const std::scoped_lock lock(store().mutex);
    return store().options[this];
  }
  void set_options(const Options& options) const {
    const std::scoped_lock lock(store().mutex);
    store().options[this] = options;
  }
  [[nodiscard]] ContextImpl& inside_of(OpenMM::Context& context) const {
    return getContextImpl(context);
  }

 private:
  struct Store {
    std::mutex mutex;
    std::map<const Replacement*, Options> options;
  };
  /// Never destroyed, since a System may outlive this library's statics.
  static Store& store() {
    static auto* const all = new Store;
    return *all;
  }

  [[nodiscard]] OpenMM::ForceImpl* createImpl() const override;
};

/// The same for a CustomNonbondedForce whose LJ the `Replacement` can compute.
class LjReplacement final : public CustomNonbondedForce {
 public:
  LjReplacement() : CustomNonbondedForce("") {}

 private:
  [[nodiscard]] OpenMM::ForceImpl* createImpl() const override;
};

static_assert(sizeof(Replacement) == sizeof(NonbondedForce));
static_assert(sizeof(LjReplacement) == sizeof(CustomNonbondedForce));

/// Changes the force's class and nothing else, by giving it the subclass's table of virtual
/// functions, to which the Itanium C++ ABI puts a pointer first in the object. Making the force
/// anew would free its tabulated functions, which the caller may hold, and lose its record of
/// changed particles, which existing Contexts rely on.
template <class Subclass, class Force>
Subclass& replace_in_place(Force& force) {
  const Subclass pattern;
  std::memcpy(static_cast<void*>(&force), static_cast<const void*>(&pattern), sizeof(void*));
  return *std::launder(static_cast<Subclass*>(&force));
}

/// Asked anew for each Context, by both forces, since the caller may have changed either.
const CustomNonbondedForce* lj_taken_over(const OpenMM::System& system) {
  const auto replacements = forces_of<const Replacement>(system);
  if (replacements.size() != 1) return nullptr;
  for (const LjReplacement* custom : forces_of<const LjReplacement>(system)) {
    if (holds_lj_of(*custom, *replacements.front())) return custom;
  }
  return nullptr;
}

Kernel* make_cuda_kernel(const Kernel::Setup& setup) {
  Dl_info own{};
  dladdr(reinterpret_cast<void*>(&make_cuda_kernel), &own);
  const auto file = std::filesystem::path(own.dli_fname).parent_path() / "libnbtwin_openmm_cuda.so";
  if (!std::filesystem::exists(file)) {
    refuse("the CUDA platform needs a build of nbtwin with the CUDA Toolkit");
  }
  void* module = dlopen(file.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (module == nullptr) {
    // NOLINTNEXTLINE(concurrency-mt-unsafe): glibc keeps the message for each thread
    refuse(std::string("the plugin does not fit this build of OpenMM: ") + dlerror());
  }
  return reinterpret_cast<decltype(&nbtwin_openmm_cuda_kernel)>(
      dlsym(module, "nbtwin_openmm_cuda_kernel"))(setup);
}

Kernel* make_kernel(const Kernel::Setup& setup) {
  const std::string& platform = setup.context.getPlatform().getName();
  if (platform == "CUDA") return make_cuda_kernel(setup);
  if (platform == "CPU" || platform == "Reference") return make_host_kernel(setup);
  refuse("the " + platform +
         " platform is not supported; give the Context the platform CUDA or CPU");
}

class ReplacementImpl final : public NonbondedForceImpl {
 public:
  explicit ReplacementImpl(const Replacement& force)
      : NonbondedForceImpl(force), options_(force.options()) {}

  void initialize(ContextImpl& context) override {
    const NonbondedForce& force = getOwner();
    forceGroup = force.getForceGroup();
    direct_groups_ = force.getIncludeDirectSpace() ? 1U << forceGroup : 0;
    const int mesh_group = force.getReciprocalSpaceForceGroup();
    mesh_groups_ = 1U << (mesh_group < 0 ? forceGroup : mesh_group);
    own_ = make_kernel({context, options_, lj_taken_over(context.getSystem())});
    kernel_of(*this) = OpenMM::Kernel(own_);
    own_->initialize(context.getSystem(), force);
  }

  double calcForcesAndEnergy(ContextImpl& context, bool forces, bool energy, int groups) override {
    const auto asked = static_cast<unsigned>(groups);
    return own_->execute(context, forces, energy, (asked & direct_groups_) != 0,
                         (asked & mesh_groups_) != 0);
  }

  [[nodiscard]] Kernel& own_kernel() const { return *own_; }

 private:
  Options options_;
  unsigned direct_groups_ = 0, mesh_groups_ = 0;
  Kernel* own_ = nullptr;
};

Kernel& kernel_in(ContextImpl& context) {
  for (OpenMM::ForceImpl* impl : context.getForceImpls()) {
    if (const auto* found = dynamic_cast<ReplacementImpl*>(impl)) return found->own_kernel();
  }
  refuse("this Context was not made from a System that replace_nonbonded has changed");
}

/// Computes nothing, and passes new parameters on.
class Bystander final : public OpenMM::CalcCustomNonbondedForceKernel {
 public:
  using CalcCustomNonbondedForceKernel::CalcCustomNonbondedForceKernel;

  void initialize(const OpenMM::System& /*system*/,
                  const CustomNonbondedForce& /*force*/) override {}
  double execute(ContextImpl& /*context*/, bool /*forces*/, bool /*energy*/) override { return 0; }
  void copyParametersToContext(ContextImpl& context, const CustomNonbondedForce& /*force*/,
                               int /*first*/, int /*last*/) override {
    kernel_in(context).update_table();
  }
};

class LjReplacementImpl final : public CustomNonbondedForceImpl {
 public:
  using CustomNonbondedForceImpl::CustomNonbondedForceImpl;

  void initialize(ContextImpl& context) override {
    if (lj_taken_over(context.getSystem()) != &getOwner()) {
      CustomNonbondedForceImpl::initialize(context);
    } else {
      kernel_of(*this) = OpenMM::Kernel(new Bystander(Bystander::Name(), context.getPlatform()));
    }
  }
};

// OpenMM's own `createImpl` counts the Context and starts the record of changed particles, which
// its kernels in other Contexts rely on.
OpenMM::ForceImpl* Replacement::createImpl() const {
  delete NonbondedForce::createImpl();
  return new ReplacementImpl(*this);
}

OpenMM::ForceImpl* LjReplacement::createImpl() const {
  delete CustomNonbondedForce::createImpl();
  return new LjReplacementImpl(*this);
}

/// Wraps the form that OpenMM gives `Force`.
template <class Subclass, class Force>
class Proxy final : public OpenMM::SerializationProxy {
 public:
  using SerializationProxy::SerializationProxy;

  void serialize(const void* object, SerializationNode& node) const override {
    node.setIntProperty("version", 1);
    if constexpr (std::is_same_v<Subclass, Replacement>) {
      const Options options = static_cast<const Replacement*>(object)->options();
      node.setBoolProperty("tune", options.tune);
      node.setDoubleProperty("driftTolerance", options.drift_tolerance);
    }
    getProxy(typeid(Force)).serialize(object, node.createChildNode("Parameters"));
  }

  [[nodiscard]] void* deserialize(const SerializationNode& node) const override {
    if (node.getIntProperty("version") != 1) {
      refuse("this " + getTypeName() + " was written by a later release");
    }
    void* plain = getProxy(typeid(Force)).deserialize(node.getChildNode("Parameters"));
    std::unique_ptr<Subclass> force(&replace_in_place<Subclass>(*static_cast<Force*>(plain)));
    if constexpr (std::is_same_v<Subclass, Replacement>) {
      force->set_options({node.getBoolProperty("tune"), node.getDoubleProperty("driftTolerance")});
    }
    return force.release();
  }
};

template <class Subclass, class Force>
bool is_replaceable(const Force& force) {
  return typeid(force) == typeid(Force) || typeid(force) == typeid(Subclass);
}

}  // namespace

void replace_forces(OpenMM::System& system, const Options& options) {
  const auto forces = forces_of<NonbondedForce>(system);
  if (forces.empty()) refuse("the System has no NonbondedForce");
  for (const NonbondedForce* force : forces) {
    if (!is_replaceable<Replacement>(*force)) {
      refuse("another plugin has already replaced the NonbondedForce");
    }
    const Method method = read_method(system, *force, nullptr, options);
    static_cast<void>(make_system(read_model(system, *force, method), default_globals(*force)));
  }
  for (CustomNonbondedForce* custom : forces_of<CustomNonbondedForce>(system)) {
    if (is_replaceable<LjReplacement>(*custom) && holds_lj_of(*custom, *forces.front())) {
      replace_in_place<LjReplacement>(*custom);
    }
  }
  for (NonbondedForce* force : forces) replace_in_place<Replacement>(*force).set_options(options);
}

void register_proxies() {
  using OpenMM::SerializationProxy;
  SerializationProxy::registerProxy(typeid(Replacement),
                                    new Proxy<Replacement, NonbondedForce>("NbtwinNonbondedForce"));
  SerializationProxy::registerProxy(
      typeid(LjReplacement),
      new Proxy<LjReplacement, CustomNonbondedForce>("NbtwinCustomNonbondedForce"));
}

Kernel& kernel_in(OpenMM::Context& context) { return kernel_in(Replacement().inside_of(context)); }

}  // namespace nbtwin::openmm
