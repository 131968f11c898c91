// What each feature adds to a step of 24,000 atoms of water, named as in "cuda/feature/lj-pme". The
// atoms stand still, and every buffer is in the backend's own memory.
#include "bench/features.hpp"

#include <benchmark/benchmark.h>

#include <functional>

#include "bench/water_box.hpp"
#include "engine/access.hpp"
#include "engine/mirror.hpp"
#include "engine/pipeline.hpp"
#include "verify/results.hpp"

namespace nbtwin::bench {
namespace {

using gromacs::Input;

struct Feature {
  const char* name;
  std::function<void(Input&)> add;
  verify::Wanted wanted{.totals = false};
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

void use_reaction_field(Input& input) {
  input.settings.coulomb.method = CoulombMethod::reaction_field;
}

void remove_box(Input& input) {
  use_reaction_field(input);
  input.frame.box = {};
}

void run(benchmark::State& state, BackendKind backend, const Feature& feature) {
  Input input = water_box(20);
  input.settings.backend = backend;
  input.settings.list = {.inner_buffer = 0.03, .outer_buffer = 0.1};
  feature.add(input);
  Engine engine(input.system, input.settings);
  engine.compute(input.frame.positions, input.frame.box, {});

  auto& pipeline = dynamic_cast<Pipeline&>(EngineAccess::backend(engine));
  extras::Workshop& shop = pipeline.executor().workshop();
  Mirror mirror(shop.threads() > 0 ? Memory::host : Memory::device, {2, 20},
                std::bind_front(&extras::Workshop::allocate, &shop),
                std::bind_front(&extras::Workshop::transfer, &shop));
  verify::Results results;
  const Step step = mirror.fetch(
      {input.frame.positions, input.frame.box, results.outputs(pipeline.plan(), feature.wanted)});
  const std::size_t atoms = input.system.charges.size();
  const std::shared_ptr<void> charges = shop.allocate(atoms * sizeof(double), {});
  shop.transfer(charges.get(), input.system.charges.data(), atoms * sizeof(double), {});

  constexpr int batch = 20;
  const auto take_steps = [&] {
    for (int k = 0; k < batch; ++k) {
      if (input.system.charge_limit > 0) {
        engine.set_charges(
            {static_cast<const double*>(charges.get()), atoms, step.positions.memory});
      }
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
      {"changing-charges", [](Input& input) { input.system.charge_limit = 1; }},
      {"groups", add_groups, {}},
      {"slab", [](Input& input) { input.settings.coulomb.pme.slab = true; }},
      {"lj-pme", [](Input& input) { input.settings.lj.method = LjMethod::pme; }},
      {"perturbed", perturb},
      {"perturbed-states", perturb, {}},
      {"sites", add_sites},
      {"reaction-field", use_reaction_field},
      {"no-box", remove_box}};
  for (const Feature& feature : features) {
    const std::string label = std::string(name(backend)) + "/feature/" + feature.name;
    benchmark::RegisterBenchmark(label.c_str(), run, backend, feature)
        ->UseRealTime()
        ->MinTime(0.1)
        ->Unit(benchmark::kMicrosecond);
  }
}

}  // namespace nbtwin::bench
