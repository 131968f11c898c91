#include <malloc.h>

#include <barrier>
#include <cstdlib>
#include <future>
#include <iostream>

#include "nbtwin/nbtwin.h"
#include "support/targets.hpp"

#if NBTWIN_WITH_CUDA
#include <cuda_runtime_api.h>
#endif

namespace nbtwin::test {
namespace {

/// Settings that differ from the defaults wherever that changes a result.
Scene fluid(int atoms = 200, std::uint64_t seed = 1) {
  Settings s;
  s.coulomb = {CoulombMethod::pme, 0.9, false, 2, 0, {1e-4, 5, {20, 0, 28}, 0.11, true}};
  s.lj = {0.8, LjModifier::force_switch, 0.6, DispersionCorrection::all_energy_and_pressure};
  s.list = {1e-3, 0.002, 0.04, 0.1};
  s.exact = true;
  return make_fluid({.settings = s, .atoms = atoms, .net_charge = 1, .seed = seed});
}

/// The same fluid, as a C program has it.
struct Host {
  explicit Host(Scene given, const Target& target = {BackendKind::cpu}) : scene(std::move(given)) {
    const System& s = scene.system;
    for (const ScaledPair& p : s.pairs) {
      pair_atoms.insert(pair_atoms.end(), {p.i, p.j});
      pair_values.insert(pair_values.end(), {p.charge_product, p.lj.c6, p.lj.c12});
    }
    system = {sizeof system,
              scene.atoms(),
              s.charges.data(),
              s.types.data(),
              s.type_count,
              &s.lj_table.data()->c6,
              std::ssize(s.exclusions),
              &s.exclusions.data()->i,
              std::ssize(s.pairs),
              pair_atoms.data(),
              pair_values.data()};
    settings = {sizeof settings,
                static_cast<int>(target.backend),
                static_cast<int>(target.simd),
                0,
                1,
                nullptr,
                NBTWIN_PME,
                0,
                0.9,
                2,
                0,
                5,
                {20, 0, 28},
                1e-4,
                0.11,
                1,
                0,
                0,
                NBTWIN_FORCE_SWITCH,
                NBTWIN_CORRECT_ALL_ENERGY_AND_PRESSURE,
                0.8,
                0.6,
                1e-3,
                0.002,
                0.04,
                0.1};
    result.forces.resize(scene.positions.size());
    step = {.size = sizeof step,
            .positions = scene.positions.data(),
            .forces = result.forces.data(),
            .energies = energies.data(),
            .virial = result.virial[0].data()};
    for (int k = 0; k < 9; ++k) step.box[k / 3][k % 3] = scene.box.vectors[k / 3][k % 3];
  }
  Host(const Host&) = delete;
  Host& operator=(const Host&) = delete;
  ~Host() { nbtwin_destroy(engine); }

  int create() {
    nbtwin_destroy(engine);
    return nbtwin_create(&system, &settings, &engine);
  }
  const Result& compute() {
    if (engine == nullptr) create();
    EXPECT_EQ(nbtwin_compute(engine, &step), NBTWIN_OK) << nbtwin_last_error();
    result.energies = {energies[NBTWIN_LJ_SHORT],
                       energies[NBTWIN_LJ_14],
                       energies[NBTWIN_DISPERSION_CORRECTION],
                       energies[NBTWIN_COULOMB_SHORT],
                       energies[NBTWIN_COULOMB_RECIPROCAL],
                       energies[NBTWIN_COULOMB_14]};
    return result;
  }

  Scene scene;
  std::vector<std::int32_t> pair_atoms;
  std::vector<double> pair_values;
  nbtwin_system system{};
  nbtwin_settings settings{};
  nbtwin_step step{};
  nbtwin_engine* engine = nullptr;
  std::array<double, NBTWIN_ENERGY_ROOM> energies{};
  Result result;
};

testing::AssertionResult is_refused(int status, const std::string& words) {
  const std::string message = nbtwin_last_error();
  if (status == NBTWIN_INPUT_ERROR && message.find(words) != std::string::npos)
    return testing::AssertionSuccess();
  return testing::AssertionFailure() << "status " << status << ": " << message;
}

class CApi : public TargetTest {};
INSTANTIATE_TEST_SUITE_P(C, CApi,
                         testing::Values(Target{BackendKind::cpu}, Target{BackendKind::cuda}),
                         target_name);

TEST_P(CApi, GivesTheBitsOfTheCppApi) {
  Host host(fluid(), GetParam());
  ASSERT_FALSE(host.pair_atoms.empty());
  EXPECT_TRUE(identical(host.compute(), run(host.scene)));

  nbtwin_settings chosen{.size = sizeof chosen};
  nbtwin_info info{.size = sizeof info};
  ASSERT_EQ(nbtwin_get_settings(host.engine, &chosen), NBTWIN_OK);
  ASSERT_EQ(nbtwin_get_info(host.engine, &info), NBTWIN_OK);
  EXPECT_EQ(chosen.pme_grid[1], 24);
  EXPECT_EQ(chosen.outer_buffer, 0.1);
  EXPECT_EQ(info.backend, host.settings.backend);
  EXPECT_EQ(info.searches, 1);

  std::vector<std::array<float, 4>> padded(host.scene.atoms(), {0, 0, 0, 7});
  host.step.forces = padded.data();
  host.step.force_type = NBTWIN_FLOAT;
  host.step.force_stride = 4;
  host.compute();
  EXPECT_EQ(padded[5][2], static_cast<float>(host.result.forces[5][2]));
  EXPECT_EQ(padded[5][3], 7);
}

TEST_P(CApi, EightEnginesOnEightThreadsGiveWhatEachGivesAlone) {
  constexpr int threads = 8;
  std::barrier start(threads);
  std::vector<std::future<Result>> results;
  results.reserve(threads);
  for (int k = 0; k < threads; ++k) {
    results.push_back(std::async(std::launch::async, [&start, k, target = GetParam()] {
      Host host(fluid(100 + 20 * k, k + 1), target);
      start.arrive_and_wait();
      for (int step = 0; step < 10; ++step) host.compute();
      return host.result;
    }));
  }
  for (int k = 0; k < threads; ++k) {
    EXPECT_TRUE(identical(results[k].get(), run(fluid(100 + 20 * k, k + 1)))) << k;
  }
}

/// Prints how the memory in use grows, and exits with 0 if it does not.
TEST_P(CApi, ABatchGivesEachSystemItsOwnResultsAndNamesOneAtFault) {
  Host large(fluid(), GetParam());
  Host small(fluid(50, 2), GetParam());
  const std::array hosts{&large, &small, &large};
  const std::array<const nbtwin_system*, 3> systems{&large.system, &small.system, &large.system};
  std::vector<Vec3> positions;
  for (const Host* host : hosts)
    std::ranges::copy(host->scene.positions, std::back_inserter(positions));
  std::vector<Vec3> forces(positions.size());
  std::vector<Box> boxes(3, large.scene.box);
  std::vector<double> energies(std::size_t{3} * NBTWIN_ENERGY_ROOM, -1);
  const nbtwin_step step{.size = sizeof step,
                         .positions = positions.data(),
                         .forces = forces.data(),
                         .energies = energies.data(),
                         .boxes = boxes.data()};
  nbtwin_engine* batch = nullptr;
  ASSERT_EQ(nbtwin_create_batch(systems.data(), 3, &large.settings, &batch), NBTWIN_OK)
      << nbtwin_last_error();
  ASSERT_EQ(nbtwin_compute(batch, &step), NBTWIN_OK) << nbtwin_last_error();
  const Vec3* next = forces.data();
  for (std::size_t k = 0; k < 3; ++k) {
    const Result& alone = hosts[k]->compute();
    EXPECT_EQ(std::vector(next, next + alone.forces.size()), alone.forces);
    next += alone.forces.size();
    EXPECT_EQ(energies[k * NBTWIN_ENERGY_ROOM + NBTWIN_COULOMB_SHORT],
              alone.energies.coulomb_short);
    EXPECT_EQ(energies[(k + 1) * NBTWIN_ENERGY_ROOM - 1], -1);
  }
  boxes[1].vectors[0][0] = nan;
  EXPECT_TRUE(is_refused(nbtwin_compute(batch, &step), "system 1"));
  std::int64_t at_fault = 0;
  EXPECT_EQ(nbtwin_last_error_systems(&at_fault, 1), 1);
  EXPECT_EQ(at_fault, 1);
  EXPECT_TRUE(is_refused(nbtwin_set_lambdas_at(batch, 3, 0, 0), "index"));
  EXPECT_EQ(nbtwin_last_error_systems(nullptr, 0), 0);
  nbtwin_destroy(batch);
}

[[noreturn]] void cycle_engines(const Target& target) {
  Host host(fluid(16), target);
  host.settings.exact = 0;
  const bool on_gpu = target.backend == BackendKind::cuda;
  const auto bytes_after = [&](int cycles) {
    for (int cycle = 0; cycle < cycles; ++cycle) {
      host.create();
      for (int step = 0; step < (on_gpu ? 3 : 1); ++step) host.compute();
    }
    std::size_t free = 0;
    std::size_t total = 0;
#if NBTWIN_WITH_CUDA
    if (on_gpu) cudaMemGetInfo(&free, &total);
#endif
    // After that call, whose first time sets up this program's own CUDA runtime.
    const struct mallinfo2 heap = mallinfo2();
    return std::pair<std::int64_t, std::int64_t>(heap.uordblks + heap.hblkhd, total - free);
  };
  const auto [host_before, device_before] = bytes_after(50);
  const auto [host_after, device_after] = bytes_after(1000);
  std::cerr << "host " << host_after - host_before << ", device " << device_after - device_before
            << '\n';
  // Less than malloc's smallest block for each.
  const bool leaks = host_after >= host_before + 24'000 || device_after > device_before;
  std::_Exit(leaks || testing::Test::HasFailure() ? 1 : 0);
}

// glibc counts the freed blocks in each thread's cache as in use, so this takes a process without.
TEST_P(CApi, AThousandEnginesLeakNothing) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  setenv("GLIBC_TUNABLES", "glibc.malloc.tcache_count=0", 1);  // NOLINT(concurrency-mt-unsafe)
  EXPECT_EXIT(cycle_engines(GetParam()), testing::ExitedWithCode(0), "host");
}

TEST(CErrors, NameTheFieldAndLeaveTheEngineUsable) {
  Host host(fluid());
  const Result first = host.compute();
  const auto step_with = [&](const auto& change) {
    nbtwin_step step = host.step;
    change(step);
    return nbtwin_compute(host.engine, &step);
  };
  EXPECT_TRUE(is_refused(nbtwin_compute(nullptr, &host.step), "engine is a null pointer"));
  EXPECT_TRUE(is_refused(nbtwin_compute(host.engine, nullptr), "step is a null pointer"));
  EXPECT_TRUE(is_refused(step_with([](auto& s) { s.size = 0; }), "step.size is 0"));
  EXPECT_TRUE(is_refused(step_with([](auto& s) { s.positions = nullptr; }), "positions"));
  EXPECT_TRUE(is_refused(step_with([](auto& s) { s.force_type = 8; }), "step.force_type"));
  EXPECT_TRUE(is_refused(step_with([](auto& s) { s.position_stride = 2; }), "stride of 2"));
  EXPECT_TRUE(is_refused(step_with([](auto& s) { s.box[0][0] = -1e7; }), "box vector a"));
  EXPECT_TRUE(identical(host.compute(), first));

  host.settings.lj_modifier = 9;
  EXPECT_TRUE(is_refused(host.create(), "lj.modifier"));
  EXPECT_EQ(host.engine, nullptr);
  host.system.pair_atoms = nullptr;
  EXPECT_TRUE(is_refused(host.create(), "system.pair_atoms"));
  for (const std::int64_t count : {std::int64_t{-1}, std::int64_t{1} << 40}) {
    host.system.atom_count = count;
    EXPECT_TRUE(is_refused(host.create(), "system.atom_count"));
  }
}

TEST(CStructs, FromALaterHeaderAreTakenWhileTheirNewFieldsAreZero) {
  Host host(fluid());
  struct {
    nbtwin_settings known;
    double later = 5;
  } newer{{.size = sizeof newer}};
  ASSERT_EQ(nbtwin_default_settings(&newer.known), NBTWIN_OK);
  EXPECT_EQ(newer.known.pme_tolerance, PmeSettings().tolerance);
  EXPECT_EQ(newer.later, 0);
  newer.later = 1;
  EXPECT_TRUE(is_refused(nbtwin_create(&host.system, &newer.known, &host.engine), "lacks"));
  newer.later = 0;
  EXPECT_EQ(nbtwin_create(&host.system, &newer.known, &host.engine), NBTWIN_OK);
}

TEST(CStructs, FromTheFirstReleaseAreReadNoFurtherThanItsSize) {
  Host host(fluid());
  const Result expected = host.compute();
  host.system.size = offsetof(nbtwin_system, buckingham_table);
  host.settings.size = offsetof(nbtwin_settings, soft_core);
  host.step.size = offsetof(nbtwin_step, atom_virials);
  host.system.pair_table_count = host.settings.soft_core = -1;
  host.step.atom_virials = host.result.forces.data();
  ASSERT_EQ(host.create(), NBTWIN_OK);
  EXPECT_TRUE(identical(host.compute(), expected));
}

TEST(CCombination, FillsTheTable) {
  const std::array types{0.2, 1.0, 0.4, 4.0};
  std::array<double, 8> table{};
  ASSERT_EQ(nbtwin_combine_lj(NBTWIN_LORENTZ_BERTHELOT, 2, types.data(), table.data()), NBTWIN_OK);
  EXPECT_NEAR(table[2], 8 * std::pow(0.3, 6), 1e-15);
  EXPECT_NEAR(table[5], 8 * std::pow(0.3, 12), 1e-18);
  EXPECT_TRUE(is_refused(nbtwin_combine_lj(7, 2, types.data(), table.data()), "rule"));
}

}  // namespace
}  // namespace nbtwin::test
