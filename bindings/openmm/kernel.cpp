#include "kernel.hpp"

#include <openmm/Integrator.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <ranges>

#include "reading.hpp"

namespace nbtwin::openmm {
namespace {

/// OpenMM's callers expect its own exception.
template <class Work>
auto guarded(const Work& work) {
  try {
    return work();
  } catch (const Error& error) {
    refuse(error.what());
  }
}

bool same_atoms(const Exclusion& a, const Exclusion& b) { return a.i == b.i && a.j == b.j; }

bool has_lj(const Parameters& particle) {
  return particle.base[2] != 0 ||
         std::ranges::any_of(particle.offsets, [](const auto& by) { return by.scale[2] != 0; });
}

double squared_charge(const System& system) {
  return std::inner_product(system.charges.begin(), system.charges.end(), system.charges.begin(),
                            0.0);
}

}  // namespace

Kernel::Kernel(const Setup& setup)
    : CalcNonbondedForceKernel(Name(), setup.context.getPlatform()), setup_(setup) {}

void Kernel::initialize(const OpenMM::System& system, const OpenMM::NonbondedForce& force) {
  method_ = read_method(system, force, setup_.lj, setup_.options);
  choose_backend(method_.settings);
  model_ = read_model(system, force, method_);
  if (setup_.lj != nullptr) model_.table = read_table(*setup_.lj, method_.corrects_dispersion);
  globals_ = default_globals(force);
  system_ = make_system(model_, globals_);
  guarded([&] { start_engine(system_); });
}

/// A variable step has no size yet, and OpenMM's inner Contexts have integrators that never step.
double Kernel::time_step() const {
  return std::min(std::abs(context().getIntegrator().getStepSize()), 0.005);
}

void Kernel::start_engine(const System& system) {
  Settings settings = method_.settings;
  settings.tune = false;
  settings.list.time_step = time_step();
  if (settings.list.time_step == 0) settings.list.drift_tolerance = 0;
  engine_ = std::make_unique<Engine>(system, settings);
}

/// The terms that OpenMM's result has beside the Ewald sum go by the force's own alpha.
Method Kernel::given_method() const {
  Method given = method_;
  if (tuned_) given.settings.coulomb = tuned_->given;
  return given;
}

void Kernel::take_terms() {
  const ExceptionRules<double> rules = exception_rules(given_method());
  self_energy_ = self_energy(system_, rules);
  set_exceptions(rules, exception_pairs(model_, globals_, system_));
}

void Kernel::follow_globals(Stream stream) {
  for (auto& [global, value] : globals_) {
    const double now = context().getParameter(global);
    is_stale_ = is_stale_ || now != value;
    value = now;
  }
  ++steps_;
  if (!is_stale_) return;
  System system = make_system(model_, globals_);
  // What is accurate for the charges that were there need not be so for those switched on since.
  if (tuned_ && squared_charge(system) > 1.5 * tuned_->squared_charge) {
    method_.settings.coulomb = tuned_->given;
    method_.settings.tune = true;
    tuned_.reset();
    start_engine(system);
    system_ = std::move(system);
  } else {
    change_system(std::move(system), stream);
  }
  take_terms();
  is_stale_ = false;
}

/// The engine allows each step its share of the drift, so shorter steps would exceed the tolerance.
void Kernel::follow_time_step() {
  if (method_.settings.list.drift_tolerance == 0) return;
  const double now = time_step();
  const double assumed = engine_->settings().list.time_step;
  if (now > 0 && (assumed == 0 || now < 0.9 * assumed)) start_engine(system_);
}

/// An engine whose charges may change takes longer steps, so it is for those that change often.
void Kernel::change_system(System system, Stream stream) {
  constexpr std::int64_t often = 1000;
  const bool same_lj = system.types == system_.types && system.lj_table == system_.lj_table;
  if (same_lj && system.charges == system_.charges) return;
  double largest = 0;
  for (const double charge : system.charges) largest = std::max(largest, std::abs(charge));
  if (same_lj && system_.charge_limit > largest) {
    engine_->set_charges(system.charges, stream);
    system.charge_limit = system_.charge_limit;
  } else {
    if (same_lj && changed_at_ && steps_ - *changed_at_ < often) system.charge_limit = 2 * largest;
    start_engine(system);
  }
  system_ = std::move(system);
  changed_at_ = steps_;
}

/// The mesh is judged on the charges alone, since LJ between overlapping atoms, as before a
/// minimisation, would drown its error. A trace of LJ stays, so that the tuner counts its cost.
void Kernel::tune(Positions positions, Stream stream) {
  System charges = system_;
  for (LjPair& lj : charges.lj_table) lj = {1e-20 * lj.c6, 1e-20 * lj.c12};
  Settings settings = method_.settings;
  settings.list = {};
  Engine probe(charges, settings);
  Energies energies;
  try {
    probe.compute(positions, box(), {.energies = &energies}, stream);
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::input) throw;
    return;  // The step itself reports it, and the next one tunes.
  }
  tuned_ = {method_.settings.coulomb, squared_charge(system_)};
  method_.settings.coulomb = probe.settings().coulomb;
  method_.settings.tune = false;
  start_engine(system_);
  take_terms();
}

Box Kernel::box() const {
  Box box;
  if (!method_.periodic) return box;
  std::array<OpenMM::Vec3, 3> vectors;
  context().getPeriodicBoxVectors(vectors[0], vectors[1], vectors[2]);
  std::ranges::transform(vectors, box.vectors.begin(), [](const OpenMM::Vec3& v) {
    return Vec3{v[0], v[1], v[2]};
  });
  // OpenMM's forces are defined by nearest images, and its own platforms stop here too.
  for (std::size_t axis = 0; axis < 3; ++axis) {
    if (box.vectors[axis][axis] < 1.999999 * longest_cutoff(method_.settings))
      refuse("the box has shrunk, and the cut-off is more than half of the box");
  }
  return box;
}

/// A minimiser steps back from overlapping atoms if their energy is infinite, so that is no error.
double Kernel::energy_of(Positions positions, Outputs outputs, Stream stream) {
  Energies energies;
  outputs.energies = &energies;
  const auto attempt = [&]() -> std::exception_ptr {
    constexpr double unwritten = -1;  // The engine has no 1-4 pairs.
    energies.lj_14 = unwritten;
    try {
      engine_->compute(positions, box(), outputs, stream);
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::input || energies.lj_14 == unwritten) throw;
      return std::current_exception();
    }
    return nullptr;
  };
  const std::exception_ptr fault = attempt();
  if (!fault) return energies.total();
  // A fault that does not come again is from an earlier step, which nobody waited for.
  if (!attempt()) std::rethrow_exception(fault);
  return std::numeric_limits<double>::infinity();
}

double Kernel::run(const Request& request, Positions positions, const Forces& forces,
                   Stream stream) {
  follow_globals(stream);
  follow_time_step();
  if (method_.settings.tune) tune(positions, stream);
  const bool has_mesh = method_.settings.coulomb.method == CoulombMethod::pme;
  Outputs outputs{.forces = request.forces ? forces : Forces{}};
  if (has_mesh && !request.reciprocal) outputs.terms = Terms::short_range;
  if (!request.direct) outputs.terms = Terms::mesh;
  if (!request.energy) {
    engine_->compute(positions, box(), outputs, stream);
    return 0;
  }

  // OpenMM counts the self energy with the mesh, and has none in a reaction field.
  double energy = energy_of(positions, outputs, stream);
  if (request.reciprocal) energy += self_energy_;
  if (request.direct) energy -= self_energy_;
  if (request.direct && method_.corrects_dispersion) {
    energy += (model_.table ? model_.table->dispersion : model_.dispersion) / box().volume();
  }
  return energy;
}

double Kernel::execute(OpenMM::ContextImpl& /*context*/, bool forces, bool energy, bool direct,
                       bool reciprocal) {
  const bool mesh = reciprocal && method_.settings.coulomb.method == CoulombMethod::pme;
  if (!direct && !mesh) return 0;
  return guarded([&] { return evaluate({forces, energy, direct, mesh}); });
}

void Kernel::adopt(Model model) {
  model_ = std::move(model);
  is_stale_ = true;
}

void Kernel::copyParametersToContext(OpenMM::ContextImpl& context,
                                     const OpenMM::NonbondedForce& force, int /*first_particle*/,
                                     int /*last_particle*/, int /*first_exception*/,
                                     int /*last_exception*/) {
  Model model = read_model(context.getSystem(), force, method_);
  if (model.particles.size() != model_.particles.size() ||
      !std::ranges::equal(model.exception_atoms, model_.exception_atoms, same_atoms) ||
      !std::ranges::equal(std::views::keys(default_globals(force)), std::views::keys(globals_))) {
    refuse(
        "the particles, the exceptions' atoms or the global parameters have changed; "
        "reinitialize the Context");
  }
  if (model_.table && std::ranges::any_of(model.particles, has_lj)) {
    refuse(
        "a particle has got LJ beside that of the CustomNonbondedForce; reinitialize the Context");
  }
  model.table = model_.table;
  adopt(std::move(model));
}

void Kernel::update_table() {
  Model model = model_;
  model.table = read_table(*setup_.lj, method_.corrects_dispersion);
  if (model.table->types.size() != model.particles.size()) {
    refuse("the number of particles has changed; reinitialize the Context");
  }
  adopt(std::move(model));
}

void Kernel::getPMEParameters(double& alpha, int& nx, int& ny, int& nz) const {
  const Method given = given_method();
  alpha = exception_rules(given).alpha;
  if (alpha == 0) refuse("this Context does not use PME");
  std::tie(nx, ny, nz) = std::tuple_cat(given.settings.coulomb.pme.grid);
}

void Kernel::getLJPMEParameters(double& alpha, int& nx, int& ny, int& nz) const {
  if (method_.settings.lj.method != LjMethod::pme) refuse("this Context does not use LJPME");
  getPMEParameters(alpha, nx, ny, nz);
  alpha = exception_rules(method_).lj_alpha;
}

Report Kernel::report() const {
  return guarded([&] {
    return Report{engine_->info(), engine_->settings(), engine_->statistics()};
  });
}

}  // namespace nbtwin::openmm
