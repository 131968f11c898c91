// The inputs that break engines, as in the conformance tests, with the further features.
#if defined(__x86_64__)
#include <xmmintrin.h>
#endif

#include <algorithm>
#include <cstdlib>
#include <iostream>

#include "engine/access.hpp"
#include "features/features.hpp"
#include "features/mixtures.hpp"
#include "step/pipeline.hpp"
#include "support/flight.hpp"
#include "support/geometry.hpp"

namespace nbtwin::test {
namespace {

constexpr std::array<unsigned, 5> mixtures{
    with_groups | with_changing_charges | with_surface | with_lj_pme,
    with_perturbation | with_lj_pme | with_slab | with_groups,
    with_sites | with_slab | in_exact_mode, without_box | with_sites | with_groups,
    without_box | with_perturbation | in_exact_mode};

class HardInputs : public TargetTest {
 protected:
  static testing::AssertionResult is_right(Engine& engine, const Scene& scene) {
    return close(everything(engine, scene), from_reference(scene), against_reference);
  }

  static void expect_right_in_every_mixture(const Scene& plain) {
    for (const unsigned options : mixtures) {
      const Scene scene = mixed(plain, options, options);
      Engine engine = make_engine(scene);
      EXPECT_TRUE(is_right(engine, scene)) << "options " << options;
    }
  }
};

// What differs between SIMD levels is in the other tests.
INSTANTIATE_TEST_SUITE_P(Features, HardInputs,
                         testing::Values(Target{BackendKind::cpu}, Target{BackendKind::cuda}),
                         target_name);

TEST_P(HardInputs, AFewAtomsInATightOrLeaningBoxWithAWideBuffer) {
  for (const Box& box : {Box{{{{2.001, 0, 0}, {-1.0005, 1.733, 0}, {1.0005, 0.5777, 1.634}}}},
                         Box{{{{2.6, 0, 0}, {4.0, 2.4, 0}, {0.9, 2.4, 2.9}}}}}) {
    SCOPED_TRACE(box.vectors[0][0]);
    Scene scene = make_fluid({.box = box, .atoms = 50, .net_charge = 1});
    scene.settings.list = {.inner_buffer = 0.6, .outer_buffer = 1.5};
    expect_right_in_every_mixture(scene);
  }
}

TEST_P(HardInputs, AtomsOnALatticeInAPlaneOrOnALine) {
  const Box box{{{{2, 0, 0}, {1, 2, 0}, {0, 0, 2}}}};
  for (const int count : {216, 36, 6}) {
    SCOPED_TRACE(count);
    Random random(7);
    Scene scene = empty_scene(box, settings_with(CoulombMethod::pme, 0.97));
    for (int n = 0; n < count; ++n) {
      const std::array site{n % 6, n / 6 % 6, n / 36};
      const double charge = random.uniform(-1, 1);
      scene.add_atom(point_in(box, {site[0] / 6.0, site[1] / 6.0, site[2] / 6.0}), charge, n % 2);
    }
    expect_right_in_every_mixture(scene);
  }
}

TEST_P(HardInputs, AtomsFarOutsideABoxThatChanges) {
  for (const unsigned options : mixtures) {
    if ((options & without_box) != 0) continue;
    Scene scene = mixed(make_fluid({.atoms = 80}), options, 1);
    Engine engine = make_engine(scene);
    ASSERT_TRUE(is_right(engine, scene));
    Random random(3);
    for (const auto& [box, reach] : {std::pair{Box::rectangular(2.399, 2.5, 2.601), 1},
                                     {Box{{{{2.3, 0, 0}, {0.4, 2.4, 0}, {0, 0, 2.5}}}}, 100}}) {
      scene = in_box(scene, box);
      move_off_cutoffs(scene);
      const auto cells = [&, most = reach] { return 1.0 * random.integer(-most, most); };
      for (Vec3& x : scene.positions) x = x + point_in(box, {cells(), cells(), cells()});
      EXPECT_TRUE(is_right(engine, scene)) << "options " << options << ", " << reach << " boxes";
    }
  }
}

TEST_P(HardInputs, ExcludedAtomsAtOnePlaceOrPastTheCutoff) {
  Scene scene = make_fluid({.atoms = 60, .types = 2, .longest_chain = 1, .uncharged_share = 0});
  for (int atom = 0; atom < 20; ++atom) {
    scene.add_atom(scene.positions[atom], -0.3, atom % 2);
    scene.system.exclusions.push_back({60 + atom, atom});
    for (int other = 20; other < 60; ++other) scene.system.exclusions.push_back({other, atom});
  }
  expect_right_in_every_mixture(scene);
}

TEST_P(HardInputs, ASoftCoreAtomMayLieOnAnother) {
  for (const CoulombMethod method : {CoulombMethod::reaction_field, CoulombMethod::pme}) {
    Scene scene = mixed(make_fluid({.settings = settings_with(method), .atoms = 40}),
                        method == CoulombMethod::pme ? with_lj_pme : with_groups, 1);
    for (int atom = 0; atom < 10; ++atom) {
      scene.system.perturbed_atoms.push_back({scene.atoms(), 2, 0});
      scene.add_atom(scene.positions[4 * static_cast<std::size_t>(atom)], 0.4, 0);
      if (scene.system.group_count > 0) scene.system.groups.push_back(0);
    }
    scene.settings.free_energy = {.lambdas = {0.5, 0.5},
                                  .other_states = {{1, 1}},
                                  .soft_core_alpha = 0.5,
                                  .soft_core_coulomb = true};
    Engine engine = make_engine(scene);
    EXPECT_TRUE(is_right(engine, scene)) << static_cast<int>(method);
  }
}

TEST_P(HardInputs, AnOverlapOfPerturbedAtomsGivesTheRightForceOrNamesThem) {
  for (const bool exact : {false, true}) {
    Scene scene = empty_scene(Box::rectangular(4, 4, 4), settings_with(CoulombMethod::cutoff));
    scene.settings.exact = exact;
    scene.settings.free_energy.lambdas = {0.5, 0.5};
    scene.add_atom({3, 3, 3}, 0, 1);
    scene.add_atom({1, 1, 1}, 0, 0);
    scene.add_atom({1, 1, 1}, 0, 0);
    scene.system.perturbed_atoms = {{2, 1, 0}};
    Engine engine = make_engine(scene);
    for (const double r : {0x1p-3, 0x1p-4, 0x1p-5, 0x1p-12, 0.0, 0x1p-2}) {
      scene.positions[2][1] = 1 + r;
      const auto step = [&] { EXPECT_TRUE(is_right(engine, scene)) << r; };
      try {
        std::ignore = everything(engine, scene);
        step();
      } catch (const Error&) {
        EXPECT_LT(r, 0.1);
        EXPECT_TRUE(
            refuses([&] { std::ignore = everything(engine, scene); }, {"atom 1", "atom 2"}));
      }
    }
  }
}

TEST_P(HardInputs, ManyLargeForcesOnOneAtomNeverWrap) {
  constexpr double each = 2.4e8;  // Just inside the range of one term.
  for (const int count : {200, 700, 1145}) {
    Scene scene = empty_scene(Box::rectangular(4, 4, 4), settings_with(CoulombMethod::cutoff));
    const LjPair wall{0, each / 12 * 0x1p-39};
    scene.system.lj_table = {{}, wall, wall, {}};
    scene.system.perturbed_atoms = {{0, 0, 0.1}};
    scene.add_atom({1, 1, 1}, 0, 0);
    for (int n = 0; n < count; ++n) scene.add_atom({1, 1.125, 1}, 0, 1);
    Engine engine = make_engine(scene);
    EXPECT_NEAR(compute_forces(engine, scene)[0][1] / (count * each), -1, against_reference);
    scene.settings.exact = true;
    Engine exact = make_engine(scene);
    EXPECT_TRUE(refuses([&] { (void)compute_forces(exact, scene); }, {"atom 0", "overlap"}));
  }
}

TEST_P(HardInputs, OneAtomNoChargesOrNoLj) {
  Scene scene = empty_scene(Box::rectangular(2, 2, 2), {});
  scene.add_atom({1, -2, 3}, 1, 0);
  for (const unsigned options : mixtures) {
    const Scene one = mixed(scene, options, options);
    Engine engine = make_engine(one);
    Results found = everything(engine, one);
    Results expected = from_reference(one);
    // The mesh pushes a lone charge a little, and there is no force to hold that against.
    EXPECT_LT(norm(found.forces[0] - expected.forces[0]), against_reference * coulomb_constant);
    found.forces = expected.forces;
    found.fields = expected.fields;
    EXPECT_TRUE(close(found, expected, against_reference)) << "one atom, options " << options;
  }
  scene = make_fluid({.box = scene.box, .atoms = 100, .uncharged_share = 1});
  expect_right_in_every_mixture(scene);
  scene = make_fluid({.box = scene.box, .atoms = 50});
  std::ranges::fill(scene.system.lj_table, LjPair{});
  expect_right_in_every_mixture(scene);
}

TEST_P(HardInputs, WithoutABoxNoPairIsMissedInAGasThatDriftsAndSpreads) {
  Scene scene = make_fluid({.settings = settings_with(CoulombMethod::cutoff),
                            .atoms = 60,
                            .longest_chain = 1,
                            .uncharged_share = 0});
  scene.settings.list = {.inner_buffer = 0.1, .outer_buffer = 0.4};
  scene.box = Box::rectangular(20, 20, 20);
  Flight flight(scene, 0.02);
  Engine engine = make_engine(mixed(scene, without_box | with_perturbation, 1));
  for (int step = 0; step < 80; ++step) {
    for (Vec3& x : scene.positions) x = x + Vec3{-0.02, 0, 0.01};
    flight.advance(scene);
    ASSERT_TRUE(is_right(engine, mixed(scene, without_box | with_perturbation, 1))) << step;
  }
  EXPECT_LT(engine.statistics().searches, 40);
}

TEST_P(HardInputs, ADropletOrARodCostsNoMoreForEachAtomAsItGrows) {
  struct Cost {
    double pairs, storage, emptiness;
  };
  constexpr double spacing = 0.3;
  const auto cost = [](const std::array<int, 3>& size, const Box& box) {
    Scene scene = empty_scene(box, settings_with(CoulombMethod::reaction_field, 0.7));
    Random random(1);
    for (int n = 0; n < size[0] * size[1] * size[2]; ++n) {
      const std::array site{n % size[0], n / size[0] % size[1], n / size[0] / size[1]};
      scene.add_atom(
          spacing * Vec3{1.0 * site[0], 1.0 * site[1], 1.0 * site[2]} + random.vector(0, 0.05),
          n % 2 - 0.5, 1);
    }
    Engine engine = make_engine(scene);
    for (int step = 0; step < 2; ++step) std::ignore = compute_forces(engine, scene);
    Executor& executor = dynamic_cast<Pipeline&>(EngineAccess::backend(engine)).executor();
    const Workspace& w = executor.workspace();
    // The search is linear as long as its cells are small enough to see the true density.
    return Cost{static_cast<double>(engine.statistics().listed_pairs) / scene.atoms(),
                static_cast<double>(executor.read(w.storage).capacity) / scene.atoms(),
                1 / (executor.read(w.state).density * std::pow(spacing, 3))};
  };
  const auto expect_linear = [](const Cost& small, const Cost& large, const char* shape) {
    EXPECT_LT(large.pairs, 1.3 * small.pairs) << shape;  // Fewer of its atoms are at a surface.
    EXPECT_LT(large.storage, 2 * small.storage) << shape;
    EXPECT_LT(large.emptiness, 2) << shape;
  };
  expect_linear(cost({20, 20, 20}, {}), cost({40, 40, 40}, {}), "no box");
  expect_linear(cost({20, 20, 20}, Box::rectangular(18, 18, 18)),
                cost({40, 40, 40}, Box::rectangular(36, 36, 36)), "in vacuum");
  expect_linear(cost({200, 6, 6}, Box::rectangular(60, 1.8, 1.8)),
                cost({1600, 6, 6}, Box::rectangular(480, 1.8, 1.8)), "a long box");
}

#if defined(__x86_64__)
TEST_P(HardInputs, AHostThatTrapsExceptionsAndFlushesToZero) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");  // A new process: threads inherit the mode.
  const auto in_host_mode = [] {
    constexpr unsigned traps = _MM_MASK_INVALID | _MM_MASK_DIV_ZERO | _MM_MASK_OVERFLOW;
    constexpr unsigned flush_to_zero = 0x8040;  // results and operands
    const unsigned usual = _mm_getcsr() & ~_MM_EXCEPT_MASK;
    const unsigned mode = (usual & ~traps) | flush_to_zero;
    for (const unsigned options : mixtures) {
      Scene scene = mixed(make_fluid({.atoms = 101}), options, 1);
      const Results expected = from_reference(scene);
      Scene bad = scene;
      bad.positions[8][0] = INFINITY;

      _mm_setcsr(mode);
      Engine engine = make_engine(scene);
      const auto refused = refuses([&] { std::ignore = everything(engine, bad); }, {"atom"});
      if (scene.system.charge_limit > 0) engine.set_charges(scene.system.charges);
      engine.set_lambdas(scene.settings.free_energy.lambdas);
      engine.construct_sites(scene.positions, scene.box);
      const Results found = everything(engine, scene);
      const bool mode_kept = (_mm_getcsr() & ~_MM_EXCEPT_MASK) == mode;
      _mm_setcsr(usual);

      const auto same = close(found, expected, against_reference);
      std::cerr << same.message() << refused.message() << (mode_kept ? "" : "the mode was changed");
      if (!same || !refused || !mode_kept) std::_Exit(1);
    }
    std::_Exit(0);
  };
  EXPECT_EXIT(in_host_mode(), testing::ExitedWithCode(0), "");
}
#endif

}  // namespace
}  // namespace nbtwin::test
