// Every feature through the C interface.
#include <algorithm>

#include "features/features.hpp"
#include "nbtwin/nbtwin.h"

namespace nbtwin::test {
namespace {

/// A system as a C program has it.
struct Arrays {
  explicit Arrays(const System& s) {
    for (const ScaledPair& p : s.pairs) {
      pair_atoms.insert(pair_atoms.end(), {p.i, p.j});
      pair_values.insert(pair_values.end(), {p.charge_product, p.lj.c6, p.lj.c12});
      scales.push_back(p.charge_scale);
      short_range.push_back(p.counts_as_short_range ? 1 : 0);
    }
    for (const PerturbedAtom& b : s.perturbed_atoms) {
      atoms_b.insert(atoms_b.end(), {b.atom, b.type});
      charges_b.push_back(b.charge);
    }
    for (const PerturbedPair& b : s.perturbed_pairs) {
      pairs_b.push_back(b.pair);
      values_b.insert(values_b.end(), {b.charge_product, b.lj.c6, b.lj.c12});
    }
    for (const auto& [site, kind, from, numbers] : s.sites) {
      sites.insert(sites.end(), {site, static_cast<int>(kind), from[0], from[1], from[2], from[3]});
      parameters.insert(parameters.end(), numbers.begin(), numbers.end());
    }
    for (const PairTable& t : s.pair_tables) {
      tables.push_back({{t.types[0], t.types[1]},
                        std::ssize(t.distances),
                        t.distances.data(),
                        t.energies.data(),
                        nullptr,
                        t.accuracy});
    }
    system = {sizeof system,
              std::ssize(s.charges),
              s.charges.data(),
              s.types.data(),
              s.type_count,
              &s.lj_table.data()->c6,
              std::ssize(s.exclusions),
              &s.exclusions.data()->i,
              std::ssize(s.pairs),
              pair_atoms.data(),
              pair_values.data(),
              scales.data(),
              short_range.data(),
              s.charge_limit,
              std::ssize(charges_b),
              atoms_b.data(),
              charges_b.data(),
              std::ssize(pairs_b),
              pairs_b.data(),
              values_b.data(),
              std::ssize(s.sites),
              sites.data(),
              parameters.data(),
              s.group_count,
              s.groups.data(),
              s.buckingham_table.empty() ? nullptr : &s.buckingham_table[0].a,
              std::ssize(tables),
              tables.data()};
  }

  std::vector<std::int32_t> pair_atoms, short_range, atoms_b, sites;
  std::vector<std::int64_t> pairs_b;
  std::vector<double> pair_values, scales, charges_b, values_b, parameters;
  std::vector<nbtwin_pair_table> tables;
  nbtwin_system system{};
};

nbtwin_settings settings_for(const Settings& s) {
  nbtwin_settings c{.size = sizeof c};
  nbtwin_default_settings(&c);
  c.backend = NBTWIN_CPU;
  c.exact = 1;
  c.coulomb_method = static_cast<int>(s.coulomb.method);
  c.coulomb_cutoff = s.coulomb.cutoff;
  c.epsilon_r = s.coulomb.epsilon_r;
  c.epsilon_rf = s.coulomb.epsilon_rf;
  c.pme_order = s.coulomb.pme.order;
  std::ranges::copy(s.coulomb.pme.grid, c.pme_grid);
  c.pme_tolerance = s.coulomb.pme.tolerance;
  c.pme_slab = s.coulomb.pme.slab ? 1 : 0;
  c.epsilon_surface = s.coulomb.pme.epsilon_surface;
  c.lj_modifier = static_cast<int>(s.lj.modifier);
  c.dispersion_correction = static_cast<int>(s.lj.dispersion_correction);
  c.lj_cutoff = s.lj.cutoff;
  c.lj_switch_from = s.lj.switch_from;
  c.lj_method = static_cast<int>(s.lj.method);
  c.lj_pme_tolerance = s.lj.pme_tolerance;
  const FreeEnergySettings& f = s.free_energy;
  c.coulomb_lambda = f.lambdas.coulomb;
  c.lj_lambda = f.lambdas.lj;
  c.soft_core_alpha = f.soft_core_alpha;
  c.soft_core_sigma = f.soft_core_sigma;
  c.soft_core_least_sigma = f.soft_core_least_sigma;
  c.soft_core_power = f.soft_core_power;
  c.soft_core_coulomb = f.soft_core_coulomb ? 1 : 0;
  c.soft_core = static_cast<int>(f.soft_core);
  c.gapsys_lj_scale = f.gapsys_lj_scale;
  c.other_state_count = std::ssize(f.other_states);
  c.other_states = reinterpret_cast<const double*>(f.other_states.data());
  return c;
}

TEST(FeaturesFromC, GiveTheBitsOfTheCppApi) {
  for (auto [name, scene] : features()) {
    SCOPED_TRACE(name);
    scene.settings.backend = BackendKind::cpu;
    scene.settings.exact = true;
    scene.settings.lj.pme_tolerance = 2e-3;
    scene.settings.free_energy.soft_core_sigma = 0.25;
    Engine engine(scene.system, scene.settings);
    const nbtwin_settings settings = settings_for(scene.settings);
    const Arrays arrays(scene.system);
    nbtwin_engine* handle = nullptr;
    ASSERT_EQ(nbtwin_create(&arrays.system, &settings, &handle), NBTWIN_OK) << nbtwin_last_error();

    for (const Terms terms : {Terms::all, Terms::short_range}) {
      Results r;
      const Outputs out = every_output(scene, r);
      nbtwin_step step{.size = sizeof step,
                       .positions = scene.positions.data(),
                       .forces = out.forces.data,
                       .energies = &r.energies.lj_short,
                       .virial = r.virial[0].data(),
                       .add_forces = 1,
                       .terms = static_cast<int>(terms),
                       .potentials = out.potentials.data,
                       .fields = out.fields.data,
                       .atom_energies = out.atom_energies.data,
                       .group_energies = reinterpret_cast<double*>(out.group_energies),
                       .dv_dlambda = reinterpret_cast<double*>(out.dv_dlambda),
                       .other_energies = out.other_energies,
                       .atom_virials = out.atom_virials.data};
      for (int k = 0; k < 9; ++k) step.box[k / 3][k % 3] = scene.box.vectors[k / 3][k % 3];
      Results expected = everything(engine, scene, terms);
      r.forces = expected.forces;
      for (Vec3& force : expected.forces) force = 2 * force;
      EXPECT_EQ(nbtwin_compute(handle, &step), NBTWIN_OK) << nbtwin_last_error();
      EXPECT_TRUE(close(r, expected, 0));

      std::vector<Vec3> positions = scene.positions;
      engine.construct_sites(scene.positions, scene.box);
      EXPECT_EQ(nbtwin_construct_sites(handle, &step, positions.data()), NBTWIN_OK);
      EXPECT_EQ(positions, scene.positions);
      engine.set_lambdas({0.25, 0.75});
      EXPECT_EQ(nbtwin_set_lambdas(handle, 0.25, 0.75), NBTWIN_OK);
      engine.set_parameters(scene.system);
      EXPECT_EQ(nbtwin_set_parameters(handle, &arrays.system, nullptr), NBTWIN_OK);
      const std::vector<float> charges(scene.system.charges.rbegin(), scene.system.charges.rend());
      const bool changes = scene.system.charge_limit > 0;
      if (changes) engine.set_charges({charges.data(), charges.size()});
      EXPECT_EQ(nbtwin_set_charges(handle, charges.data(), NBTWIN_FLOAT, NBTWIN_HOST, nullptr),
                changes ? NBTWIN_OK : NBTWIN_INPUT_ERROR);
    }
    nbtwin_destroy(handle);
  }
}

TEST(FeaturesFromC, ATableMayBeAFunction) {
  Scene scene = empty_scene(Box::rectangular(3, 3, 3), settings_with(CoulombMethod::cutoff));
  scene.add_atom({1, 1, 1}, 0, 1);
  scene.add_atom({1.5, 1, 1}, 0, 1);
  Arrays arrays(scene.system);
  double strength = 7;
  const nbtwin_pair_table table{
      .types = {1, 1},
      .energy = [](double r, void* data) { return *static_cast<double*>(data) / r; },
      .data = &strength,
      .first = 0.1,
      .last = 1};
  arrays.system.pair_table_count = 1;
  arrays.system.pair_tables = &table;
  const nbtwin_settings settings = settings_for(scene.settings);
  nbtwin_engine* handle = nullptr;
  ASSERT_EQ(nbtwin_create(&arrays.system, &settings, &handle), NBTWIN_OK) << nbtwin_last_error();
  std::vector<Vec3> forces(2);
  const nbtwin_step step{
      .size = sizeof step, .positions = scene.positions.data(), .forces = forces.data()};
  EXPECT_EQ(nbtwin_compute(handle, &step), NBTWIN_OK);
  EXPECT_NEAR(forces[1][0], 28, 28e-5);
  nbtwin_destroy(handle);
}

}  // namespace
}  // namespace nbtwin::test
