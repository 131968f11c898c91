#include "tool/md/integrator.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>
#include <stdexcept>

#include "tool/md/stand_ins.hpp"
#include "tool/md/start.hpp"

namespace nbtwin::dynamics {
namespace {

bool is_due(std::int64_t step, std::int64_t interval) {
  return interval > 0 && step % interval == 0;
}

Cell<float> narrow(const Cell<double>& cell) {
  return {dynamics::narrow(cell.a), dynamics::narrow(cell.b), dynamics::narrow(cell.c)};
}

std::unique_ptr<Mover> make_mover(const gromacs::Input& input, const Plan& plan, Memory memory,
                                  int cuda_device) {
  Bodies bodies = plan.motion == Motion::md ? start_md(input, plan) : start_tethers(input, plan);
  if (stand_ins.mover) return stand_ins.mover(std::move(bodies));
  if (memory == Memory::device) return make_cuda_mover(bodies, cuda_device);
  return make_host_mover(std::move(bodies), input.settings.threads);
}

}  // namespace

Integrator::Integrator(const gromacs::Input& input, const Plan& plan, Memory memory,
                       int cuda_device)
    : plan_(plan),
      box_(input.frame.box),
      cell_(narrow(wrapping_cell(input))),
      atom_count_(input.masses.size()),
      is_perturbed_(is_perturbed(input.system)),
      freedoms_(degrees_of_freedom(input, plan)),
      total_mass_(std::accumulate(input.masses.begin(), input.masses.end(), 0.0)),
      random_(plan.thermostat ? plan.thermostat->seed : 0, Random::Use::thermostat),
      mover_(make_mover(input, plan, memory, cuda_device)),
      buffers_(mover_->buffers()) {
  mover_->wrap(cell_);
  // The positions are then in place for work on any stream.
  samples();
}

Positions Integrator::positions() const {
  return {reinterpret_cast<const float*>(buffers_.positions), atom_count_, buffers_.memory, 4};
}

Outputs Integrator::outputs(bool with_energies) const {
  return {.forces = {reinterpret_cast<float*>(buffers_.forces), atom_count_, buffers_.memory, 4},
          .energies = with_energies ? buffers_.potential : nullptr,
          .totals_memory = buffers_.memory,
          .dv_dlambda = with_energies && is_perturbed_ ? buffers_.dv_dlambda : nullptr};
}

void Integrator::step() {
  if (is_sampled(step_)) {
    mover_->advance_and_sample(step_);
  } else {
    mover_->advance();
  }
  count_steps(1);
}

void Integrator::step(const std::vector<Vec3>& forces, const Energies& energies) {
  if (forces.size() != atom_count_) throw std::invalid_argument("one force for each atom");
  std::vector<Padded> padded(atom_count_);
  std::transform(forces.begin(), forces.end(), padded.begin(),
                 [](const Vec3& force) { return pad(dynamics::narrow(to_double3(force))); });
  mover_->supply(padded, energies);
  step();
}

void Integrator::run(Engine& engine, std::int64_t steps) {
  for (const std::int64_t end = step_ + steps; step_ < end;) {
    const bool sampled = is_sampled(step_);
    if (recorded_ && !sampled) {
      const std::int64_t count = std::min(ordinary_steps(), end - step_);
      mover_->repeat(count);
      count_steps(count);
      continue;
    }
    engine.compute(positions(), box_, outputs(), stream());
    step();
    // Steps in a graph would pass the engine's debugging aids by, and without a box they could not
    // follow atoms that spread out.
    if (!sampled && engine.settings().debug == DebugSettings{} && box_ != Box{}) {
      // The engine has now made its choices and its storage for steps of this kind.
      engine.synchronize(stream());
      mover_->record([&engine, &mover = *mover_, in = positions(), box = box_, out = outputs(false),
                      on = stream()] {
        engine.compute(in, box, out, on);
        mover.advance();
      });
      recorded_ = true;
    }
  }
}

const std::vector<Sample>& Integrator::samples() {
  for (const Sample& sample : mover_->take_samples()) {
    if (sample.runaway != no_atom) {
      throw Unstable(
          fmt::format("atom {} has run away by step {}", sample.runaway + 1, sample.step));
    }
    samples_.push_back(sample);
  }
  return samples_;
}

Snapshot Integrator::snapshot() {
  Snapshot result{std::vector<Vec3>(atom_count_), std::vector<Vec3>(atom_count_)};
  for_each_body(mover_->bodies(), [&]<class Tile>(const Tile& tile, int lane) {
    for (int k = 0; k < Tile::atoms; ++k) {
      result.positions[tile.atom[lane] + k] = to_vec3(tile.place(lane, k));
      result.velocities[tile.atom[lane] + k] = to_vec3(tile.velocity[k][lane]);
    }
  });
  return result;
}

double Integrator::temperature(const Sample& sample) const {
  return freedoms_ > 0 ? 2 * sample.kinetic / (static_cast<double>(freedoms_) * boltzmann) : 0;
}

bool Integrator::is_sampled(std::int64_t step) const {
  return step == 0 || step == plan_.steps - 1 || is_due(step, plan_.sample_interval);
}

std::int64_t Integrator::ordinary_steps() const {
  std::int64_t count = step_ < plan_.steps ? plan_.steps - 1 - step_ : max_steps;
  for (const std::int64_t interval :
       {plan_.sample_interval, plan_.com_interval, plan_.wrap_interval,
        plan_.thermostat ? plan_.thermostat->interval : 0}) {
    if (interval > 0) count = std::min(count, interval - step_ % interval);
  }
  return count;
}

void Integrator::count_steps(std::int64_t steps) {
  step_ += steps;
  const bool heats = plan_.thermostat && freedoms_ > 0 && is_due(step_, plan_.thermostat->interval);
  const bool stops_centre = is_due(step_, plan_.com_interval);
  if (heats || stops_centre) {
    Coupling coupling{.inverse_total_mass = stops_centre ? 1 / total_mass_ : 0};
    if (heats) draw_thermostat(*plan_.thermostat, coupling);
    mover_->couple(coupling);
  }
  if (is_due(step_, plan_.wrap_interval)) mover_->wrap(cell_);
}

void Integrator::draw_thermostat(const Thermostat& thermostat, Coupling& coupling) {
  const double elapsed = static_cast<double>(thermostat.interval) * plan_.dt;
  const double tau = thermostat.time_constant;
  coupling.decay = tau > 0 ? portable_exp(-elapsed / tau) : 0;
  const double share = (1 - coupling.decay) * boltzmann * thermostat.temperature / 2;
  coupling.kick = std::sqrt(share) * random_.normal();
  coupling.heat = share * random_.chi_squared(freedoms_ - 1);
}

}  // namespace nbtwin::dynamics
