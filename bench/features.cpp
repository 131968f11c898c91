// What each feature adds to a step of water, named as in "cuda/feature/lj-pme/24000". The
// atoms stand still, and every buffer is in the backend's own memory.
#include "bench/features.hpp"

#include <benchmark/benchmark.h>

#include <functional>

#include "bench/water_box.hpp"
#include "engine/access.hpp"
#include "step/pipeline.hpp"
#include "step/staging.hpp"
#include "verify/results.hpp"

namespace nbtwin::bench {
namespace {

using gromacs::Input;

struct Feature {
  const char* name;
  std::function<void(Input&)> add;
  verify::Wanted wanted{.totals = false};
  bool with_atom_virials = false;
};

/// Ten neighbouring molecules vanish.
void perturb(Input& input) {
  for (int molecule : {0, 1, 2, 20, 21, 40, 400, 401, 420, 800}) {
    for (int k = 0; k < 3; ++k) input.system.perturbed_atoms.push_back({3 * molecule + k, 1, 0});
  }
  input.settings.free_energy = {{0.5, 0.5}, std::vector<Lambdas>(20, {0.4, 0.4}), 0.5};
}

void add_sites(Input& input) {
  System& system = input.system;
  for (const gromacs::Settle& water : input.settles) {
    const auto site = static_cast<std::int32_t>(system.charges.size());
    const std::int32_t o = water.oxygen;
    system.charges.push_back(std::exchange(system.charges[o], 0));
    system.types.push_back(1);
    system.exclusions.insert(system.exclusions.end(), {{o, site}, {o + 1, site}, {o + 2, site}});
    system.sites.push_back({site, SiteKind::three, {o, o + 1, o + 2}, {0.13, 0.13}});
    input.frame.positions.emplace_back();
  }
}

void add_groups(Input& input) {
  input.system.group_count = 2;
  input.system.groups.resize(input.system.charges.size());
  std::fill_n(input.system.groups.begin(), 2400, 1);
}

void use_tables(Input& input) {
  System& system = input.system;
  for (int entry = 0; entry < std::ssize(system.lj_table); ++entry) {
    const LjPair lj = std::exchange(system.lj_table[entry], {});
    const std::array types{entry / system.type_count, entry % system.type_count};
    if (types[0] > types[1] || lj == LjPair{}) continue;
    const auto energy = [=](double r) { return lj.c12 / std::pow(r, 12) - lj.c6 / std::pow(r, 6); };
    system.pair_tables.push_back(tabulate(types, energy, 0.1, input.settings.lj.cutoff));
  }
}

/// As in CHARMM: the hydrogens have LJ too, and the force is switched from 1 to 1.2 nm.
void use_charmm(Input& input) {
  input.system.lj_table =
      combine_lj(CombinationRule::lorentz_berthelot, {{0.315057, 0.636386}, {0.040001, 0.192464}});
  input.settings.coulomb.cutoff = 1.2;
  input.settings.lj = {1.2, LjModifier::force_switch, 1.0};
}

void use_reaction_field(Input& input) {
  input.settings.coulomb.method = CoulombMethod::reaction_field;
}

void remove_box(Input& input) {
  use_reaction_field(input);
  input.frame.box = {};
}

void run(benchmark::State& state, BackendKind backend, int side, const Feature& feature) {
  Input input = water_box(side);
  input.settings.backend = backend;
  input.settings.list = {.inner_buffer = 0.03, .outer_buffer = 0.1};
  feature.add(input);
  Engine engine(input.system, input.settings);
  engine.compute(input.frame.positions, input.frame.box, {});

  auto& pipeline = dynamic_cast<Pipeline&>(EngineAccess::backend(engine));
  const std::shared_ptr<DeviceMemory> device =
      backend == BackendKind::cuda ? open_cuda(input.settings)->device_memory() : nullptr;
  verify::Results results;
  Step step{input.frame.positions, input.frame.box,
            results.outputs(pipeline.plan(), feature.wanted)};
  if (!feature.with_atom_virials) step.outputs.atom_virials = {};
  Charges charges = input.system.charges;
  Staging staging(Memory::device, device, totals_shape(*pipeline.plan().topology));
  if (device) {
    step = staging.fetch(step);
    charges = staging.fetch(charges, {});
    charges.memory = Memory::device;
  }

  constexpr int batch = 20;
  const auto take_steps = [&] {
    for (int k = 0; k < batch; ++k) {
      if (input.system.charge_limit > 0) engine.set_charges(charges);
      engine.compute(step.positions, step.box, step.outputs);
    }
    engine.synchronize();
  };
  take_steps();
  while (state.KeepRunningBatch(batch)) take_steps();
}

}  // namespace

void register_features(BackendKind backend) {
  const auto nothing = [](Input& /*input*/) {};
  static const Feature features[]{
      {"none", nothing},
      {"totals", nothing, {}},
      {"short-range", nothing, {false, false, Terms::short_range}},
      {"mesh", nothing, {false, false, Terms::mesh}},
      {"atom-values", nothing, {false, true}},
      {"atom-virials", nothing, {false, true}, true},
      {"tables", use_tables},
      {"charmm", use_charmm},
      {"charmm-tables",
       [](Input& input) {
         use_charmm(input);
         use_tables(input);
       }},
      {"changing-charges", [](Input& input) { input.system.charge_limit = 1; }},
      {"groups", add_groups, {}},
      {"slab", [](Input& input) { input.settings.coulomb.pme.slab = true; }},
      {"lj-pme", [](Input& input) { input.settings.lj.method = LjMethod::pme; }},
      {"perturbed", perturb},
      {"perturbed-states", perturb, {}},
      {"sites", add_sites},
      {"reaction-field", use_reaction_field},
      {"no-box", remove_box}};
  for (const int side : {20, 32}) {
    for (const Feature& feature : features) {
      const std::string label = std::string(name(backend)) + "/feature/" + feature.name + '/' +
                                std::to_string(3 * side * side * side);
      benchmark::RegisterBenchmark(label.c_str(), run, backend, side, feature)
          ->UseRealTime()
          ->MinTime(0.1)
          ->Unit(benchmark::kMicrosecond);
    }
  }
}

}  // namespace nbtwin::bench
