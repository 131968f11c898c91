#include <functional>

#include "features/features.hpp"

namespace nbtwin::test {
namespace {

testing::AssertionResult is_refused(std::string_view name, const std::function<void(Scene&)>& spoil,
                                    std::initializer_list<std::string> words) {
  Scene scene = feature(name);
  scene.settings.backend = BackendKind::cpu;
  spoil(scene);
  return refuses(
      [&] {
        Engine engine(scene.system, scene.settings);
        std::ignore = everything(engine, scene);
      },
      words);
}

TEST(FeaturesInput, BadPerturbationsAreNamed) {
  EXPECT_TRUE(is_refused("perturbed", [](Scene& s) { s.system.perturbed_atoms[0].atom = -1; },
                         {"atom -1"}));
  EXPECT_TRUE(is_refused("perturbed", [](Scene& s) { s.system.perturbed_atoms[1].atom = 0; },
                         {"atom 0", "twice"}));
  EXPECT_TRUE(is_refused("perturbed", [](Scene& s) { s.system.perturbed_atoms[0].type = 4; },
                         {"type 4", "state B"}));
  EXPECT_TRUE(is_refused("perturbed", [](Scene& s) { s.system.perturbed_atoms[0].charge = NAN; },
                         {"atom 0", "state B"}));
  EXPECT_TRUE(is_refused("perturbed", [](Scene& s) { s.system.perturbed_pairs[0].pair = 9999; },
                         {"pair 9999"}));
  EXPECT_TRUE(
      is_refused("perturbed", [](Scene& s) { s.system.charge_limit = 2; }, {"charge_limit"}));
  EXPECT_TRUE(is_refused("perturbed", [](Scene& s) { s.settings.free_energy.lambdas.lj = 1.5; },
                         {"lambdas.lj", "1.5"}));
  EXPECT_TRUE(is_refused("perturbed",
                         [](Scene& s) { s.settings.free_energy.other_states[2].coulomb = NAN; },
                         {"other_states[2]"}));
  EXPECT_TRUE(is_refused("perturbed", [](Scene& s) { s.settings.free_energy.soft_core_power = 3; },
                         {"soft_core_power"}));
  EXPECT_TRUE(is_refused("perturbed", [](Scene& s) { s.system.perturbed_atoms.clear(); },
                         {"no potentials"}));
}

TEST(FeaturesInput, BadSitesAreNamed) {
  EXPECT_TRUE(is_refused("sites", [](Scene& s) { s.system.sites[0].site = 999; }, {"atom 999"}));
  EXPECT_TRUE(is_refused("sites", [](Scene& s) { s.system.sites[0].from[1] = -3; },
                         {"atom 304", "atom -3"}));
  EXPECT_TRUE(is_refused("sites", [](Scene& s) { s.system.sites[1].from[0] = 304; },
                         {"built from itself"}));
  EXPECT_TRUE(is_refused("sites", [](Scene& s) { s.system.sites[1].site = 304; },
                         {"atom 304", "two constructions"}));
  EXPECT_TRUE(is_refused("sites", [](Scene& s) { s.system.sites[0].parameters[0] = INFINITY; },
                         {"atom 304", "inf"}));
  EXPECT_TRUE(is_refused("sites", [](Scene& s) { s.system.sites.pop_back(); }, {"weights", "0.7"}));
  // The direction from a site to an atom on top of it is none.
  EXPECT_TRUE(is_refused("sites", [](Scene& s) { s.positions[301] = s.positions[0]; },
                         {"atom 304", "no direction"}));
}

TEST(FeaturesInput, OtherBadSystemsAndSettingsAreNamed) {
  EXPECT_TRUE(
      is_refused("LJ-PME", [](Scene& s) { s.system.groups[7] = 4; }, {"atom 7", "group 4"}));
  EXPECT_TRUE(
      is_refused("LJ-PME", [](Scene& s) { s.system.groups.pop_back(); }, {"groups for 299"}));
  EXPECT_TRUE(
      is_refused("LJ-PME", [](Scene& s) { s.system.lj_table[0].c6 = -1e-3; }, {"square root"}));
  EXPECT_TRUE(is_refused("LJ-PME",
                         [](Scene& s) { s.settings.lj.modifier = LjModifier::force_switch; },
                         {"LJ-PME", "switch"}));
  EXPECT_TRUE(is_refused("LJ-PME with reaction field",
                         [](Scene& s) { s.settings.coulomb.pme.order = 9; }, {"order"}));
  EXPECT_TRUE(is_refused("surface", [](Scene& s) { s.settings.coulomb.pme.epsilon_surface = -1; },
                         {"epsilon_surface"}));
  EXPECT_TRUE(is_refused("surface", [](Scene& s) { s.system.charges[5] = 2.5; },
                         {"atom 5", "charge_limit"}));
  EXPECT_TRUE(is_refused("plain", [](Scene& s) { s.box = {}; }, {"no box", "PME"}));
  EXPECT_TRUE(is_refused("reaction field", [](Scene& s) { s.box = {}; },
                         {"no box", "dispersion correction"}));
  EXPECT_TRUE(
      is_refused("no cut-off", [](Scene& s) { s.positions[3][1] = 2e4; }, {"along y", "10000 nm"}));
  EXPECT_TRUE(is_refused("no cut-off", [](Scene& s) { s.positions[3][1] = 1e300; }, {"along y"}));
}

TEST_P(Features, AnEngineStaysUsableAfterBadInput) {
  for (const auto& named : features()) {
    SCOPED_TRACE(named.name);
    const Scene& scene = named.scene;
    Scene bad = scene;
    bad.positions[17][1] = NAN;
    Engine engine = make_engine(scene);
    for (int round = 0; round < 2; ++round) {
      EXPECT_TRUE(refuses([&] { std::ignore = everything(engine, bad); }, {"position of atom 17"}));
      EXPECT_TRUE(close(everything(engine, scene), from_reference(scene), against_reference));
    }
  }
}

TEST_P(Features, BadChargesAreRefusedAndChangeNothing) {
  const Scene scene = feature("surface");
  Engine engine = make_engine(scene);
  const Results before = everything(engine, scene);
  std::vector<double> charges(scene.positions.size(), 1);
  charges[9] = NAN;
  EXPECT_TRUE(refuses([&] { engine.set_charges(charges); }, {"atom 9"}));
  charges.pop_back();
  EXPECT_TRUE(refuses([&] { engine.set_charges(charges); }, {"299 atoms"}));
  EXPECT_TRUE(close(everything(engine, scene), before, 1e-5));
  EXPECT_TRUE(refuses([&] { make_engine(feature("plain")).set_charges(scene.system.charges); },
                      {"charge_limit"}));
}

TEST_P(Features, AProbeOnAChargeHasAnEnergyButNoPotential) {
  Scene scene =
      empty_scene(Box::rectangular(3, 3, 3), settings_with(CoulombMethod::reaction_field));
  scene.add_atom({1, 1, 1}, 1, 0);
  scene.add_atom({1, 1, 1}, 0, 1);
  Engine engine = make_engine(scene);
  std::vector<double> values(2);
  EXPECT_TRUE(refuses([&] { engine.compute(scene.positions, scene.box, {.potentials = values}); },
                      {"atom 1", "overlaps"}));
  engine.compute(scene.positions, scene.box, {.atom_energies = values});
  EXPECT_EQ(values[1], 0);
  EXPECT_NEAR(values[0], -0.75 * coulomb_constant, 1e-4);
}

}  // namespace
}  // namespace nbtwin::test
