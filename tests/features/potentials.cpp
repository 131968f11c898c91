// Tables, Buckingham and CHARMM's switch, against their formulas and against LJ.
#include <functional>

#include "features/features.hpp"
#include "support/flight.hpp"

namespace nbtwin::test {
namespace {

using Function = std::function<double(double)>;

double morse(double r) { return 40 * (std::exp(-20 * (r - 0.3)) - 2 * std::exp(-10 * (r - 0.3))); }
double slope(const Function& f, double r) { return (f(r + 1e-6) - f(r - 1e-6)) / 2e-6; }

/// Two uncharged atoms of the type that has no LJ.
Scene two_atoms(LjModifier modifier = LjModifier::none) {
  Scene scene = empty_scene({}, settings_with(CoulombMethod::cutoff));
  scene.settings.lj.modifier = modifier;
  scene.add_atom({0, 0, 0}, 0, 1);
  scene.add_atom({0, 0, 0}, 0, 1);
  return scene;
}

/// The same system with its LJ as tables.
Scene as_tables(Scene scene) {
  System& system = scene.system;
  for (int entry = 0; entry < std::ssize(system.lj_table); ++entry) {
    const LjPair lj = std::exchange(system.lj_table[entry], {});
    const std::array types{entry / system.type_count, entry % system.type_count};
    if (types[0] > types[1] || lj == LjPair{}) continue;
    system.pair_tables.push_back(tabulate(
        types, [=](double r) { return lj.c12 / std::pow(r, 12) - lj.c6 / std::pow(r, 6); }, 0.1,
        4));
  }
  return scene;
}

class Potentials : public TargetTest {
 protected:
  /// At distances that are floats, from `from` to the cut-off. `accuracy` is as in `PairTable`.
  static void expect_to_follow(Scene scene, const Function& energy, double from, double accuracy) {
    Engine engine = make_engine(scene);
    for (int k = static_cast<int>(512 * from); k < 512; k += 3) {
      const double r = scene.positions[1][0] = k / 512.0;
      const Result found = compute(engine, scene);
      const double nearby =
          std::max({std::abs(slope(energy, r)), std::abs(slope(energy, 0.9 * r)), 1.0});
      ASSERT_NEAR(found.forces[0][0], slope(energy, r), accuracy * nearby) << r;
      ASSERT_NEAR(found.energies.lj_short, energy(r), accuracy * (nearby * r + std::abs(energy(r))))
          << r;
    }
  }
};

INSTANTIATE_TEST_SUITE_P(Features, Potentials, testing::ValuesIn(all_targets()), target_name);

TEST_P(Potentials, ATableOfAFunctionKeepsItsAccuracy) {
  for (const double accuracy : {1e-2, 1e-3, 1e-4, 1e-5}) {
    SCOPED_TRACE(accuracy);
    Scene scene = two_atoms();
    scene.system.pair_tables = {tabulate({1, 1}, morse, 0.05, 1, accuracy)};
    expect_to_follow(scene, morse, 0.06, accuracy);
  }
}

TEST_P(Potentials, ATableOfValuesAtAnySpacingIsConstantInForceBelowItsFirstPoint) {
  constexpr double first = 0.2501;
  for (const bool with_forces : {false, true}) {
    Scene scene = two_atoms();
    PairTable& table = scene.system.pair_tables.emplace_back(PairTable{{1, 1}});
    for (int k = 0; k <= 1000; ++k) {
      const double r = first + 2e-4 * k + 6e-7 * k * k;
      table.distances.push_back(r);
      table.energies.push_back(morse(r));
      if (with_forces) table.forces.push_back(-slope(morse, r));
    }
    const auto extended = [](double r) {
      return r < first ? morse(first) + (r - first) * slope(morse, first) : morse(r);
    };
    expect_to_follow(scene, extended, 0.01, 1e-5);
  }
}

TEST_P(Potentials, BuckinghamIsItsFormula) {
  Scene scene = two_atoms();
  scene.system.buckingham_table = {{}, {}, {}, {2e5, 35, 3e-3}};
  expect_to_follow(
      scene, [](double r) { return 2e5 * std::exp(-35 * r) - 3e-3 / std::pow(r, 6); }, 0.15, 1e-5);
}

TEST_P(Potentials, CharmmsSwitchIsThatOfLammps) {
  Scene scene = two_atoms(LjModifier::charmm_switch);
  scene.settings.lj.switch_from = 0.5;
  scene.system.lj_table[3] = {0.3, 2e-4};
  const auto switched = [](double r) {
    const double fade =
        r < 0.5 ? 1 : std::pow(1 - r * r, 2) * (1 + 2 * r * r - 3 * 0.25) / std::pow(0.75, 3);
    return (2e-4 / std::pow(r, 12) - 0.3 / std::pow(r, 6)) * fade;
  };
  expect_to_follow(scene, switched, 0.202, 1e-5);
}

TEST_P(Potentials, CharmmsForceSwitchIsThatOfSteinbachAndBrooks) {
  Scene scene = two_atoms(LjModifier::charmm_force_switch);
  scene.settings.lj.switch_from = 0.5;
  scene.system.lj_table[3] = {0.3, 2e-4};
  const auto switched = [](double r) {
    const auto power = [r](int p) {
      const double start = std::pow(0.5, p / 2);
      return r < 0.5 ? std::pow(r, -p) - 1 / start
                     : std::pow(std::pow(r, -p / 2) - 1, 2) / (1 - start);
    };
    return 2e-4 * power(12) - 0.3 * power(6);
  };
  expect_to_follow(scene, switched, 0.202, 1e-5);
  const std::vector<double> found = lj_energies({0.3, 2e-4}, scene.settings.lj, {0.3, 0.8, 1.1});
  EXPECT_NEAR(found[0], switched(0.3), 1e-10);
  EXPECT_NEAR(found[1], switched(0.8), 1e-12);
  EXPECT_EQ(found[2], 0);
  scene.settings.lj.switch_from = 0.05;
  EXPECT_THROW(std::ignore = make_engine(scene), Error);
}

TEST_P(Potentials, TablesOfLjGiveLjWithEveryModifierAndItsTail) {
  for (int modifier = 0; modifier <= static_cast<int>(LjModifier::charmm_force_switch);
       ++modifier) {
    Settings settings = settings_with(CoulombMethod::reaction_field);
    settings.lj = {0.9, LjModifier{modifier}, 0.7, DispersionCorrection::all_energy_and_pressure};
    const Scene scene = make_fluid({.settings = applicable(settings), .atoms = 150});
    const Result expected = run(scene);
    const Result found = run(as_tables(scene));
    EXPECT_TRUE(agree(found, expected, scene, 1e-5)) << modifier;
  }
}

TEST_P(Potentials, TheDriftEstimateCountsTables) {
  if (on_reference()) return;
  const auto renewals = [](Scene scene) {
    Engine engine = make_engine(scene);
    Flight flight(scene, 0.002);
    for (int step = 0; step < 60; ++step, flight.advance(scene))
      std::ignore = compute_forces(engine, scene);
    return engine.statistics().prunes;
  };
  Scene scene = make_fluid({.settings = settings_with(CoulombMethod::cutoff),
                            .atoms = 300,
                            .longest_chain = 1,
                            .uncharged_share = 1});
  scene.settings.list = {1e-4, 0.002, 0.02, 0.2};
  Scene weak = scene;
  for (LjPair& lj : weak.system.lj_table) lj = {1e-4 * lj.c6, 1e-4 * lj.c12};
  EXPECT_GE(renewals(as_tables(scene)), renewals(scene));
  EXPECT_GT(renewals(as_tables(scene)), renewals(as_tables(weak)));
}

TEST(PotentialInput, BadTablesAreNamedByTheirTypes) {
  const auto is_refused = [](const std::function<void(PairTable&)>& spoil,
                             const std::string& cause) {
    Scene scene = two_atoms();
    scene.settings.backend = BackendKind::cpu;
    scene.system.pair_tables = {tabulate({1, 1}, morse, 0.1, 1)};
    return refuses(
        [&] {
          spoil(scene.system.pair_tables[0]);
          const Engine engine(scene.system, scene.settings);
        },
        {"types 1 and ", cause});
  };
  EXPECT_TRUE(is_refused([](PairTable& t) { t.energies[9] = INFINITY; }, "finite"));
  EXPECT_TRUE(is_refused([](PairTable& t) { t.distances[9] = NAN; }, "distance 9"));
  EXPECT_TRUE(is_refused([](PairTable& t) { t.distances[9] = t.distances[8]; }, "ascending"));
  EXPECT_TRUE(is_refused([](PairTable& t) { t.energies.pop_back(); }, "energies"));
  EXPECT_TRUE(is_refused([](PairTable& t) { t.distances.resize(3); }, "at least 4"));
  EXPECT_TRUE(is_refused([](PairTable& t) { t.distances.resize(max_table_points + 1); }, "limit"));
  EXPECT_TRUE(is_refused([](PairTable& t) { t = tabulate({1, 1}, morse, 0.1, 0.9); }, "cut-off"));
  EXPECT_TRUE(is_refused([](PairTable& t) { t.types[1] = 2; }, "type_count"));
  EXPECT_TRUE(is_refused([](PairTable& t) { t.accuracy = 0; }, "accuracy"));
  EXPECT_TRUE(is_refused(
      [](PairTable& t) {
        for (const double r : t.distances) t.forces.push_back(slope(morse, r));
      },
      "-dV/dr"));
  EXPECT_TRUE(is_refused(
      [](PairTable& t) {
        t = tabulate(
            {1, 1}, [](double r) { return 1 / r; }, 0, 1);
      },
      "finite"));
  EXPECT_TRUE(is_refused(
      [](PairTable& t) {
        t = tabulate(
            {1, 1}, [](double r) { return r < 0.5 ? 1 : 0; }, 0.1, 1);
      },
      "not smooth near 0.5"));
}

TEST(PotentialInput, BadBuckinghamParametersAreNamed) {
  const auto is_refused = [](const std::vector<BuckinghamPair>& table,
                             std::initializer_list<std::string> words) {
    Scene scene = two_atoms();
    scene.system.buckingham_table = table;
    return refuses([&] { const Engine engine(scene.system, scene.settings); }, words);
  };
  EXPECT_TRUE(is_refused({{}}, {"buckingham_table", "need 4"}));
  EXPECT_TRUE(is_refused({{}, {1, 1, 1}, {}, {}}, {"not symmetric", "types 0 and 1"}));
  EXPECT_TRUE(is_refused({{}, {}, {}, {1, -30, 0}}, {"types 1 and 1", "b = -30"}));
}

}  // namespace
}  // namespace nbtwin::test
