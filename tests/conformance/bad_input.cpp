// Overlaps, values that are not numbers, and hosts with their own floating-point mode.
#if defined(__x86_64__)
#include <xmmintrin.h>
#endif

#include <cstdlib>
#include <iostream>
#include <limits>
#include <utility>

#include "conformance/suite.hpp"

namespace nbtwin::test {
namespace {

Scene simple_fluid(CoulombMethod method) {
  return make_fluid({.box = triclinic_box,
                     .settings = settings_with(method),
                     .atoms = 60,
                     .types = 1,
                     .longest_chain = 1,
                     .uncharged_share = 0});
}

class BadInput : public TargetTest {
 protected:
  /// A step on `bad` fails, first or later and with any outputs, and the engine goes on to `good`.
  static void expect_refusal(const Scene& good, const Scene& bad,
                             std::initializer_list<std::string> words) {
    const Result expected = run(good);
    Engine engine = make_engine(good);
    EXPECT_TRUE(refuses([&] { (void)compute(engine, bad); }, words));
    EXPECT_TRUE(gives(engine, good, expected));
    EXPECT_TRUE(refuses([&] { (void)compute_forces(engine, bad); }, words));
    EXPECT_TRUE(refuses([&] { (void)compute(engine, bad); }, words)) << "the second time";
    EXPECT_TRUE(gives(engine, good, expected));
  }
};

INSTANTIATE_TEST_SUITE_P(Conformance, BadInput, testing::ValuesIn(all_targets()), target_name);

TEST_P(BadInput, APositionThatIsNotFiniteNamesItsAtom) {
  for (const CoulombMethod method : cutoff_and_pme) {
    const Scene good = simple_fluid(method);
    int axis = 0;
    for (const double value : {nan, infinity, -infinity, 1e300}) {
      SCOPED_TRACE(value);
      Scene bad = good;
      bad.positions[41][axis++ % 3] = value;
      expect_refusal(good, bad, {"atom 41"});
    }
  }
}

TEST_P(BadInput, AnUnusableBox) {
  const Scene good = simple_fluid(CoulombMethod::pme);
  Scene bad = good;
  bad.box.vectors[2][1] = nan;
  expect_refusal(good, bad, {"box", "nan"});
  bad.box = {};
  expect_refusal(good, bad, {"no box"});
  bad.box = Box::rectangular(1e-3, 1e-3, 1e-3);
  expect_refusal(good, bad, {"too small", "nm"});
}

TEST_P(BadInput, AParameterThatIsNotFiniteNamesItsAtom) {
  Scene scene = simple_fluid(CoulombMethod::pme);
  scene.system.charges[17] = nan;
  EXPECT_TRUE(refuses([&] { (void)make_engine(scene); }, {"atom 17"}));
}

TEST_P(BadInput, InteractingAtomsAtOnePlaceAreNamed) {
  for (const CoulombMethod method : all_methods) {
    SCOPED_TRACE(static_cast<int>(method));
    Scene good = simple_fluid(method);
    Scene bad = good;
    bad.positions[52] = bad.positions[13];
    expect_refusal(good, bad, {"atom 13", "atom 52"});

    SCOPED_TRACE("as a 1-4 pair");
    good.system.exclusions = {{13, 52}};
    good.system.pairs = {{13, 52, 0.1, {1e-3, 1e-6}}};
    expect_refusal(good, bad, {"atom 13", "atom 52"});
  }
}

TEST_P(BadInput, AnOverlapGivesTheRightForceOrNamesTheAtoms) {
  Scene scene = empty_scene(Box::rectangular(4, 4, 4), settings_with(CoulombMethod::cutoff));
  scene.settings.lj.modifier = LjModifier::none;
  scene.add_atom({3, 3, 3}, 0, 1);
  scene.add_atom({1, 1, 1}, 0, 0);
  scene.add_atom({1, 1, 1}, 0, 0);
  const double c6 = scene.system.lj_table[0].c6;
  const double c12 = scene.system.lj_table[0].c12;
  Engine engine = make_engine(scene);
  for (int halvings = 3; halvings <= 22; ++halvings) {
    const double r = std::ldexp(1, -halvings);  // Exact in float, so that r^-13 magnifies nothing.
    SCOPED_TRACE(r);
    scene.positions[2][1] = 1 + r;
    const double force = 12 * c12 / std::pow(r, 13) - 6 * c6 / std::pow(r, 7);
    const auto step = [&] {
      const Result result = compute(engine, scene);
      EXPECT_NEAR(result.forces[2][1] / force, 1, tolerance(scene));
      EXPECT_NEAR(result.forces[1][1] / force, -1, tolerance(scene));
      EXPECT_NEAR(result.virial[1][1] / (force * r), -0.5, tolerance(scene));
      EXPECT_NEAR(result.energies.lj_short / (c12 / std::pow(r, 12) - c6 / std::pow(r, 6)), 1,
                  tolerance(scene));
    };
    try {
      step();
    } catch (const Error&) {
      EXPECT_LT(r, 0.1) << "a minimiser starts from overlaps like this one";
      EXPECT_TRUE(refuses(step, {"atom 1", "atom 2"}));
    }
  }
}

/// A point of this grid can count 270 of these charges. The count of 1,000 wraps all the way into
/// that range again, and leaves its neighbours inside it.
TEST_P(FastBackend, APileOfChargesIsCountedOrRefused) {
  struct Piles {
    int order;
    int points;
    std::vector<Vec3> centres;  ///< Of alternating sign.
  };
  // The CPU counts the eighths of a pile at the box's corner apart. 34 points go to a library's
  // FFT.
  for (const Piles& piles : {Piles{4, 24, {{1, 1, 1}}}, Piles{4, 24, {{1, 1, 1}, {2.5, 2.5, 2.5}}},
                             Piles{4, 24, {{0, 0, 0}}}, Piles{4, 34, {{1.5, 1.5, 1.5}}},
                             Piles{5, 24, {{1.0625, 1.0625, 1.0625}}}, Piles{6, 24, {{1, 1, 1}}}}) {
    SCOPED_TRACE(testing::Message() << "order " << piles.order << ", " << piles.points
                                    << " points, last pile at " << piles.centres.back()[0]);
    const auto scene_of = [&](int edge, double spacing) {
      Scene scene = empty_scene(Box::rectangular(3, 3, 3), settings_with(CoulombMethod::pme));
      scene.settings.coulomb.pme.grid = {piles.points, piles.points, piles.points};
      scene.settings.coulomb.pme.order = piles.order;
      double charge = 0.135;
      for (const Vec3& centre : piles.centres) {
        add_pile(scene, centre, edge, spacing, std::exchange(charge, -charge));
      }
      return scene;
    };
    const auto is_counted = [](Engine& engine, const Scene& scene) {
      EXPECT_NEAR(compute(engine, scene).energies.coulomb_reciprocal /
                      mesh_oracle(scene).energies.coulomb_reciprocal,
                  1, tolerance(scene));
    };
    const Scene small = scene_of(6, 0.002);
    Engine engine = make_engine(small);
    is_counted(engine, small);

    const Scene large = scene_of(10, 0.002);
    const std::string words = "more charge than it can count";
    engine = make_engine(large);
    EXPECT_TRUE(refuses([&] { (void)compute(engine, large); }, {words}));
    EXPECT_TRUE(refuses([&] { (void)compute_forces(engine, large); }, {words}));
    is_counted(engine, scene_of(10, 0.1));
  }
}

TEST_P(EveryBackend, ExcludedAtomsAtOnePlaceActAsOneAtom) {
  for (const CoulombMethod method : all_methods) {
    Scene whole = simple_fluid(method);
    whole.system.type_count = 2;
    whole.system.lj_table.resize(4);
    Result expected = run(whole);

    // Atom 5 gives a quarter of its charge to a new atom without LJ.
    Scene split = whole;
    split.add_atom(whole.positions[5], whole.system.charges[5] / 4, 1);
    split.system.charges[5] *= 0.75;
    split.system.exclusions = {{5, 60}};
    split.system.pairs = {{5, 60, 0, {}}};
    Result actual = run(split);
    actual.forces[5] = actual.forces[5] + actual.forces[60];
    actual.forces.pop_back();
    EXPECT_TRUE(agree(actual, expected, whole, tolerance(whole))) << static_cast<int>(method);
  }
}

TEST_P(EveryBackend, AtomsThatDoNotInteractMayShareAPlace) {
  for (const CoulombMethod method : all_methods) {
    SCOPED_TRACE(static_cast<int>(method));
    Scene scene = simple_fluid(method);
    scene.system.type_count = 2;
    scene.system.lj_table.resize(4);
    Result expected = run(scene);
    for (int n = 0; n < 40; ++n) {
      scene.add_atom(scene.positions[n < 35 ? 9 : n], 0, 1);
      expected.forces.emplace_back();
    }
    EXPECT_TRUE(gives(scene, expected)) << "atoms with neither charge nor LJ";

    scene = empty_scene(triclinic_box, scene.settings);
    scene.add_atom({1, 1, 1}, 1, 1);
    expected = run(scene);
    scene.add_atom({1, 1, 1}, 0, 0);
    expected.forces.emplace_back();
    EXPECT_TRUE(gives(scene, expected)) << "one with only charge, one with only LJ";
  }
}

#if defined(__x86_64__)
TEST_P(EveryBackend, AHostThatTrapsExceptionsAndFlushesToZero) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");  // A new process: threads inherit the mode.
  const auto in_host_mode = [] {
    Scene scene = make_fluid({.box = triclinic_box, .atoms = 203});
    scene.add_atom(scene.positions[0], 0, 2);
    for (int i = 0; i < 203; ++i) scene.system.exclusions.push_back({i, 203});
    Scene bad = scene;
    bad.positions[7][0] = nan;

    constexpr unsigned traps = _MM_MASK_INVALID | _MM_MASK_DIV_ZERO | _MM_MASK_OVERFLOW;
    constexpr unsigned flush_to_zero = 0x8040;  // results and operands
    constexpr unsigned status = _MM_EXCEPT_MASK;
    const unsigned usual = _mm_getcsr() & ~status;
    const unsigned mode = (usual & ~traps) | flush_to_zero;
    _mm_setcsr(mode);
    Engine engine = make_engine(scene);
    const Result result = compute(engine, scene);
    const auto refused = refuses([&] { (void)compute(engine, bad); }, {"atom 7"});
    const bool mode_kept = (_mm_getcsr() & ~status) == mode;
    _mm_setcsr(usual);

    const auto same = agree(result, run(scene), scene, tolerance(scene));
    std::cerr << same.message() << refused.message() << (mode_kept ? "" : "the mode was changed");
    std::_Exit(same && refused && mode_kept ? 0 : 1);
  };
  EXPECT_EXIT(in_host_mode(), testing::ExitedWithCode(0), "");
}
#endif

}  // namespace
}  // namespace nbtwin::test
