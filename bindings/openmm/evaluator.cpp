#include "evaluator.hpp"

#include <dlfcn.h>
#include <openmm/Integrator.h>
#include <openmm/Platform.h>

#include <algorithm>
#include <filesystem>

namespace nbtwin::openmm {
namespace {

std::unique_ptr<Platform> make_cuda_platform(OpenMM::ContextImpl& context) {
  Dl_info own{};
  dladdr(reinterpret_cast<void*>(&make_cuda_platform), &own);
  const auto file = std::filesystem::path(own.dli_fname).parent_path() / "libnbtwin_openmm_cuda.so";
  if (!std::filesystem::exists(file)) {
    refuse("the CUDA platform needs a build of nbtwin with the CUDA Toolkit");
  }
  void* module = dlopen(file.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (module == nullptr) {
    // NOLINTNEXTLINE(concurrency-mt-unsafe): glibc keeps the message for each thread
    refuse(std::string("the plugin does not fit this build of OpenMM: ") + dlerror());
  }
  return std::unique_ptr<Platform>(reinterpret_cast<decltype(&nbtwin_openmm_cuda_platform)>(
      dlsym(module, "nbtwin_openmm_cuda_platform"))(context));
}

std::unique_ptr<Platform> make_platform(OpenMM::ContextImpl& context) {
  const std::string& name = context.getPlatform().getName();
  if (name == "CUDA") return make_cuda_platform(context);
  if (name == "CPU" || name == "Reference") return make_host_platform(context);
  refuse("the " + name + " platform is not supported; give the Context the platform CUDA or CPU");
}

}  // namespace

Evaluator::Evaluator(OpenMM::ContextImpl& context, const std::vector<Candidate>& candidates,
                     Warn warn)
    : context_(context),
      warn_(warn),
      platform_(make_platform(context)),
      forces_(context.getSystem(),
              platform_->wants_double() ? std::vector<Candidate>() : candidates) {
  for (const Candidate& candidate : candidates) {
    const OpenMM::Force& force = *candidate.force;
    if (platform_->wants_double())
      forces_.verdicts[&force] =
          left(force, "the Context has Precision=double, and nbtwin computes in single precision");
    if (verdict(force).is_costly)
      warn_((force.getName() + " stays with OpenMM in this Context, since " + verdict(force).detail)
                .c_str());
  }
  if (forces_.standard.empty() && forces_.custom.empty()) return;
  for (const auto& force : forces_.standard) {
    if (force.own.method().periodic)
      periodic_cutoff_ = std::max(periodic_cutoff_, force.own.method().lj.cutoff);
  }
  for (const auto& force : forces_.custom) {
    if (force.own.part().periodic)
      periodic_cutoff_ = std::max(periodic_cutoff_, force.own.cutoff());
  }
  const auto device = platform_->select();
  try {
    const Settings base = platform_->base_settings();
    on_gpu_ = base.backend == BackendKind::cuda;
    engines_ = std::make_unique<Engines>(forces_.parts(), base, time_step());
  } catch (const Error& error) {
    refuse(error.what());
  }
  platform_->start(forces_);
}

Evaluator::~Evaluator() {
  const auto device = platform_->select();
  engines_.reset();
}

/// A variable step has no size yet, and OpenMM's inner Contexts have integrators that never step.
double Evaluator::time_step() const {
  return std::min(std::abs(context_.getIntegrator().getStepSize()), 0.005);
}

Box Evaluator::box() const {
  Box box;
  if (periodic_cutoff_ == 0) return box;
  std::array<OpenMM::Vec3, 3> vectors;
  context_.getPeriodicBoxVectors(vectors[0], vectors[1], vectors[2]);
  std::ranges::transform(vectors, box.vectors.begin(), [](const OpenMM::Vec3& v) {
    return Vec3{v[0], v[1], v[2]};
  });
  // OpenMM's forces are defined by nearest images, and its own platforms stop here too.
  for (std::size_t axis = 0; axis < 3; ++axis) {
    if (box.vectors[axis][axis] < 1.999999 * periodic_cutoff_)
      refuse("the box has shrunk, and the cut-off is more than half of the box");
  }
  return box;
}

void Evaluator::warn_of_trouble(Takeover::Taken<CustomForce>& force) const {
  const std::string trouble = force.own.take_trouble();
  if (trouble.empty()) return;
  warn_((force.given->getName() + " has become slow, since " + trouble +
         "; after a reinitialize, OpenMM takes a force that nbtwin cannot")
            .c_str());
}

double Evaluator::add_long_range(CustomForce& force, const Request& request, const Box& box) {
  if ((force.part().direct_groups & request.groups) == 0) return 0;
  if (!request.energy && force.derivatives().empty()) return 0;
  const Values& coefficients = force.long_range();
  for (std::size_t k = 1; k < coefficients.size(); ++k)
    platform_->add_derivative(force.derivatives()[k - 1], coefficients[k] / box.volume());
  return coefficients.empty() ? 0 : coefficients[0] / box.volume();
}

double Evaluator::evaluate(Request request) {
  request.forces = request.forces || platform_->always_needs_forces();
  const auto device = platform_->select();
  const Box cell = box();
  for (auto& force : forces_.standard) force.own.follow(context_.getParameters());
  for (auto& force : forces_.custom) {
    force.own.follow(context_.getParameters(), on_gpu_);
    warn_of_trouble(force);
  }
  const std::size_t engine_count = engines_->prepare(request, cell, time_step());
  double energy = platform_->evaluate(request, cell, *engines_, engine_count);
  for (const auto& force : forces_.standard)
    energy += force.own.constant_energy(request.groups, cell);
  for (auto& force : forces_.custom) energy += add_long_range(force.own, request, cell);
  return request.energy ? energy : 0;
}

void Evaluator::update(const OpenMM::Force& force) {
  forces_.update(context_.getSystem(), force);
  for (auto& taken : forces_.custom) warn_of_trouble(taken);
  const auto device = platform_->select();
  platform_->note_new_parameters();
}

const Method& Evaluator::method_of(const OpenMM::Force& force) const {
  return std::ranges::find(forces_.standard, &force, &Takeover::Taken<StandardForce>::given)
      ->own.method();
}

std::vector<EngineDescription> Evaluator::describe() const {
  const auto device = platform_->select();
  return engines_ ? engines_->describe() : std::vector<EngineDescription>();
}

}  // namespace nbtwin::openmm
