#include <array>
#include <cmath>

#include "dynamics/fixture.hpp"
#include "tool/md/averages.hpp"

namespace nbtwin::dynamics {
namespace {

using testing::HasSubstr;

TEST(Random, LogAndExpMatchTheLibrary) {
  Random random(1, Random::Use::velocities);
  for (int i = 0; i < 2000; ++i) {
    const double x = std::ldexp(random.uniform(), i % 200 - 100);
    EXPECT_NEAR(portable_log(x), std::log(x), 1e-15 * std::abs(std::log(x)));
    const double y = -50 * random.uniform();
    EXPECT_NEAR(portable_exp(y) / std::exp(y), 1, 1e-14);
  }
  EXPECT_EQ(portable_exp(0), 1);
  EXPECT_EQ(portable_exp(-1e18), 0);
}

TEST(Random, ChiSquaredHasItsMeanAndVariance) {
  constexpr int draws = 40'000;
  Random random(2, Random::Use::thermostat);
  for (const std::int64_t count : {1, 2, 3, 20, 60'000'000}) {
    const auto n = static_cast<double>(count);
    double sum = 0, squares = 0;
    for (int i = 0; i < draws; ++i) {
      const double standardised = (random.chi_squared(count) - n) / std::sqrt(2 * n);
      sum += standardised;
      squares += standardised * standardised;
    }
    // Four standard errors each.
    EXPECT_NEAR(sum / draws, 0, 4 / std::sqrt(draws)) << count;
    EXPECT_NEAR(squares / draws, 1, 4 * std::sqrt((2 + 12 / n) / draws)) << count;
  }
}

TEST(Averages, OfKnownSeries) {
  const std::vector<double> x{0, 1, 2, 3, 4, 5, 6, 7, 8, 9};
  const std::vector<double> y{7, 4, 1, -2, -5, -8, -11, -14, -17, -20};
  EXPECT_EQ(slope(x, y), -3);
  EXPECT_EQ(slope(std::span(x).first(1), std::span(y).first(1)), std::nullopt);
  EXPECT_EQ(mean(x).value, 4.5);
  EXPECT_EQ(mean(x).error, std::sqrt(2.0));  // Of the block means 0.5, 2.5 ... 8.5.
  EXPECT_EQ(mean(std::span(x).first(4)).error, std::nullopt);
}

/// The constrained velocities by SHAKE, iterated to convergence in double precision.
std::array<Double3, 3> shake(const std::array<Double3, 3>& r, std::array<Double3, 3> v, double dt) {
  constexpr std::array masses{15.9994, 1.008, 1.008};
  for (int sweep = 0; sweep < 600; ++sweep) {
    const int i = sweep % 3, j = (i + 1) % 3;
    const double target = i == 1 ? 0.1633 : 0.1;
    const Double3 bond = r[i] - r[j], next = bond + dt * (v[i] - v[j]);
    const double impulse = (target * target - dot(next, next)) /
                           (2 * dt * dot(next, bond) * (1 / masses[i] + 1 / masses[j]));
    v[i] = v[i] + impulse / masses[i] * bond;
    v[j] = v[j] - impulse / masses[j] * bond;
  }
  return v;
}

TEST(Settle, AgreesWithShake) {
  const gromacs::Input input = bench::water_box(8);
  Random random(3, Random::Use::velocities);
  for (const WaterTile& tile : start_md(input, make_plan(input, Motion::md, 1)).waters) {
    for (int lane = 0; lane < occupied(tile); ++lane) {
      const float dt = lane % 2 == 0 ? 0.002F : -0.002F;
      const Float3 b = tile.to_h1[lane], c = tile.to_h2[lane];
      const Triple v{narrow(random.normal3()), 3 * narrow(random.normal3()),
                     3 * narrow(random.normal3())};
      const Triple settled = settle(tile.model, b, c, v, dt);
      const auto shaken =
          shake({Double3{}, widen(b), widen(c)}, {widen(v.o), widen(v.h1), widen(v.h2)}, dt);
      // A bond's last place is 7e-9 nm, or 4e-6 nm/ps in a step; this allows ten of them.
      EXPECT_LT(length(widen(settled.o) - shaken[0]), 4e-5);
      EXPECT_LT(length(widen(settled.h1) - shaken[1]), 4e-5);
      EXPECT_LT(length(widen(settled.h2) - shaken[2]), 4e-5);
    }
  }
}

TEST(Plan, TakesTheMdpsValues) {
  gromacs::Input input = warm_water(2);
  add_thermostat(input.dynamics, 310, 0.1, -1);
  input.dynamics.gen_seed = 7;
  const Plan plan = make_plan(input, Motion::md, 10);
  ASSERT_TRUE(plan.thermostat);
  EXPECT_EQ(plan.thermostat->interval, 10);
  EXPECT_EQ(plan.thermostat->seed, 7);
  EXPECT_EQ(plan.drift_tolerance, 0.005);

  input.dynamics.tau_t = {-1};
  input.dynamics.verlet_buffer_tolerance = -1;
  EXPECT_FALSE(make_plan(input, Motion::md, 10).thermostat);
  EXPECT_EQ(make_plan(input, Motion::md, 10).drift_tolerance, 0);
}

TEST(Plan, NamesWhatMdCannotDo) {
  using Input = gromacs::Input;
  const std::vector<std::pair<const char*, void (*)(Input&)>> cases{
      {"[ angles ], [ bonds ]",
       [](Input& in) {
         in.other_sections = {"angles", "bonds"};
       }},
      {"atom 4 has mass 0", [](Input& in) { in.masses[3] = 0; }},
      {"atom 4 has hydrogens of different", [](Input& in) { in.masses[5] = 2; }},
      {"shares an atom", [](Input& in) { in.settles[1].oxygen = 2; }},
      {"lacks its two hydrogens", [](Input& in) { in.settles.back().oxygen += 1; }},
      {"no triangle", [](Input& in) { in.settles[0].d_hh = 0.2; }},
      {"integrator = sd", [](Input& in) { in.dynamics.integrator = "sd"; }},
      {"pcoupl = c-rescale", [](Input& in) { in.dynamics.pcoupl = "c-rescale"; }},
      {"tcoupl = berendsen", [](Input& in) { in.dynamics.tcoupl = "berendsen"; }},
      {"needs tc-grps", [](Input& in) { in.dynamics.ref_t.clear(); }},
      {"ref-t = -1", [](Input& in) { in.dynamics.ref_t = {-1}; }},
      {"differ in tau-t or ref-t",
       [](Input& in) {
         in.dynamics.tc_grps = {"a", "b"};
         in.dynamics.tau_t = {1, 1};
         in.dynamics.ref_t = {300, 310};
       }},
      {"comm-mode = angular", [](Input& in) { in.dynamics.comm_mode = "angular"; }},
      {"pull", [](Input& in) { in.dynamics.other_options = {"pull"}; }},
      {"a.mdp:3: bad", [](Input& in) { in.dynamics.problems = {"a.mdp:3: bad"}; }},
      {"gen-temp = -5", [](Input& in) { in.dynamics.gen_temp = -5; }},
      {"dt = 0", [](Input& in) { in.dynamics.dt = 0; }},
      {"no atoms", [](Input& in) { in = {}; }},
      {"no periodic box", [](Input& in) { in.frame.box.vectors[1][1] = 0; }},
      {"a.top:9: bad", [](Input& in) { in.site_problem = "a.top:9: bad"; }},
      {"atom 2 has no construction", [](Input& in) { in.virtual_sites = {1}; }},
      {"atom 2 has mass 1.008, not 0", [](Input& in) { in.site_constructions = {{.site = 1}}; }},
      {"virtual site among its three",
       [](Input& in) {
         in.site_constructions = {{.site = 0}};
         in.masses[0] = 0;
       }},
      {"atom 4 is far from", [](Input& in) { in.frame.positions[4] = in.frame.positions[5]; }},
      {"starts too fast", [](Input& in) { in.dynamics.gen_temp = 1e8; }},
  };
  for (const auto& [message, spoil] : cases) {
    Input input = warm_water(2);
    add_thermostat(input.dynamics, 300, 1, 10);
    spoil(input);
    EXPECT_THAT(error_of([&] { (void)start_md(input, make_plan(input, Motion::md, 1)); }),
                HasSubstr(message));
  }
  EXPECT_THAT(error_of([] { (void)make_plan(warm_water(2), Motion::md, -1); }),
              HasSubstr("--nsteps"));
}

}  // namespace
}  // namespace nbtwin::dynamics
