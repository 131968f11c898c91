#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <string>

#include "base/environment.hpp"
#include "bench/water_box.hpp"
#include "tool/md/integrator.hpp"
#include "tool/md/start.hpp"

namespace nbtwin::dynamics {

/// A test that runs on the CPU and, if there is one, on the GPU.
class OnBackend : public testing::TestWithParam<BackendKind> {
 protected:
  void SetUp() override {
    if (GetParam() != BackendKind::cuda) return;
    try {
      const System atom{.charges = {0}, .types = {0}, .type_count = 1, .lj_table = {{}}};
      const Engine engine(atom, {.backend = BackendKind::cuda});
      if (engine.info().backend != BackendKind::cuda)
        throw Error(ErrorKind::device, engine.info().note);
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::device || environment("NBTWIN_REQUIRE_GPU")) throw;
      GTEST_SKIP() << error.what();
    }
  }

  [[nodiscard]] static Integrator integrator_for(const gromacs::Input& input, const Plan& plan) {
    return {input, plan, GetParam() == BackendKind::cuda ? Memory::device : Memory::host};
  }
};

#define NBTWIN_ON_BOTH_BACKENDS(Suite)                                                            \
  INSTANTIATE_TEST_SUITE_P(Dynamics, Suite, testing::Values(BackendKind::cpu, BackendKind::cuda), \
                           [](const auto& test) { return std::string(name(test.param)); })

/// The message of the `Error` that `action` throws; empty if it throws none.
template <class Action>
std::string error_of(const Action& action) {
  try {
    action();
  } catch (const Error& error) {
    return error.what();
  }
  return "";
}

inline void add_thermostat(gromacs::Dynamics& mdp, double temperature, double tau, int interval) {
  mdp.tcoupl = "v-rescale";
  mdp.tc_grps = {"System"};
  mdp.ref_t = {temperature};
  mdp.tau_t = {tau};
  mdp.nsttcouple = interval;
}

/// Waters with generated velocities. Every `ion_every`th is broken up into three free atoms.
inline gromacs::Input warm_water(int side, int ion_every = 0) {
  gromacs::Input input = bench::water_box(side);
  input.dynamics.gen_vel = true;
  std::erase_if(input.settles, [&](const gromacs::Settle& water) {
    return ion_every > 0 && water.oxygen / 3 % ion_every == 0;
  });
  return input;
}

/// TIP4P: each water of `warm_water` gets a site after the last atom, with the oxygen's charge.
inline gromacs::Input with_fourth_sites(gromacs::Input input) {
  System& system = input.system;
  system.lj_table[0] = {.c6 = 2.55224e-3, .c12 = 2.51040e-6};
  for (auto& [o, d_oh, d_hh] : input.settles) {
    d_oh = 0.09572;
    d_hh = 0.15139;
    const auto site = static_cast<std::int32_t>(system.charges.size());
    system.charges[o] = 0;
    system.charges[o + 1] = system.charges[o + 2] = 0.52;
    system.charges.push_back(-1.04);
    system.types.push_back(1);
    for (int k = 0; k < 3; ++k) system.exclusions.push_back({o + k, site});
    system.sites.push_back({site, SiteKind::three, {o, o + 1, o + 2}, {0.128012, 0.128012}});
    input.masses.push_back(0);
    input.frame.positions.emplace_back();
  }
  return input;
}

}  // namespace nbtwin::dynamics
