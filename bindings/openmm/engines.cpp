#include "engines.hpp"

#include <algorithm>
#include <limits>
#include <numeric>

namespace nbtwin::openmm {
namespace {

double squared_charge(const Part& part) {
  const std::vector<double>& charges = part.system.charges;
  return std::inner_product(charges.begin(), charges.end(), charges.begin(), 0.0);
}

std::uint64_t vdw_versions(const Parts& parts) {
  std::uint64_t sum = 0;
  for (const Part* part : parts) sum += part->is_coulomb ? 0 : part->version + part->rest_changes;
  return sum;
}

/// The mesh is judged on the charges alone, since LJ between overlapping atoms, as before a
/// minimisation, would drown its error. A trace of it stays, so that the tuner counts its cost.
System for_tuning(System system) {
  constexpr double trace = 1e-20;
  system.charge_limit = 0;
  for (LjPair& lj : system.lj_table) lj = {trace * lj.c6, trace * lj.c12};
  for (BuckinghamPair& pair : system.buckingham_table)
    pair = {trace * pair.a, pair.b, trace * pair.c6};
  for (PairTable& table : system.pair_tables) {
    for (double& energy : table.energies) energy *= trace;
  }
  return system;
}

/// A minimiser steps back from overlapping atoms if their energy is infinite, so that is no error.
double energy_of(Engine& engine, const EngineBuffers& buffers, const Box& box, Outputs outputs) {
  Energies energies;
  outputs.energies = &energies;
  const auto attempt = [&]() -> std::exception_ptr {
    constexpr double unwritten = -1;  // The engine has no 1-4 pairs.
    energies.lj_14 = unwritten;
    try {
      engine.compute(buffers.positions, box, outputs, buffers.stream);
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

}  // namespace

Engines::Engines(Parts parts, Settings base, double time_step)
    : parts_(std::move(parts)), base_(std::move(base)), time_step_(time_step) {
  share();
  for (const Parts& set : whole_) engine_for(set, {});
}

void Engines::share() {
  Parts present;
  std::ranges::copy_if(parts_, std::back_inserter(present), &Part::is_present);
  whole_ = share_engines(present);
  calls_.clear();
  shared_at_ = vdw_versions(parts_);
}

const Parts& Engines::whole_set_of(const Part* part) const {
  return *std::ranges::find_if(whole_,
                               [&](const Parts& set) { return std::ranges::count(set, part) > 0; });
}

std::vector<Engines::Call> Engines::calls_for(unsigned groups) const {
  std::vector<Call> calls;
  Parts direct;
  for (const Part* part : parts_) {
    if (!part->is_present()) continue;
    if ((part->direct_groups & groups) != 0) {
      direct.push_back(part);
    } else if ((part->mesh_groups & groups) != 0 &&
               std::ranges::count(calls, whole_set_of(part), &Call::parts) == 0) {
      // The other parts have no share in the mesh, so the usual engine serves.
      calls.push_back({whole_set_of(part), Terms::mesh});
    }
  }
  for (Parts& set : share_engines(direct)) {
    const bool omits_mesh = (set.front()->mesh_groups & ~groups) != 0;
    calls.push_back({std::move(set), omits_mesh ? Terms::short_range : Terms::all});
  }
  return calls;
}

/// An engine allows each step its share of the drift, so shorter steps would exceed the tolerance.
void Engines::follow_time_step(double time_step) {
  if (time_step > 0 && (time_step_ == 0 || time_step < 0.9 * time_step_)) time_step_ = time_step;
}

std::size_t Engines::prepare(const Request& request, const Box& box, double time_step) {
  request_ = request;
  box_ = box;
  follow_time_step(time_step);
  if (shared_at_ != vdw_versions(parts_)) share();
  if (!calls_.contains(request.groups)) calls_[request.groups] = calls_for(request.groups);
  return calls_[request.groups].size();
}

Settings Engines::settings_for(const Parts& parts) const {
  const Settings physics = combined_settings(parts);
  Settings settings = base_;
  const auto tuning = tunings_.find(parts.front());
  settings.coulomb = tuning != tunings_.end() ? tuning->second.coulomb : physics.coulomb;
  settings.lj = physics.lj;
  if (const double tolerance = parts.front()->options.drift_tolerance;
      tolerance > 0 && time_step_ > 0)
    settings.list = {tolerance / static_cast<double>(whole_.size()), time_step_};
  return settings;
}

bool Engines::needs_tuning(const Part& part) {
  if (!part.is_coulomb || !part.options.tune || part.coulomb.method != CoulombMethod::pme)
    return false;
  const auto tuning = tunings_.find(&part);
  if (tuning == tunings_.end()) return true;
  if (std::exchange(tuning->second.version, part.version) == part.version) return false;
  // What is accurate for the charges that were there need not be so for those switched on since.
  if (squared_charge(part) <= 1.5 * tuning->second.squared_charge) return false;
  tunings_.erase(tuning);
  return true;
}

void Engines::tune(const Part& part, const EngineBuffers& buffers) {
  const Parts& parts = whole_set_of(&part);
  Settings settings = settings_for(parts);
  settings.tune = true;
  settings.list = {};
  Engine probe(for_tuning(combined_system(parts)), settings);
  Energies energies;
  try {
    probe.compute(buffers.positions, box_, {.energies = &energies}, buffers.stream);
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::input) throw;
    return;  // The step itself reports it, and the next one tunes.
  }
  tunings_[&part] = {probe.settings().coulomb, squared_charge(part), part.version};
}

Engine& Engines::engine_for(const Parts& parts, const EngineBuffers& buffers) {
  Held& held = held_[parts];
  const Part& first = *parts.front();
  const Settings settings = settings_for(parts);
  const auto is_held_from = [&](std::ptrdiff_t index) {
    return std::equal(
        held.versions.begin() + index, held.versions.end(), parts.begin() + index,
        [](std::uint64_t version, const Part* part) { return version == part->version; });
  };
  if (!held.engine || held.settings != settings) {
    held.engine = std::make_unique<Engine>(combined_system(parts), settings);
    held.settings = settings;
  } else if (is_held_from(0)) {
    return *held.engine;
  } else if (first.is_coulomb && is_held_from(1) &&
             held.charge_limit == first.system.charge_limit) {
    held.engine->set_charges(buffers.place_charges(first.system.charges), buffers.stream);
  } else {
    held.engine->set_parameters(combined_system(parts), buffers.stream);
  }
  held.charge_limit = first.system.charge_limit;
  held.versions.clear();
  for (const Part* part : parts) held.versions.push_back(part->version);
  return *held.engine;
}

double Engines::run(std::size_t index, const EngineBuffers& buffers) try {
  const auto& [parts, terms] = calls_.at(request_.groups)[index];
  if (needs_tuning(*parts.front())) tune(*parts.front(), buffers);
  Engine& engine = engine_for(parts, buffers);
  const Box box = parts.front()->periodic ? box_ : Box{};
  const Outputs outputs{.forces = request_.forces ? buffers.forces : Forces{}, .terms = terms};
  if (request_.energy) return energy_of(engine, buffers, box, outputs);
  engine.compute(buffers.positions, box, outputs, buffers.stream);
  return 0;
} catch (const Error& error) {
  refuse(error.what());
}

std::vector<EngineDescription> Engines::describe() const {
  std::vector<EngineDescription> all;
  for (const Parts& parts : whole_) {
    const auto held = held_.find(parts);
    if (held == held_.end() || !held->second.engine) continue;
    const Engine& engine = *held->second.engine;
    all.push_back({engine.info(), engine.settings(), engine.statistics()});
  }
  return all;
}

}  // namespace nbtwin::openmm
