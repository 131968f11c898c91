#include "values.hpp"

#include "buffers.hpp"

namespace nbtwin::python {

NBTWIN_RECORD(ScaledPair, "nbtwin._system", "ScaledPair") {
  NBTWIN_FIELD(i);
  NBTWIN_FIELD(j);
  NBTWIN_FIELD(charge_product);
  use("c6", record.lj.c6);
  use("c12", record.lj.c12);
  NBTWIN_FIELD(charge_scale);
  NBTWIN_FIELD(counts_as_short_range);
}

NBTWIN_RECORD(PerturbedAtom, "nbtwin._system", "PerturbedAtom") {
  NBTWIN_FIELD(atom);
  NBTWIN_FIELD(type);
  NBTWIN_FIELD(charge);
}

NBTWIN_RECORD(PerturbedPair, "nbtwin._system", "PerturbedPair") {
  NBTWIN_FIELD(pair);
  NBTWIN_FIELD(charge_product);
  use("c6", record.lj.c6);
  use("c12", record.lj.c12);
}

NBTWIN_RECORD(VirtualSite, "nbtwin._system", "VirtualSite") {
  NBTWIN_FIELD(site);
  NBTWIN_FIELD(kind);
  use("atoms", record.from);
  NBTWIN_FIELD(parameters);
}

NBTWIN_RECORD(PairTable, "nbtwin._potentials", "PairTable") {
  NBTWIN_FIELD(types);
  NBTWIN_FIELD(distances);
  NBTWIN_FIELD(energies);
  NBTWIN_FIELD(forces);
  NBTWIN_FIELD(accuracy);
}

NBTWIN_RECORD(EngineInfo, "nbtwin._results", "EngineInfo") {
  NBTWIN_FIELD(backend);
  NBTWIN_FIELD(device);
  NBTWIN_FIELD(note);
  NBTWIN_FIELD(cuda_device);
  NBTWIN_FIELD(force_error);
}

NBTWIN_RECORD(EngineStatistics, "nbtwin._results", "EngineStatistics") {
  NBTWIN_FIELD(steps);
  NBTWIN_FIELD(searches);
  NBTWIN_FIELD(prunes);
  NBTWIN_FIELD(listed_pairs);
  NBTWIN_FIELD(device_bytes);
}

namespace {

/// The members that are no arrays in Python.
void other_fields(auto& record, const auto& use) {
  NBTWIN_FIELD(pairs);
  NBTWIN_FIELD(charge_limit);
  NBTWIN_FIELD(perturbed_atoms);
  NBTWIN_FIELD(perturbed_pairs);
  NBTWIN_FIELD(sites);
  NBTWIN_FIELD(group_count);
  NBTWIN_FIELD(pair_tables);
}

nb::object default_settings() {
  return nb::module_::import_("nbtwin._settings").attr("Settings")();
}

/// Reads what `path`, such as "coulomb.pme.order", names in `owner`. Each object on the way must be
/// of the class that it has in `usual`.
template <class T>
void read_setting(nb::handle owner, nb::handle usual, std::string_view path, T& member,
                  const Place& place) {
  if (!nb::isinstance(owner, usual.type())) {
    refuse(owner, place,
           "an instance of " + std::string(nb::str(usual.type().attr("__name__")).c_str()));
  }
  const std::string field(path.substr(0, path.find('.')));
  const nb::object value = nb::getattr(owner, field.c_str());
  const Place inner{&place, field.c_str()};
  if (field == path) return from_python(value, member, inner);
  read_setting(value, nb::getattr(usual, field.c_str()), path.substr(field.size() + 1), member,
               inner);
}

void write_setting(nb::handle owner, std::string_view path, nb::handle value) {
  const std::string field(path.substr(0, path.find('.')));
  if (field == path) return nb::setattr(owner, field.c_str(), value);
  write_setting(nb::getattr(owner, field.c_str()), path.substr(field.size() + 1), value);
}

}  // namespace

System read_system(nb::handle system) {
  System result;
  result.charges = copy_of<double, double>(system.attr("charges"));
  result.types = copy_of<std::int32_t, std::int32_t>(system.attr("types"));
  result.type_count = nb::cast<std::int32_t>(system.attr("lj_table").attr("shape")[0]);
  result.lj_table = copy_of<LjPair, double>(system.attr("lj_table"));
  result.exclusions = copy_of<Exclusion, std::int32_t>(system.attr("exclusions"));
  result.groups = copy_of<std::int32_t, std::int32_t>(system.attr("groups"));
  result.buckingham_table = copy_of<BuckinghamPair, double>(system.attr("buckingham_table"));
  const Place place{nullptr, "system"};
  other_fields(result, [&](const char* field, auto& member) {
    from_python(nb::getattr(system, field), member, {&place, field});
  });
  return result;
}

nb::object python_system(const System& system) {
  nb::dict members;
  members["charges"] = to_array<double>(system.charges, -1);
  members["types"] = to_array<std::int32_t>(system.types, -1);
  members["lj_table"] = to_array<double>(system.lj_table, system.type_count, system.type_count, 2);
  members["exclusions"] = to_array<std::int32_t>(system.exclusions, -1, 2);
  members["groups"] = to_array<std::int32_t>(system.groups, -1);
  const int buckingham_types = system.buckingham_table.empty() ? 0 : system.type_count;
  members["buckingham_table"] =
      to_array<double>(system.buckingham_table, buckingham_types, buckingham_types, 3);
  other_fields(system,
               [&](const char* field, const auto& member) { members[field] = to_python(member); });
  return nb::module_::import_("nbtwin._system").attr("System")(**members);
}

Settings read_settings(nb::handle settings) {
  Settings result;
  const nb::object usual = default_settings();
  for_each_setting(result, [&](std::string_view path, auto& member) {
    read_setting(settings, usual, path, member, {nullptr, "settings"});
  });
  return result;
}

nb::object python_settings(const Settings& settings) {
  nb::object result = default_settings();
  for_each_setting(settings, [&](std::string_view path, const auto& member) {
    write_setting(result, path, to_python(member));
  });
  return result;
}

Lambdas read_lambdas(nb::handle lambdas) { return read<Lambdas>(lambdas, "lambdas"); }
Terms read_terms(nb::handle terms) { return read<Terms>(terms, "terms"); }

nb::object python_sites(const std::vector<VirtualSite>& sites) { return to_python(sites); }
nb::object python_table(const PairTable& table) { return to_python(table); }
nb::object python_info(const EngineInfo& info) { return to_python(info); }
nb::object python_statistics(const EngineStatistics& statistics) { return to_python(statistics); }

}  // namespace nbtwin::python
