// The public engine: it checks the arguments, has a plan made and remade, and falls back to the
// CPU.
#include "nbtwin/engine.hpp"

#include <algorithm>
#include <new>
#include <optional>
#include <utility>

#include "base/float_environment.hpp"
#include "base/refusal.hpp"
#include "engine/access.hpp"
#include "engine/debugging.hpp"
#include "engine/planner.hpp"
#include "engine/selection.hpp"
#include "plan/validation.hpp"
#include "step/pipeline.hpp"
#include "step/staging.hpp"

#include "reference/reference.hpp"
#include "verify/watch.hpp"

namespace nbtwin {
namespace {

template <class View>
void check_array(const View& view, std::size_t atoms, std::string_view what) {
  if (view.count != atoms)
    refuse("the {} are for {} atoms, but the system has {}", what, view.count, atoms);
  if (view.data == nullptr && atoms > 0) refuse("the {} are a null pointer", what);
  if constexpr (requires { view.stride; }) {
    if (view.stride < 3) refuse("the {} have a stride of {}, below 3", what, view.stride);
  }
}

/// Every entry into the library: its own floating-point modes, and `Error` as its one exception.
template <class Work>
auto guarded(const Work& work) {
  const FloatEnvironment modes;
  try {
    return work();
  } catch (const std::bad_alloc&) {
    throw Error(ErrorKind::input, "the system needs more host memory than there is");
  }
}

bool is_perturbed(const System& system) {
  return !system.perturbed_atoms.empty() || !system.perturbed_pairs.empty();
}

}  // namespace

class Engine::Impl {
 public:
  Impl(const System& system, const Settings& given)
      : settings(given),
        atoms_(system.charges.size()),
        shape_{static_cast<std::size_t>(system.group_count), given.free_energy.other_states.size()},
        is_perturbed_(is_perturbed(system)),
        has_uneven_grid_(needs_grid(given) && std::ranges::count(given.coulomb.pme.grid,
                                                                 given.coulomb.pme.grid[0]) != 3) {
    settings.debug = with_environment(settings.debug);
    validate(system, settings);
    selection = select_backend(settings);
    if (system.charge_limit > 0 || !selection.processor) system_ = std::make_unique<System>(system);
    if (selection.processor) {
      topology_ = std::make_shared<const Topology>(system, settings);
      planner_ = std::make_unique<Planner>(settings, atoms_, topology_->largest_charge > 0);
      if (settings.debug.check_every > 0 || !settings.debug.capture.empty()) watch_.emplace(system);
    } else {
      backend = make_reference_backend(system, settings);
    }
  }

  /// Checks a step's arguments, at the first step makes the backend, and calls `use` with the step
  /// as the backend takes it. Only a step that `computes` has the engine choose again.
  template <class Use>
  void run(const Step& given, bool computes, const Use& use) {
    const Step step = checked(given);
    const bool bridged = selection.info.backend != BackendKind::cuda && step.uses(Memory::device);
    if (bridged && !bridge_)
      bridge_ = std::make_unique<Staging>(Memory::host, device_memory(), shape_);
    const Step taken = bridged ? bridge_->fetch(step) : step;
    used_device_memory_ = used_device_memory_ || step.uses(Memory::device);
    const auto attempt = [&] {
      if (planner_ && (computes || !backend)) plan_for(taken);
      use(taken);
    };
    try {
      explaining(&taken, attempt);
    } catch (const Error& error) {
      // With device buffers the data is lost with the card, and earlier steps may be wrong too.
      if (error.kind() != ErrorKind::device || settings.backend != BackendKind::automatic ||
          selection.info.backend != BackendKind::cuda || used_device_memory_) {
        throw;
      }
      backend.reset();
      selection = fall_back(settings, error.what());
      attempt();
    }
    if (bridged) bridge_->deliver(step);
  }

  void compute(const Step& step) {
    if (!watch_) return backend->compute(step);
    watch_->compute(pipeline(), *selection.processor, step);
  }

  void set_charges(const Charges& charges, Stream stream) {
    if (!system_ || system_->charge_limit == 0)
      refuse("charges can change only in a system with a charge_limit");
    check_array(charges, atoms_, "charges");
    const bool on_gpu = selection.info.backend == BackendKind::cuda;
    const bool on_device = charges.memory == Memory::device;
    used_device_memory_ = used_device_memory_ || on_device;
    if (on_device && on_gpu && backend) {
      return explaining(nullptr, [&] { pipeline().set_charges(charges, stream); });
    }
    std::vector<double> values =
        to_host(charges, on_device ? device_memory().get() : nullptr, stream);
    validate_charges(values, system_->charge_limit);
    system_->charges = std::move(values);
    charges_have_changed_ = true;
    if (planner_ && planner_->tunes())
      planner_->note_charges(typical_force(system_->charges, topology_->coulomb_constant));
    if (watch_) watch_->set_charges(system_->charges);
    if (!selection.processor) {
      backend = make_reference_backend(*system_, settings);
    } else if (backend) {
      explaining(nullptr, [&] { pipeline().set_charges(system_->charges, stream); });
    }
  }

  void set_parameters(const System& system, Stream stream) {
    if (system.charges.size() != atoms_ || std::cmp_not_equal(system.group_count, shape_.groups)) {
      refuse("the new parameters are for {} atoms in {} groups, but the engine has {} in {}",
             system.charges.size(), system.group_count, atoms_, shape_.groups);
    }
    validate(system, settings);
    auto kept = system.charge_limit > 0 || !selection.processor ? std::make_unique<System>(system)
                                                                : nullptr;
    if (selection.processor) {
      auto topology = std::make_shared<const Topology>(system, settings);
      if (backend) explaining(nullptr, [&] { take_plan(topology, planned_box_, stream); });
      topology_ = std::move(topology);
      planner_->note_system(atoms_, topology_->largest_charge > 0,
                            typical_force(*topology_, settings.free_energy.lambdas.coulomb));
      if (watch_) watch_->set_system(system);
    } else {
      backend = make_reference_backend(system, settings);
    }
    system_ = std::move(kept);
    is_perturbed_ = is_perturbed(system);
    charges_have_changed_ = false;
  }

  void set_lambdas(const Lambdas& lambdas) {
    validate(lambdas);
    if (planner_ && planner_->tunes() && is_perturbed_ &&
        lambdas.coulomb != settings.free_energy.lambdas.coulomb) {
      planner_->note_charges(typical_force(*topology_, lambdas.coulomb));
    }
    settings.free_energy.lambdas = lambdas;
    if (!selection.processor) {
      backend = make_reference_backend(*system_, settings);
    } else if (backend) {
      pipeline().set_lambdas(lambdas);
    }
  }

  void construct_sites(const WritablePositions& positions, const Box& box, Stream stream) {
    const Step step{readable(positions), box, {}, stream};
    if (positions.memory == Memory::device && selection.info.backend == BackendKind::cuda) {
      return run(step, false, [&](const Step& taken) {
        pipeline().construct_sites(positions, taken.box, stream);
      });
    }
    const Box lattice = checked(step).box;
    const auto construct = [&](const WritablePositions& there) {
      if (topology_) return topology_->sites.construct(there, lattice);
      SiteTable(*system_).construct(there, lattice);
    };
    if (positions.memory == Memory::host) return construct(positions);
    std::vector<double> copy(atoms_ * positions.stride);
    WritablePositions here = positions;
    here.data = copy.data();
    DeviceMemory& device = *device_memory();
    device.copy(copy.data(), positions.data, extent_in_bytes(positions), stream);
    device.synchronize(stream);
    construct(here);
    device.copy(positions.data, copy.data(), extent_in_bytes(positions), stream);
    device.synchronize(stream);
  }

  /// Adds to a device error from `work` its cause, the capture of `step`, and what to try next.
  template <class Work>
  std::invoke_result_t<Work> explaining(const Step* step, const Work& work) {
    try {
      return work();
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::device) throw;
      if (!backend) throw diagnosed(error, selection.info);
      const std::string captured =
          watch_ && step != nullptr ? watch_->capture(pipeline(), *step, error.what()) : "";
      throw with_sentence(with_sentence(diagnosed(error, selection.info), captured),
                          next_commands(error, settings.debug));
    }
  }

  [[nodiscard]] const EngineInfo& info() {
    if (planner_) selection.info.force_error = planner_->force_error();
    return selection.info;
  }

  Settings settings;  ///< With the present choices.
  Selection selection;
  std::unique_ptr<Backend> backend;

 private:
  friend struct EngineAccess;

  [[nodiscard]] Pipeline& pipeline() const { return static_cast<Pipeline&>(*backend); }

  /// The step with its box reduced.
  Step checked(Step step) {
    const Outputs& out = step.outputs;
    const auto check_output = [&](const auto& view, std::string_view what) {
      if (view.data != nullptr || view.count != 0) check_array(view, atoms_, what);
    };
    check_array(step.positions, atoms_, "positions");
    check_output(out.forces, "forces");
    check_output(out.potentials, "potentials");
    check_output(out.fields, "fields");
    check_output(out.atom_energies, "atoms' energies");
    check_output(out.atom_virials, "atoms' virials");
    check_choice("terms", out.terms);
    if (is_perturbed_ && (step.wants_atom_values() || out.atom_virials.data != nullptr)) {
      refuse("a perturbed system has no potentials, fields, energies or virials for each atom");
    }
    if (out.group_energies != nullptr && shape_.groups == 0) {
      refuse("the energies of groups are asked for, but the system has no groups");
    }
    if (step.box != given_box_) {
      const Box box = reduced(step.box);
      if (has_uneven_grid_ && !is_triangular(step.box)) {
        refuse("coulomb.pme.grid needs a box with a along x and b in the xy plane; or leave it 0");
      }
      planner_ ? planner_->check(box) : validate(box, settings);
      given_box_ = step.box;
      reduced_box_ = box;
    }
    step.box = reduced_box_;
    return step;
  }

  /// For a program's device buffers, also while the CPU computes.
  const std::shared_ptr<DeviceMemory>& device_memory() {
    try {
      if (!device_memory_ && selection.processor)
        device_memory_ = selection.processor->device_memory();
      if (!device_memory_) device_memory_ = open_cuda(settings)->device_memory();
    } catch (const Error& error) {
      refuse("a buffer is marked as device memory, but {}", error.what());
    }
    return device_memory_;
  }

  /// The topology with the charges that the next step will have.
  std::shared_ptr<const Topology> present_topology() {
    if (!backend || topology_->charge_limit == 0) return topology_;
    Executor& executor = pipeline().executor();
    const std::vector<float> charges = executor.read(executor.workspace().topology.charge, atoms_);
    const double scale = std::sqrt(topology_->coulomb_constant);
    System now = *system_;
    std::ranges::transform(charges, now.charges.begin(), [&](float q) { return q / scale; });
    validate_charges(now.charges, now.charge_limit);
    return std::make_shared<const Topology>(now, settings);
  }

  /// Makes the backend at the first step, and gives it a new plan when the planner chooses again.
  void plan_for(const Step& step) {
    if (!backend && std::exchange(charges_have_changed_, false))
      topology_ = std::make_shared<const Topology>(*system_, settings);
    const Lambdas lambdas = settings.free_energy.lambdas;
    std::function<Trial()> trial;
    if (planner_->tunes() && !(backend && pipeline().executor().is_recording(step.stream))) {
      trial = [this, &step] {
        return Trial{*selection.processor, selection.info.backend == BackendKind::cuda,
                     present_topology(), step};
      };
    }
    planner_->prepare(step.box, lambdas, trial);
    planned_box_ = step.box;
    if (!backend || planner_->coulomb() != pipeline().plan().settings.coulomb)
      take_plan(topology_, step.box, step.stream);
  }

  void take_plan(std::shared_ptr<const Topology> topology, const Box& box, Stream stream) {
    const std::shared_ptr<const Plan> plan =
        make_plan(std::move(topology), planner_->settings(settings.free_energy.lambdas), box);
    if (backend) {
      pipeline().replan(plan, stream);
    } else {
      backend = std::make_unique<Pipeline>(*selection.processor, plan);
    }
    const BackendKind asked = settings.backend;
    settings = plan->settings;
    settings.backend = asked;
  }

  std::size_t atoms_;
  TotalsShape shape_;
  bool is_perturbed_;
  bool has_uneven_grid_;            ///< Then it matters which box vector is which.
  std::unique_ptr<System> system_;  ///< Where a backend may have to be made of it again.
  bool charges_have_changed_ = false;
  std::shared_ptr<const Topology> topology_;
  std::unique_ptr<Planner> planner_;
  std::optional<Box> given_box_;
  Box reduced_box_;
  Box planned_box_;
  std::shared_ptr<DeviceMemory> device_memory_;
  std::unique_ptr<Staging> bridge_;
  std::optional<verify::Watch> watch_;
  bool used_device_memory_ = false;
};

Engine::Engine(const System& system, const Settings& settings)
    : impl_(guarded([&] { return std::make_unique<Impl>(system, settings); })) {}
Engine::Engine(Engine&&) noexcept = default;
Engine& Engine::operator=(Engine&&) noexcept = default;
Engine::~Engine() = default;

void Engine::compute(Positions positions, const Box& box, const Outputs& outputs, Stream stream) {
  const Step step{positions, box, outputs, stream};
  guarded([&] { impl_->run(step, true, [&](const Step& taken) { impl_->compute(taken); }); });
}

void Engine::set_charges(Charges charges, Stream stream) {
  guarded([&] { impl_->set_charges(charges, stream); });
}

void Engine::set_parameters(const System& system, Stream stream) {
  guarded([&] { impl_->set_parameters(system, stream); });
}

void Engine::set_lambdas(const Lambdas& lambdas) {
  guarded([&] { impl_->set_lambdas(lambdas); });
}

void Engine::construct_sites(WritablePositions positions, const Box& box, Stream stream) {
  guarded([&] { impl_->construct_sites(positions, box, stream); });
}

void Engine::synchronize(Stream stream) {
  if (!impl_->backend) return;
  guarded([&] { impl_->explaining(nullptr, [&] { impl_->backend->synchronize(stream); }); });
}

std::vector<StageTime> Engine::time_stages(Positions positions, const Box& box,
                                           const Outputs& outputs, int repeats) {
  const Step step{positions, box, outputs, {}};
  std::vector<StageTime> times;
  guarded([&] {
    impl_->run(step, true,
               [&](const Step& taken) { times = impl_->backend->time_stages(taken, repeats); });
  });
  return times;
}

const EngineInfo& Engine::info() const { return impl_->info(); }
const Settings& Engine::settings() const { return impl_->settings; }

EngineStatistics Engine::statistics() const {
  if (!impl_->backend) return {};
  return guarded(
      [&] { return impl_->explaining(nullptr, [&] { return impl_->backend->statistics(); }); });
}

Backend& EngineAccess::backend(Engine& engine) { return *engine.impl_->backend; }

void EngineAccess::select(Engine& engine, BackendKind asked, Selection selection) {
  engine.impl_->settings.backend = asked;
  engine.impl_->selection = std::move(selection);
}

Settings& EngineAccess::front(Engine& engine, std::size_t atoms, const EngineInfo& info,
                              std::unique_ptr<Backend> backend) {
  engine.impl_->atoms_ = atoms;
  engine.impl_->selection = {info, nullptr};
  engine.impl_->planner_.reset();
  engine.impl_->backend = std::move(backend);
  return engine.impl_->settings;
}

std::string_view name(BackendKind backend) {
  return choice_names<BackendKind>.at(static_cast<std::size_t>(backend));
}
std::string_view name(Simd simd) { return choice_names<Simd>.at(static_cast<std::size_t>(simd)); }
std::string_view version() { return NBTWIN_VERSION; }

}  // namespace nbtwin
