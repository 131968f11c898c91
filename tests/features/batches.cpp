// Each system of a batch gets what it gets alone.
#include <gmock/gmock.h>

#include "features/batch.hpp"
#include "features/mixtures.hpp"

namespace nbtwin::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

class Batches : public TargetTest {};
INSTANTIATE_TEST_SUITE_P(Features, Batches,
                         testing::Values(cpu_targets().back(), Target{BackendKind::cuda}),
                         target_name);

void shake(Scene& scene, Random& random, double size) {
  for (Vec3& x : scene.positions) x = x + random.vector(-size, size);
}

/// Of unlike sizes, in unlike boxes: one is left-handed, and one is shorter than the cut-off.
std::vector<Scene> mixture_of(const Scene& scene) {
  std::vector all{scene, first_atoms(scene, 37), first_atoms(scene, 1), scene};
  if (scene.box == Box{}) return all;
  all[1].box.vectors[0] = -1 * all[1].box.vectors[0];
  all[2].box = {{{{0, 0.3, 0.4}, {0.35, 0, 0.3}, {0.4, 0.35, 0}}}};
  all[3].box.vectors[2] = 1.2 * all[3].box.vectors[2];
  return all;
}

TEST_P(Batches, InExactModeEachSystemHasTheBitsThatItHasAloneOnTheCpu) {
  for (auto [name, scene] : features()) {
    SCOPED_TRACE(name);
    scene.settings.exact = true;
    Together all(mixture_of(scene), GetParam());
    std::vector<Engine> alone;
    for (const Scene& one : all.scenes) {
      Settings settings = one.settings;
      settings.backend = BackendKind::cpu;
      alone.emplace_back(one.system, settings);
    }
    Random random(1);
    for (const double motion : {0.0, 0.001, 0.03}) {
      shake(all.scenes[1], random, motion);
      shake(all.scenes[3], random, motion / 3);
      all.scenes[0].positions[5][0] += 4 * motion;
      ASSERT_EQ(message_of(all.step()), "");
      for (std::size_t k = 0; k < alone.size(); ++k)
        ASSERT_TRUE(close(all.results[k], everything(alone[k], all.scenes[k]), 0))
            << "system " << k;
    }
  }
}

TEST_P(Batches, InFastModeEachSystemAgreesWithTheReference) {
  for (const auto& [name, scene] : features()) {
    SCOPED_TRACE(name);
    Together all({first_atoms(scene, 37), scene, first_atoms(scene, 0), scene}, GetParam());
    const Results expected = from_reference(scene);
    for (int step = 0; step < 3; ++step) {
      ASSERT_EQ(message_of(all.step()), "");
      for (const int k : {1, 3})
        ASSERT_TRUE(close(all.results[k], expected, against_reference)) << k;
      EXPECT_EQ(all.results[2].energies.total(), 0);
    }
  }
}

TEST_P(Batches, EachSystemHasItsOwnLambdasAndParameters) {
  Scene scene = feature("perturbed");
  Together all({scene, scene, scene}, GetParam());
  const auto expect_each_to_be_right = [&] {
    ASSERT_EQ(message_of(all.step()), "");
    for (std::size_t k = 0; k < 3; ++k)
      EXPECT_TRUE(close(all.results[k], from_reference(all.scenes[k]), against_reference)) << k;
  };
  const auto set_lambdas = [&](std::size_t k, const Lambdas& lambdas) {
    all.batch.set_lambdas(k, all.scenes[k].settings.free_energy.lambdas = lambdas);
  };
  set_lambdas(0, {0, 0});
  set_lambdas(2, {1, 0.5});
  expect_each_to_be_right();
  set_lambdas(0, {0.7, 0.2});
  for (double& charge : all.scenes[1].system.charges) charge /= 2;
  all.batch.set_parameters(1, all.scenes[1].system);
  expect_each_to_be_right();
  EXPECT_TRUE(refuses([&] { all.batch.set_lambdas(3, {}); }, {"no system 3"}));
}

TEST_P(Batches, AFaultNamesItsSystemAndTheOthersStand) {
  const Scene scene = feature("plain");
  const Results expected = from_reference(scene);
  const std::vector<std::pair<std::function<void(Scene&)>, std::string>> faults{
      {[](Scene& s) { s.positions[7][1] = nan; }, "atom 7"},
      {[](Scene& s) { s.box.vectors[1] = s.box.vectors[0]; }, "singular"},
      {[](Scene& s) { s.box = Box::rectangular(1e-3, 1e-3, 1e-3); }, "too small"},
      {[](Scene& s) {
         std::ranges::fill(s.positions, Vec3{1, 1, 1});
       },
       "overlap"}};
  for (const auto& [spoil, cause] : faults) {
    SCOPED_TRACE(cause);
    Together all(std::vector(4, scene), GetParam());
    for (const std::size_t bad : {1, 2}) {  // In the first step, and in a later one.
      spoil(all.scenes[bad]);
      spoil(all.scenes[3]);
      const Error error = all.step().value_or(Error(ErrorKind::input, "none"));
      EXPECT_THAT(error.what(), testing::AllOf(HasSubstr("system " + std::to_string(bad) + ": "),
                                               HasSubstr(cause)));
      EXPECT_THAT(std::vector(error.systems().begin(), error.systems().end()), ElementsAre(bad, 3));
      for (const std::size_t k : {std::size_t{0}, 3 - bad})
        EXPECT_TRUE(close(all.results[k], expected, against_reference));
      all.scenes.assign(4, scene);
      ASSERT_EQ(message_of(all.step()), "");
      for (const Results& one : all.results) EXPECT_TRUE(close(one, expected, against_reference));
    }
  }
}

TEST_P(Batches, WhatCannotBeABatchIsRefused) {
  const Scene scene = feature("plain");
  System bad = scene.system;
  bad.charges[3] = nan;
  EXPECT_TRUE(refuses(
      [&] {
        Batch({&scene.system, &bad}, scene.settings);
      },
      {"system 1", "atom 3"}));
  EXPECT_TRUE(refuses([&] { Batch(scene.system, 0, scene.settings); }, {"0 systems"}));
  Together all({scene, scene, scene}, GetParam());
  const Outputs outputs = all.prepare();
  all.boxes.pop_back();
  EXPECT_TRUE(refuses([&] { all.batch.compute(all.positions, all.boxes, outputs); },
                      {"2 boxes", "3 systems"}));
}

TEST_P(Batches, ThousandsOfReplicasTakeLittleMemory) {
  Scene scene =
      empty_scene(Box::rectangular(1.25, 1.25, 1.25), settings_with(CoulombMethod::pme, 0.6));
  // As many atoms as water would have: the grid grows with the volume.
  Random random(1);
  for (int atom = 0; atom < 192; ++atom) {
    const Vec3 site{std::fmod(atom, 6), std::fmod(std::floor(atom / 6.0), 6),
                    std::floor(atom / 36.0)};
    scene.add_atom(1.25 / 6 * site + 0.03 * random.direction(), atom % 2 == 0 ? 0.4 : -0.4, 1);
  }
  scene.settings.backend = GetParam().backend;
  constexpr std::size_t count = 1000;
  Batch batch(scene.system, count, scene.settings);
  std::vector<Vec3> positions;
  for (std::size_t k = 0; k < count; ++k)
    positions.insert(positions.end(), scene.positions.begin(), scene.positions.end());
  std::vector<Vec3> forces(positions.size());
  batch.compute(positions, scene.box, {forces});
  const std::vector<Vec3> expected = run(scene).forces;
  for (auto first = forces.begin(); first != forces.end(); first += scene.atoms())
    ASSERT_TRUE(forces_agree({first, first + scene.atoms()}, expected, scene, tolerance(scene)));
  EXPECT_LT(batch.statistics().device_bytes, 2000 * positions.size());
}

}  // namespace
}  // namespace nbtwin::test
