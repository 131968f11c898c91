#include "values.hpp"

#include "buffers.hpp"

namespace nbtwin::python {

template <std::size_t count>
using Names = std::array<std::string_view, count>;

template <>
constexpr Names<4> choices<BackendKind>{"auto", "cuda", "cpu", "reference"};
template <>
constexpr Names<5> choices<Simd>{"auto", "sse2", "avx2", "avx512", "neon"};
template <>
constexpr Names<3> choices<CoulombMethod>{"cutoff", "reaction_field", "pme"};
template <>
constexpr Names<2> choices<LjMethod>{"cutoff", "pme"};
template <>
constexpr Names<4> choices<LjModifier>{"none", "potential_shift", "force_switch",
                                       "potential_switch"};
template <>
constexpr Names<5> choices<DispersionCorrection>{"none", "energy", "energy_and_pressure",
                                                 "all_energy", "all_energy_and_pressure"};
template <>
constexpr Names<10> choices<SiteKind>{"on_atom",   "two",       "two_fd",  "three",    "three_fd",
                                      "three_fad", "three_out", "four_fd", "four_fdn", "weighted"};
template <>
constexpr Names<3> choices<Terms>{"all", "short_range", "mesh"};

NBTWIN_RECORD(PmeSettings, "nbtwin._settings", "PmeSettings") {
  NBTWIN_FIELD(tolerance);
  NBTWIN_FIELD(order);
  NBTWIN_FIELD(grid);
  NBTWIN_FIELD(spacing);
  NBTWIN_FIELD(gromacs_background_virial);
  NBTWIN_FIELD(slab);
  NBTWIN_FIELD(epsilon_surface);
}

NBTWIN_RECORD(CoulombSettings, "nbtwin._settings", "CoulombSettings") {
  NBTWIN_FIELD(method);
  NBTWIN_FIELD(cutoff);
  NBTWIN_FIELD(potential_shift);
  NBTWIN_FIELD(epsilon_r);
  NBTWIN_FIELD(epsilon_rf);
  NBTWIN_FIELD(pme);
}

NBTWIN_RECORD(LjSettings, "nbtwin._settings", "LjSettings") {
  NBTWIN_FIELD(cutoff);
  NBTWIN_FIELD(modifier);
  NBTWIN_FIELD(switch_from);
  NBTWIN_FIELD(dispersion_correction);
  NBTWIN_FIELD(method);
  NBTWIN_FIELD(pme_tolerance);
}

NBTWIN_RECORD(FreeEnergySettings, "nbtwin._settings", "FreeEnergySettings") {
  NBTWIN_FIELD(lambdas);
  NBTWIN_FIELD(other_states);
  NBTWIN_FIELD(soft_core_alpha);
  NBTWIN_FIELD(soft_core_power);
  NBTWIN_FIELD(soft_core_sigma);
  NBTWIN_FIELD(soft_core_least_sigma);
  NBTWIN_FIELD(soft_core_coulomb);
}

NBTWIN_RECORD(ListSettings, "nbtwin._settings", "ListSettings") {
  NBTWIN_FIELD(drift_tolerance);
  NBTWIN_FIELD(time_step);
  NBTWIN_FIELD(inner_buffer);
  NBTWIN_FIELD(outer_buffer);
}

NBTWIN_RECORD(DebugSettings, "nbtwin._settings", "DebugSettings") {
  NBTWIN_FIELD(checks);
  NBTWIN_FIELD(check_every);
  NBTWIN_FIELD(capture);
}

NBTWIN_RECORD(Settings, "nbtwin._settings", "Settings") {
  NBTWIN_FIELD(coulomb);
  NBTWIN_FIELD(lj);
  NBTWIN_FIELD(list);
  NBTWIN_FIELD(backend);
  NBTWIN_FIELD(threads);
  NBTWIN_FIELD(simd);
  NBTWIN_FIELD(exact);
  NBTWIN_FIELD(tune);
  NBTWIN_FIELD(force_error);
  NBTWIN_FIELD(device);
  NBTWIN_FIELD(debug);
  NBTWIN_FIELD(free_energy);
}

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
  other_fields(system,
               [&](const char* field, const auto& member) { members[field] = to_python(member); });
  return nb::module_::import_("nbtwin._system").attr("System")(**members);
}

Settings read_settings(nb::handle settings) { return read<Settings>(settings, "settings"); }
Lambdas read_lambdas(nb::handle lambdas) { return read<Lambdas>(lambdas, "lambdas"); }
Terms read_terms(nb::handle terms) { return read<Terms>(terms, "terms"); }

nb::object python_sites(const std::vector<VirtualSite>& sites) { return to_python(sites); }
nb::object python_settings(const Settings& settings) { return to_python(settings); }
nb::object python_info(const EngineInfo& info) { return to_python(info); }
nb::object python_statistics(const EngineStatistics& statistics) { return to_python(statistics); }

}  // namespace nbtwin::python
