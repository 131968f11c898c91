#include "replacement.hpp"

#include <openmm/internal/ForceImpl.h>
#include <openmm/serialization/SerializationNode.h>
#include <openmm/serialization/SerializationProxy.h>

#include <cstring>
#include <memory>
#include <mutex>
#include <new>

#include "impls.hpp"

namespace nbtwin::openmm {
namespace {

using OpenMM::CustomNonbondedForce;
using OpenMM::NonbondedForce;
using OpenMM::SerializationNode;

/// The options of the replaced forces, which have no room for members.
class OptionStore {
 public:
  /// Never destroyed, since a System may outlive this library's statics.
  static OptionStore& all() {
    static auto* const store = new OptionStore;
    return *store;
  }

  [[nodiscard]] Options get(const OpenMM::Force* force) {
    const std::scoped_lock lock(mutex_);
    return options_[force];
  }
  void set(const OpenMM::Force* force, const Options& options) {
    const std::scoped_lock lock(mutex_);
    options_[force] = options;
  }
  void erase(const OpenMM::Force* force) {
    const std::scoped_lock lock(mutex_);
    options_.erase(force);
  }

 private:
  std::mutex mutex_;
  std::map<const OpenMM::Force*, Options> options_;
};

/// It takes the very place of a `Force`, so that the caller's references to that stay good.
template <class Force>
class Replacement final : public Force {
 public:
  using Force::Force;
  using Force::getContextImpl;
  ~Replacement() override { OptionStore::all().erase(this); }

 private:
  // OpenMM's own `createImpl` counts the Context and starts the record of changed particles, which
  // its kernels in other Contexts rely on.
  [[nodiscard]] OpenMM::ForceImpl* createImpl() const override {
    delete Force::createImpl();
    return make_impl(*this, OptionStore::all().get(this));
  }
};

static_assert(sizeof(Replacement<NonbondedForce>) == sizeof(NonbondedForce));
static_assert(sizeof(Replacement<CustomNonbondedForce>) == sizeof(CustomNonbondedForce));

/// Changes the force's class and nothing else, by giving it the pattern's table of virtual
/// functions, to which the Itanium C++ ABI puts a pointer first in the object. Making the force
/// anew would free its tabulated functions, which the caller may hold, and lose its record of
/// changed particles, which existing Contexts rely on.
[[gnu::noinline]] void take_class(OpenMM::Force& force, const OpenMM::Force& pattern) {
  std::memcpy(static_cast<void*>(&force), static_cast<const void*>(&pattern), sizeof(void*));
}

template <class Force>
bool is_one_of_ours(const OpenMM::Force& force) {
  return typeid(force) == typeid(Force) || typeid(force) == typeid(Replacement<Force>);
}

/// Wraps the form that OpenMM gives `Force`.
template <class Force>
class Proxy final : public OpenMM::SerializationProxy {
 public:
  using SerializationProxy::SerializationProxy;

  void serialize(const void* object, SerializationNode& node) const override {
    const Options options = OptionStore::all().get(static_cast<const Force*>(object));
    node.setIntProperty("version", 1);
    node.setBoolProperty("tune", options.tune);
    node.setDoubleProperty("driftTolerance", options.drift_tolerance);
    getProxy(typeid(Force)).serialize(object, node.createChildNode("Parameters"));
  }

  [[nodiscard]] void* deserialize(const SerializationNode& node) const override {
    if (node.getIntProperty("version") != 1) {
      refuse("this " + getTypeName() + " was written by a later release");
    }
    std::unique_ptr<Force> force(
        static_cast<Force*>(getProxy(typeid(Force)).deserialize(node.getChildNode("Parameters"))));
    replace(*force,
            {node.getBoolProperty("tune", false), node.getDoubleProperty("driftTolerance", 0)});
    return force.release();
  }
};

}  // namespace

bool is_replaceable(const OpenMM::Force& force) {
  return is_one_of_ours<NonbondedForce>(force) || is_one_of_ours<CustomNonbondedForce>(force);
}

void replace(OpenMM::Force& force, const Options& options) {
  if (is_one_of_ours<NonbondedForce>(force)) {
    take_class(force, Replacement<NonbondedForce>());
  } else {
    take_class(force, Replacement<CustomNonbondedForce>(""));
  }
  OptionStore::all().set(&force, options);
}

void restore(OpenMM::Force& force) {
  if (is_one_of_ours<NonbondedForce>(force)) {
    take_class(force, NonbondedForce());
  } else {
    take_class(force, CustomNonbondedForce(""));
  }
  OptionStore::all().erase(&force);
}

void register_proxies() {
  using OpenMM::SerializationProxy;
  SerializationProxy::registerProxy(typeid(Replacement<NonbondedForce>),
                                    new Proxy<NonbondedForce>("NbtwinNonbondedForce"));
  SerializationProxy::registerProxy(typeid(Replacement<CustomNonbondedForce>),
                                    new Proxy<CustomNonbondedForce>("NbtwinCustomNonbondedForce"));
}

OpenMM::ContextImpl& inside_of(OpenMM::Context& context) {
  return Replacement<NonbondedForce>().getContextImpl(context);
}

}  // namespace nbtwin::openmm
