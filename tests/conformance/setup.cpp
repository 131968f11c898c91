// What happens before any backend runs: validation, parameter choice and the reference's limits.
#include <functional>
#include <limits>

#include "conformance/suite.hpp"
#include "plan/box.hpp"
#include "plan/pme_grid.hpp"
#include "plan/tail.hpp"
#include "plan/validation.hpp"

namespace nbtwin::test {
namespace {

/// Validates a sound scene of 20 atoms and 4 types after `change`.
void validate_after(const std::function<void(System&, Settings&)>& change) {
  Scene scene = make_fluid({.atoms = 20});
  change(scene.system, scene.settings);
  validate(scene.system, scene.settings);
}

testing::AssertionResult refuses_system(const std::function<void(System&)>& change,
                                        std::initializer_list<std::string> words) {
  return refuses([&] { validate_after([&](System& s, Settings&) { change(s); }); }, words);
}

testing::AssertionResult refuses_settings(const std::function<void(Settings&)>& change,
                                          const std::string& word) {
  return refuses([&] { validate_after([&](System&, Settings& s) { change(s); }); }, {word});
}

TEST(Validation, NamesWhatIsWrongInASystem) {
  EXPECT_TRUE(refuses_system([](System& s) { s.types.pop_back(); }, {"20 charges", "19 types"}));
  EXPECT_TRUE(refuses_system([](System& s) { s.type_count = -4; }, {"type_count"}));
  EXPECT_TRUE(refuses_system([](System& s) { s.type_count = 5; }, {"lj_table", "25"}));
  EXPECT_TRUE(refuses_system([](System& s) { s.lj_table[1].c6 += 1; }, {"symmetric", "0 and 1"}));
  for (const int index : {-1, 20}) {
    EXPECT_TRUE(refuses_system([&](System& s) { s.types[6] = index; }, {"atom 6", "type"}));
    EXPECT_TRUE(refuses_system(
        [&](System& s) {
          s.exclusions = {{0, 1}, {2, index}};
        },
        {"exclusion 1"}));
    EXPECT_TRUE(refuses_system([&](System& s) { s.pairs = {{index, 2}}; }, {"1-4 pair 0"}));
  }
  EXPECT_TRUE(refuses_system([](System& s) { s.pairs = {{3, 3}}; }, {"atom 3", "itself"}));
  for (const double value : {nan, infinity, -1e39}) {
    EXPECT_TRUE(refuses_system([&](System& s) { s.charges[12] = value; }, {"atom 12", "charge"}));
    EXPECT_TRUE(refuses_system([&](System& s) { s.lj_table[6].c12 = value; }, {"types 1 and 2"}));
    EXPECT_TRUE(refuses_system(
        [&](System& s) {
          s.pairs = {{4, 7, value}};
        },
        {"atom 4", "atom 7"}));
    EXPECT_TRUE(refuses_system([&](System& s) { s.pairs = {{4, 7, 0, {value, 0}}}; }, {"atom 4"}));
  }
}

TEST(Validation, NamesTheSetting) {
  for (const double value : {nan, infinity, -1.0}) {
    EXPECT_TRUE(refuses_settings([&](Settings& s) { s.coulomb.cutoff = value; }, "coulomb.cutoff"));
    EXPECT_TRUE(refuses_settings([&](Settings& s) { s.lj.cutoff = value; }, "lj.cutoff"));
    EXPECT_TRUE(refuses_settings([&](Settings& s) { s.coulomb.epsilon_r = value; }, "epsilon_r"));
    EXPECT_TRUE(refuses_settings([&](Settings& s) { s.coulomb.pme.spacing = value; }, "spacing"));
    EXPECT_TRUE(
        refuses_settings([&](Settings& s) { s.list.inner_buffer = value; }, "inner_buffer"));
    EXPECT_TRUE(refuses_settings([&](Settings& s) { s.list.time_step = value; }, "time_step"));
    EXPECT_TRUE(refuses_settings([&](Settings& s) { s.force_error = value; }, "force_error"));
    EXPECT_TRUE(refuses_settings(
        [&](Settings& s) {
          s.coulomb = {.method = CoulombMethod::reaction_field, .epsilon_rf = value};
        },
        "epsilon_rf"));
  }
  for (const double value : {nan, 0.0, 9e-13, 0.11}) {
    EXPECT_TRUE(
        refuses_settings([&](Settings& s) { s.coulomb.pme.tolerance = value; }, "tolerance"));
  }
  for (const int value : {-1, 3, max_grid_edge + 1}) {
    EXPECT_TRUE(refuses_settings([&](Settings& s) { s.coulomb.pme.order = value; }, "order"));
    EXPECT_TRUE(refuses_settings([&](Settings& s) { s.coulomb.pme.grid[1] = value; }, "grid[1]"));
  }
  for (const LjSettings& lj :
       {LjSettings{1, LjModifier::force_switch, 1},
        {1, LjModifier::potential_switch, -0.1},
        {1, LjModifier::potential_switch, 0, DispersionCorrection::energy}}) {
    EXPECT_TRUE(refuses_settings([&](Settings& s) { s.lj = lj; }, "switch_from"));
  }
  EXPECT_TRUE(refuses_settings(
      [](Settings& s) {
        s.coulomb.pme.grid = {2048, 1024, 513};
      },
      "limit"));
  EXPECT_TRUE(refuses_settings(
      [](Settings& s) {
        s.coulomb = {.method = CoulombMethod::cutoff, .pme = {.splitting = Splitting::prolate}};
      },
      "coulomb.pme.splitting"));
  EXPECT_TRUE(refuses_settings([](Settings& s) { s.list.drift_tolerance = 0.005; }, "time_step"));
  EXPECT_TRUE(refuses_settings([](Settings& s) { s.list = {0, 0, 0.2, 0.1}; }, "outer_buffer"));
  EXPECT_TRUE(refuses_settings([](Settings& s) { s.threads = -1; }, "threads"));
  EXPECT_TRUE(refuses_settings([](Settings& s) { s.lj.modifier = LjModifier{9}; }, "lj.modifier"));
}

TEST(Validation, IgnoresWhatIsHarmlessOrUnused) {
  EXPECT_NO_THROW(validate_after([](System& system, Settings& settings) {
    system.exclusions.push_back({3, 3});
    settings.coulomb = {.method = CoulombMethod::cutoff, .pme = {.order = 12}};
  }));
}

TEST(Validation, RefusesASettingThatTheMethodWouldDrop) {
  const auto refuses_coulomb = [](const CoulombSettings& coulomb, const std::string& name) {
    return refuses_settings([&](Settings& s) { s.coulomb = coulomb; }, name);
  };
  constexpr CoulombMethod reaction_field = CoulombMethod::reaction_field;
  EXPECT_TRUE(refuses_coulomb({.method = reaction_field, .pme = {.slab = true}}, "slab"));
  EXPECT_TRUE(refuses_coulomb({.method = CoulombMethod::cutoff, .pme = {.epsilon_surface = 1}},
                              "epsilon_surface"));
  EXPECT_TRUE(refuses_coulomb({.epsilon_rf = 78}, "epsilon_rf"));
  EXPECT_TRUE(
      refuses_coulomb({.method = reaction_field, .potential_shift = false}, "potential_shift"));
  EXPECT_TRUE(refuses_settings([](Settings& s) { s.lj.switch_from = 0.8; }, "switch_from"));
  EXPECT_TRUE(refuses_settings([](Settings& s) { s.force_error = 1e-4; }, "force_error"));
}

TEST(Validation, Boxes) {
  const auto refuses_box = [](const Box& box, std::initializer_list<std::string> words) {
    return refuses([&] { std::ignore = checked_upright(box, box_rules({})); }, words);
  };
  const auto reduced = [](const Box& box) { return box_of(checked_upright(box)); };
  EXPECT_EQ(reduced({{{{3, 0, 0}, {10, 3, 0}, {0, 0, 3}}}}),
            (Box{{{{3, 0, 0}, {1, 3, 0}, {0, 0, 3}}}}));
  const Box dodecahedron{{{{4, 0, 0}, {0, 4, 0}, {2.001, 2.001, 2.8}}}};
  EXPECT_EQ(reduced(dodecahedron), dodecahedron);
  EXPECT_TRUE(refuses_box({}, {"no box"}));
  EXPECT_TRUE(refuses_box(Box::rectangular(3, 0, 0), {"one periodic direction", "PME"}));
  EXPECT_TRUE(refuses_box(Box::rectangular(3, 3, infinity), {"vector c", "finite"}));
  EXPECT_TRUE(refuses_box({{{{3, 0, 3}, {0, 3, 0}, {3, 3, 3}}}}, {"singular"}));
}

// The sizes are those that grompp 2022 and 2026.3 print.
TEST(PmeGrid, IsGromppsChoice) {
  for (const auto& [cells, size] : {std::pair{1.0, 6},
                                    {6.002, 8},
                                    {24.0005, 24},
                                    {24.002, 25},
                                    {40.5, 42},
                                    {44.5, 48},
                                    {48.5, 52},
                                    {64.5, 72},
                                    {84.5, 96},
                                    {100.5, 104},
                                    {128.5, 144},
                                    {256.5, 280},
                                    {320.5, 324}}) {
    EXPECT_EQ(choose_pme_grid({.spacing = 0.1}, Box::rectangular(0.1 * cells, 1, 1))[0], size)
        << cells;
  }
  using Grid = std::array<int, 3>;
  EXPECT_EQ(choose_pme_grid({.order = 6, .spacing = 0.12}, Box::rectangular(0.5, 3.6, 5)),
            (Grid{10, 32, 42}));
  EXPECT_EQ(
      choose_pme_grid({.grid = {0, 0, 17}, .spacing = 0.12}, {{{{4, 0, 0}, {2, 4, 0}, {0, 0, 4}}}}),
      (Grid{36, 40, 17}));
}

TEST(PmeGrid, StopsAtItsLimits) {
  const auto choose = [](double spacing, const Box& box) {
    return [=] { (void)choose_pme_grid({.spacing = spacing}, box); };
  };
  EXPECT_EQ(choose_pme_grid({.spacing = 1}, Box::rectangular(max_grid_edge, 4, 4))[0],
            max_grid_edge);
  EXPECT_TRUE(refuses(choose(1, Box::rectangular(4, max_grid_edge + 1, 4)), {"vector b", "16384"}));
  EXPECT_TRUE(refuses(choose(1e-300, triclinic_box), {"16384"}));
  EXPECT_TRUE(refuses(choose(0.12, Box::rectangular(200, 200, 200)), {"1073741824"}));
}

TEST(Combination, Rules) {
  const auto expect_cross = [](CombinationRule rule, double first, double c6, double c12) {
    const std::vector<LjPair> table = combine_lj(rule, {{first, 2}, {4, 8}});
    EXPECT_DOUBLE_EQ(table[1].c6, c6);
    EXPECT_DOUBLE_EQ(table[1].c12, c12);
    EXPECT_EQ(table[1], table[2]);
  };
  expect_cross(CombinationRule::geometric_c6_c12, 9, 6, 4);
  expect_cross(CombinationRule::lorentz_berthelot, 2, 16 * 729, 16.0 * 729 * 729);
  expect_cross(CombinationRule::geometric_sigma, 1, 16 * 64, 16 * 64 * 64);
  expect_cross(CombinationRule::lorentz_berthelot, -2, 0, 16.0 * 729 * 729);
  expect_cross(CombinationRule::geometric_sigma, -1, 0, 16 * 64 * 64);

  const auto combine = [](int rule, double first, double second) {
    return [=] { (void)combine_lj(static_cast<CombinationRule>(rule), {{1, 1}, {first, second}}); };
  };
  EXPECT_TRUE(refuses(combine(1, -1, 1), {"type 1", "c6"}));
  EXPECT_TRUE(refuses(combine(2, 1, -1), {"type 1", "epsilon"}));
  EXPECT_TRUE(refuses(combine(3, nan, 1), {"type 1", "sigma"}));
  EXPECT_TRUE(refuses(combine(4, 1, 1), {"rule"}));
}

// The energies are those of double-precision GROMACS 2022, whose tables limit it to 1e-9.
DispersionTail tail_of(const System& system, const LjSettings& lj) {
  return dispersion_tail(system, system.types, TypePairs(system, lj));
}

TEST(Dispersion, IsGromacssWithEveryModifier) {
  Scene scene{.settings = settings_with(CoulombMethod::cutoff),
              .box = Box::rectangular(3, 3.1, 2.9)};
  scene.settings.backend = BackendKind::reference;
  scene.system.type_count = 3;
  scene.system.lj_table =
      combine_lj(CombinationRule::lorentz_berthelot, {{0.31, 0.6}, {-0.2, 0.1}, {0.35, 0.3}});
  Random random(1);
  for (int i = 0; i < 192; ++i) {
    scene.add_atom(random.vector(0, 3), 0, i % 3);
    scene.system.exclusions.push_back({i, i - i % 3 + (i + 1) % 3});
  }
  for (const auto& [modifier, energy] : {std::pair{LjModifier::none, -3.445582904958},
                                         {LjModifier::potential_shift, -6.742824171175},
                                         {LjModifier::force_switch, -8.637664078978},
                                         {LjModifier::potential_switch, -4.691514375814}}) {
    scene.settings.lj = {0.93, modifier, 0.7531, DispersionCorrection::all_energy_and_pressure};
    scene.settings = applicable(scene.settings);
    EXPECT_NEAR(tail_of(scene.system, scene.settings.lj).energy(scene.box.volume()), energy, 1e-8);
    Engine reference(scene.system, scene.settings);
    EXPECT_NEAR(compute(reference, scene).energies.dispersion_correction, energy, 1e-8);
  }
}

TEST(Dispersion, IgnoresEntriesThatOnlyExcludedPairsUse) {
  System system{.charges = {0, 0, 0},
                .types = {0, 1, 2},
                .type_count = 3,
                .lj_table = std::vector<LjPair>(9, {1e-3, 1e-6}),
                .exclusions = {{0, 1}, {1, 0}}};
  const LjSettings lj{.dispersion_correction = DispersionCorrection::energy};
  const double expected = tail_of(system, lj).energy(10);
  system.lj_table[0] = system.lj_table[1] = system.lj_table[3] = {1e25, 1e25};
  EXPECT_EQ(tail_of(system, lj).energy(10), expected);
  EXPECT_LT(expected, 0);
}

TEST(Reference, NearestImagesAreThoseOfAnExhaustiveSearch) {
  Random random(2);
  for (int n = 0; n < 100; ++n) {
    Box box;
    for (int row = 0; row < 3; ++row) {
      for (int col = 0; col < row; ++col) box.vectors[row][col] = random.uniform(-3, 3);
      box.vectors[row][row] = random.uniform(1.5, 4);
    }
    const Vec3 d = point_in(box, random.vector(-1, 1));
    double shortest = infinity;
    for (int i = -8; i <= 8; ++i) {
      for (int j = -8; j <= 8; ++j) {
        for (int k = -8; k <= 8; ++k) {
          shortest = std::min(shortest, norm(d + point_in(box, {1.0 * i, 1.0 * j, 1.0 * k})));
        }
      }
    }
    const Images images(box);
    EXPECT_NEAR(norm(images.nearest(d)), shortest, 1e-12);
    EXPECT_TRUE(images.within(d, shortest + 1e-9));
    EXPECT_FALSE(images.within(d, shortest - 1e-9));
  }
}

TEST(Reference, RefusesWhatWouldTakeHours) {
  Scene scene =
      empty_scene(Box::rectangular(1000, 1000, 1000), {.backend = BackendKind::reference});
  scene.settings.coulomb.pme.grid = {32, 32, 32};
  scene.add_atom({}, 1, 0);
  const auto step = [&] {
    Engine engine(scene.system, scene.settings);
    (void)compute(engine, scene);
  };
  EXPECT_TRUE(refuses(step, {"too large", "wave vectors"}));
  while (scene.atoms() <= 100'000) scene.add_atom({}, 0, 1);
  EXPECT_TRUE(refuses(step, {"too large", "100001 atoms"}));
}

}  // namespace
}  // namespace nbtwin::test
