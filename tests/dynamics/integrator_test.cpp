// The integrator alone, under forces that the tests supply.
#include <bit>
#include <cmath>

#include "dynamics/fixture.hpp"
#include "tool/md/timed_run.hpp"

namespace nbtwin::dynamics {
namespace {

using Supplied = OnBackend;
NBTWIN_ON_BOTH_BACKENDS(Supplied);

/// The force buffer starts as zeros.
void coast(Integrator& integrator, int steps) {
  for (int i = 0; i < steps; ++i) integrator.step();
}

double distance(const Vec3& a, const Vec3& b) { return length(to_double3(a) - to_double3(b)); }

Double3 momentum(const gromacs::Input& input, const Snapshot& state) {
  Double3 sum;
  for (std::size_t i = 0; i < input.masses.size(); ++i) {
    sum = sum + input.masses[i] * to_double3(state.velocities[i]);
  }
  return sum;
}

void expect_rigid(const gromacs::Input& input, const Snapshot& state, double tolerance) {
  for (const auto& [o, d_oh, d_hh] : input.settles) {
    EXPECT_NEAR(distance(state.positions[o], state.positions[o + 1]), d_oh, tolerance);
    EXPECT_NEAR(distance(state.positions[o], state.positions[o + 2]), d_oh, tolerance);
    EXPECT_NEAR(distance(state.positions[o + 1], state.positions[o + 2]), d_hh, tolerance);
  }
}

TEST_P(Supplied, AnOscillatorFollowsLeapFrogsExactSolution) {
  const double mass = 12, stiffness = 3000, dt = 0.002, amplitude = 0.2;
  const double phase = 2 * std::asin(std::sqrt(stiffness / mass) * dt / 2);
  gromacs::Input input{.frame = {.positions = {{1 + amplitude, 1, 1}},
                                 .velocities = {{amplitude * (1 - std::cos(phase)) / dt, 0, 0}},
                                 .box = Box::rectangular(2, 2, 2)},
                       .dynamics = {.dt = dt, .comm_mode = "none"},
                       .masses = {mass}};
  Integrator integrator = integrator_for(input, make_plan(input, Motion::md, 300));
  for (int n = 0; n < 300; ++n) {
    const double x = integrator.snapshot().positions[0][0] - 1;
    ASSERT_NEAR(x, amplitude * std::cos(n * phase), 3e-6) << "step " << n;
    integrator.step({{-stiffness * x, 0, 0}}, {Energies{.lj_short = stiffness * x * x / 2}});
  }
  std::vector<std::int64_t> sampled;
  for (const Sample& sample : integrator.samples()) {
    sampled.push_back(sample.step);
    EXPECT_NEAR(sample.conserved() / (stiffness * amplitude * amplitude / 2), 1, phase * phase / 2);
  }
  EXPECT_THAT(sampled, testing::ElementsAre(0, 100, 200, 299));
}

TEST_P(Supplied, SplitAndRoundedWatersStartWholeAndRigid) {
  gromacs::Input input = warm_water(4);
  input.frame.box.vectors = {{{2, 0, 0}, {0.9, 2, 0}, {-0.8, 0.7, 2}}};
  for (std::size_t w = 0; w < input.settles.size(); w += 3) input.settles[w].d_oh = 0.0957;
  const Snapshot clean = integrator_for(input, make_plan(input, Motion::md, 1)).snapshot();

  for (int i = 0; i < std::ssize(input.masses); ++i) {
    for (int d = 0; d < 3; ++d) {
      double& x = input.frame.positions[i][d];
      x = std::round(1000 * x) / 1000 + (i % 7 - 3) * input.frame.box.vectors[i % 5 % 3][d];
    }
  }
  const Snapshot split = integrator_for(input, make_plan(input, Motion::md, 1)).snapshot();
  expect_rigid(input, split, 5e-7);
  const Double3 centre{1, 1, 1};
  for (std::size_t i = 0; i < input.masses.size(); ++i) {
    const Double3 moved = to_double3(split.positions[i]) - to_double3(clean.positions[i]);
    EXPECT_LT(length(to_cell(input.frame.box).wrap(moved + centre) - centre), 2e-3);
    EXPECT_THAT(split.positions[i], testing::Each(testing::DoubleNear(1, 1.11)));
  }
}

TEST_P(Supplied, GeneratedVelocitiesHaveTheTemperatureAndNoMomentum) {
  gromacs::Input input = warm_water(6, 5);
  input.dynamics.gen_temp = 280;
  Integrator integrator = integrator_for(input, make_plan(input, Motion::md, 1));
  EXPECT_LT(length(momentum(input, integrator.snapshot())), 1e-3);
  integrator.step();
  EXPECT_NEAR(integrator.temperature(integrator.samples().at(0)), 280, 0.01);
}

TEST_P(Supplied, FreeWatersFarFromTheOriginKeepTheirEnergy) {
  gromacs::Input input = warm_water(6);
  input.frame.box = Box::rectangular(100, 100, 100);
  for (Vec3& r : input.frame.positions) r = {r[0] + 80, r[1] + 80, r[2] + 80};
  input.dynamics.comm_mode = "none";
  Integrator integrator = integrator_for(input, make_plan(input, Motion::md, 5000));
  coast(integrator, 5000);
  // Rounding may change the energy by half a float's last place in a step.
  const double kinetic_per_atom = boltzmann * 300;
  EXPECT_LT(std::abs(summarize(integrator).energy_drift.value()),
            0x1p-25 * kinetic_per_atom / 0.002);
  expect_rigid(input, integrator.snapshot(), 2e-5);  // A position's last place is 8e-6 nm.
}

TEST_P(Supplied, TheThermostatGivesTheCanonicalKineticEnergy) {
  constexpr int steps = 20'000;
  gromacs::Input input = warm_water(2, 1);
  add_thermostat(input.dynamics, 450, 0.002, 1);
  input.dynamics.nstcalcenergy = 1;
  Integrator integrator = integrator_for(input, make_plan(input, Motion::md, steps));
  coast(integrator, steps);

  const double freedoms = 3 * 24 - 3;
  std::vector<double> deviations, lagged;
  for (const Sample& sample : integrator.samples()) {
    deviations.push_back((integrator.temperature(sample) / 450 - 1) / std::sqrt(2 / freedoms));
    EXPECT_NEAR(sample.conserved(), integrator.samples()[0].conserved(), 0.01);
  }
  ASSERT_EQ(deviations.size(), steps);
  double variance = 0, correlation = 0;
  for (int i = 1; i < steps; ++i) {
    variance += deviations[i] * deviations[i] / steps;
    correlation += deviations[i] * deviations[i - 1] / steps;
  }
  // About four standard errors each.
  EXPECT_NEAR(mean(deviations).value, 0, 0.04);
  EXPECT_NEAR(variance, 1, 0.05);
  EXPECT_NEAR(correlation / variance, std::exp(-1), 0.03);
}

TEST_P(Supplied, CentreOfMassMotionIsRemovedOnScheduleAndAccountedFor) {
  gromacs::Input input = warm_water(4, 3);
  input.dynamics.gen_vel = false;
  input.dynamics.nstcomm = 7;
  input.frame.velocities.assign(input.masses.size(), {0.5, -0.25, 1});
  Integrator integrator = integrator_for(input, make_plan(input, Motion::md, 9));
  coast(integrator, 6);
  EXPECT_NEAR(momentum(input, integrator.snapshot()).z, 64 * 18.0154, 1e-2);
  coast(integrator, 3);
  EXPECT_LT(length(momentum(input, integrator.snapshot())), 1e-2);
  EXPECT_NEAR(integrator.samples().at(1).conserved(), integrator.samples().at(0).kinetic, 1e-3);
}

TEST_P(Supplied, MoleculesAreWrappedWhole) {
  const gromacs::Input input = warm_water(4, 3);
  Plan plan = make_plan(input, Motion::md, 2000);
  plan.wrap_interval = 1000;
  Integrator integrator = integrator_for(input, plan);
  coast(integrator, 2000);
  const Snapshot state = integrator.snapshot();
  expect_rigid(input, state, 5e-7);
  const double half = input.frame.box.vectors[0][0] / 2;
  EXPECT_THAT(state.positions,
              testing::Each(testing::Each(testing::DoubleNear(half, half + 0.101))));
}

TEST_P(Supplied, SitesHaveNoVelocityAndNoDegreesOfFreedom) {
  const gromacs::Input input = with_fourth_sites(warm_water(4));
  Integrator integrator = integrator_for(input, make_plan(input, Motion::md, 1));
  integrator.step();
  EXPECT_NEAR(integrator.samples().at(0).kinetic, (6 * 64 - 3) * boltzmann * 300 / 2, 0.05);
  EXPECT_NEAR(integrator.temperature(integrator.samples().at(0)), 300, 0.01);
  EXPECT_EQ(integrator.snapshot().velocities.back(), (Vec3{0, 0, 0}));
}

TEST_P(Supplied, WrappingLeavesTheDipoleAlone) {
  const auto end_of_flight = [](const PmeSettings& pme, const Box& box) {
    gromacs::Input input{
        .frame = {.positions = {{-1, 1, -1}}, .velocities = {{4, 0, 4}}, .box = box},
        .dynamics = {.dt = 0.125, .comm_mode = "none"},
        .masses = {1}};
    input.settings.coulomb.pme = pme;
    Plan plan = make_plan(input, Motion::md, 8);
    plan.wrap_interval = 2;
    Integrator integrator = integrator_for(input, plan);
    coast(integrator, 8);
    return integrator.snapshot().positions[0];
  };
  const Box box = Box::rectangular(2, 2, 2);
  EXPECT_EQ(end_of_flight({}, box), (Vec3{1, 1, 1}));
  EXPECT_EQ(end_of_flight({.slab = true}, box), (Vec3{1, 1, 3}));
  EXPECT_EQ(end_of_flight({.epsilon_surface = 1}, box), (Vec3{3, 1, 3}));
  EXPECT_EQ(end_of_flight({}, {}), (Vec3{3, 1, 3}));
}

TEST_P(Supplied, ARunawayAtomIsNamed) {
  for (const double force : {1e30, std::nan("")}) {
    const gromacs::Input input = warm_water(4, 1);
    Integrator integrator = integrator_for(input, make_plan(input, Motion::md, 1));
    std::vector<Vec3> forces(input.masses.size());
    forces[100][1] = forces[150][0] = force;
    integrator.step(forces);
    EXPECT_THAT(error_of([&] { integrator.samples(); }), testing::HasSubstr("atom 101 "));
  }
}

TEST_P(Supplied, TethersMoveAtomsThermallyAndKeepThemApart) {
  const gromacs::Input input = bench::water_box(16);
  Integrator integrator = integrator_for(input, make_plan(input, Motion::tethers, 1000));
  const Snapshot start = integrator.snapshot();
  const auto rms_travel = [&] {
    const Snapshot now = integrator.snapshot();
    double sum = 0;
    for (std::size_t i = 0; i < now.positions.size(); i += 3) {
      sum += std::pow(distance(now.positions[i], start.positions[i]), 2);
      if (i / 3 % 16 > 1) {
        const Double3 half = 0.5 * Double3{1, 1, 1};
        const Double3 apart = to_double3(now.positions[i]) - to_double3(now.positions[i - 3]);
        EXPECT_GT(length(to_cell(input.frame.box).wrap(apart + half) - half), 0.1);
      }
    }
    return std::sqrt(sum / static_cast<double>(input.settles.size()));
  };
  coast(integrator, 1);
  const double thermal_speed = std::sqrt(3 * boltzmann * 300 / 15.9994);
  EXPECT_NEAR(rms_travel() / (0.002 * thermal_speed), 1, 0.25);
  coast(integrator, 99);
  EXPECT_NEAR(rms_travel(), 0.08, 0.02);
}

/// Of a run that uses every operation, under forces that depend on every bit of the positions.
std::uint64_t trajectory_hash(Integrator integrator) {
  std::uint64_t hash = 0;
  const auto mix = [&](double value) {
    hash = std::rotl(hash ^ std::bit_cast<std::uint64_t>(value), 29) * 0x9E3779B97F4A7C15;
  };
  while (integrator.steps_done() < integrator.plan().steps) {
    const Snapshot state = integrator.snapshot();
    std::vector<Vec3> forces = state.positions;
    for (std::size_t i = 0; i < forces.size(); ++i) {
      for (int d = 0; d < 3; ++d) {
        mix(state.positions[i][d]);
        mix(state.velocities[i][d]);
        forces[i][d] = i % 50 == 0 ? 1e-39 : static_cast<double>(hash >> 54) - 512;
      }
    }
    integrator.step(forces);
  }
  for (const Sample& sample : integrator.samples()) mix(sample.conserved());
  return hash;
}

TEST_P(Supplied, TheSameForcesGiveTheSameBitsEverywhere) {
  gromacs::Input input = warm_water(18, 7);
  add_thermostat(input.dynamics, 300, 0.05, 3);
  input.dynamics.nstcomm = 4;
  input.dynamics.nstcalcenergy = 5;
  Plan plan = make_plan(input, Motion::md, 25);
  plan.wrap_interval = 11;
  // From the CPU. It pins that nothing changes; the other tests show that it is right.
  constexpr std::uint64_t pinned = 15809502447119318594U;
  for (const int threads : {1, 2, 5}) {
    input.settings.threads = threads;
    EXPECT_EQ(trajectory_hash(integrator_for(input, plan)), pinned) << threads << " threads";
  }
  const Plan tethers = make_plan(input, Motion::tethers, 10);
  EXPECT_EQ(trajectory_hash(integrator_for(input, tethers)),
            trajectory_hash(Integrator(input, tethers, Memory::host)));
}

}  // namespace
}  // namespace nbtwin::dynamics
