#include "verify/results.hpp"

#include <algorithm>

#include "extras/atom_jobs.hpp"
#include "extras/site_table.hpp"

namespace nbtwin::verify {
namespace {

template <class T>
T* sized(std::vector<T>& values, bool wanted, std::size_t count) {
  values.resize(wanted ? count : 0);
  return values.empty() ? nullptr : values.data();
}

std::vector<double> to_host(const AtomValues& given, Processor& processor, Stream stream) {
  std::vector<double> bytes(given.count);
  Charges from(bytes);
  from.precision = given.precision;
  if (given.memory == Memory::host) {
    from.data = given.data;
  } else if (given.count > 0) {
    processor.transfer(bytes.data(), given.data, extent_in_bytes(given), stream);
  }
  std::vector<double> values(given.count);
  for (int atom = 0; atom < std::ssize(values); ++atom)
    values[atom] = extras::read_value(from, atom);
  return values;
}

void round_to_float(double& value) { value = static_cast<float>(value); }
void round_to_float(Vec3& vector) {
  for (double& part : vector) round_to_float(part);
}

}  // namespace

std::vector<Vec3> to_host(const Positions& given, Processor* processor, Stream stream) {
  Positions from = given;
  std::vector<double> copy;
  if (given.memory == Memory::device && given.count > 0) {
    copy.resize(divide_up(extent_in_bytes(given), sizeof(double)));
    processor->transfer(copy.data(), given.data, extent_in_bytes(given), stream);
    from.data = copy.data();
  }
  std::vector<Vec3> vectors(given.count);
  for (std::size_t atom = 0; atom < given.count; ++atom) {
    const auto [x, y, z] = read_position(from, static_cast<std::int32_t>(atom));
    vectors[atom] = {x, y, z};
  }
  return vectors;
}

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
              sized(other_energies, per_state, plan.settings.free_energy.other_states.size())};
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
                plan.settings.free_energy.other_states.size())};
}

void Results::read(const Plan& plan, const Step& step, Processor& processor) {
  const Outputs& given = step.outputs;
  const Outputs own = outputs_like(plan, given);
  const auto fetch = [&]<class T>(T* to, const T* from, std::size_t count) {
    if (to == nullptr) return;
    if (given.totals_memory == Memory::host) {
      std::copy_n(from, count, to);
    } else {
      processor.transfer(to, from, count * sizeof(T), step.stream);
    }
  };
  fetch(own.energies, given.energies, 1);
  fetch(own.virial, given.virial, 1);
  fetch(own.group_energies, given.group_energies, groups.size());
  fetch(own.dv_dlambda, given.dv_dlambda, 1);
  fetch(own.other_energies, given.other_energies, other_energies.size());
  forces = to_host(extras::readable(given.forces), &processor, step.stream);
  fields = to_host(extras::readable(given.fields), &processor, step.stream);
  potentials = to_host(given.potentials, processor, step.stream);
  atom_energies = to_host(given.atom_energies, processor, step.stream);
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
}

}  // namespace nbtwin::verify
