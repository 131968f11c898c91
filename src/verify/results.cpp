#include "verify/results.hpp"

#include <algorithm>

#include <cstring>

namespace nbtwin::verify {
namespace {

template <class T>
T* sized(std::vector<T>& values, bool wanted, std::size_t count) {
  values.resize(wanted ? count : 0);
  return values.empty() ? nullptr : values.data();
}

/// An output's numbers, to be read.
template <class Value>
Charges numbers_of(const Scalars<void, Value>& given) {
  Charges view(static_cast<const double*>(given.data), given.count * sizeof(Value) / sizeof(double),
               given.memory);
  view.precision = given.precision;
  return view;
}

void round_to_float(double& value) { value = static_cast<float>(value); }
template <class Part>
void round_to_float(std::array<Part, 3>& parts) {
  for (Part& part : parts) round_to_float(part);
}

}  // namespace

Outputs Results::outputs(const Plan& plan, const Wanted& wanted) {
  const Topology& t = *plan.topology;
  const std::size_t atoms = t.atom_count();
  const std::size_t group_count = t.group_count;
  const bool per_atom = wanted.atom_values || (wanted.totals && t.charge_limit > 0);
  const bool per_state = wanted.totals && t.is_perturbed;
  forces.resize(atoms);
  sized(potentials, per_atom, atoms);
  sized(fields, per_atom, atoms);
  sized(atom_energies, per_atom, atoms);
  sized(atom_virials, per_atom, atoms);
  return {.forces = forces,
          .energies = wanted.totals ? &energies : nullptr,
          .virial = wanted.totals ? &virial : nullptr,
          .terms = wanted.terms,
          .potentials = per_atom ? AtomValues(potentials) : AtomValues(),
          .fields = per_atom ? Forces(fields) : Forces(),
          .atom_energies = per_atom ? AtomValues(atom_energies) : AtomValues(),
          .group_energies = sized(groups, wanted.totals, group_count * group_count),
          .dv_dlambda = sized(dv_dlambda, per_state, 1),
          .other_energies =
              sized(other_energies, per_state, plan.settings.free_energy.other_states.size()),
          .atom_virials = per_atom ? AtomVirials(atom_virials) : AtomVirials()};
}

Outputs Results::outputs_like(const Plan& plan, const Outputs& given) {
  const std::size_t group_count = plan.topology->group_count;
  const auto like = []<class View>(auto& values, const View& view) {
    return sized(values, view.data != nullptr, view.count) != nullptr ? View(values) : View();
  };
  return {like(forces, given.forces),
          given.energies != nullptr ? &energies : nullptr,
          given.virial != nullptr ? &virial : nullptr,
          Memory::host,
          given.add_forces,
          given.terms,
          like(potentials, given.potentials),
          like(fields, given.fields),
          like(atom_energies, given.atom_energies),
          sized(groups, given.group_energies != nullptr, group_count * group_count),
          sized(dv_dlambda, given.dv_dlambda != nullptr, 1),
          sized(other_energies, given.other_energies != nullptr,
                plan.settings.free_energy.other_states.size()),
          like(atom_virials, given.atom_virials)};
}

void Results::read(const Plan& plan, const Step& step, DeviceMemory* device) {
  const Outputs& given = step.outputs;
  const Outputs own = outputs_like(plan, given);
  const auto fetch = [&]<class T>(T* to, const T* from, std::size_t count) {
    if (to == nullptr) return;
    if (given.totals_memory == Memory::host) {
      std::copy_n(from, count, to);
    } else {
      device->copy(to, from, count * sizeof(T), step.stream);
      device->synchronize(step.stream);
    }
  };
  fetch(own.energies, given.energies, 1);
  fetch(own.virial, given.virial, 1);
  fetch(own.group_energies, given.group_energies, groups.size());
  fetch(own.dv_dlambda, given.dv_dlambda, 1);
  fetch(own.other_energies, given.other_energies, other_energies.size());
  forces = to_host(readable(given.forces), device, step.stream);
  fields = to_host(readable(given.fields), device, step.stream);
  potentials = to_host(numbers_of(given.potentials), device, step.stream);
  atom_energies = to_host(numbers_of(given.atom_energies), device, step.stream);
  const std::vector<double> virials = to_host(numbers_of(given.atom_virials), device, step.stream);
  if (!virials.empty())
    std::memcpy(static_cast<void*>(atom_virials.data()), virials.data(),
                virials.size() * sizeof(double));
}

void Results::round_like(const Outputs& given) {
  const auto round = [](auto& values, Precision precision) {
    if (precision != Precision::float32) return;
    for (auto& value : values) round_to_float(value);
  };
  round(forces, given.forces.precision);
  round(fields, given.fields.precision);
  round(potentials, given.potentials.precision);
  round(atom_energies, given.atom_energies.precision);
  round(atom_virials, given.atom_virials.precision);
}

}  // namespace nbtwin::verify
