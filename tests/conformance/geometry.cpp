// Boxes and arrangements of atoms that break cell grids and periodic images.
#include <algorithm>

#include "base/environment.hpp"
#include "conformance/suite.hpp"

namespace nbtwin::test {
namespace {

/// Close packing: the smallest box that a cut-off of 1 nm allows.
constexpr Box tight_box{{{{2.001, 0, 0}, {-1.0005, 1.733, 0}, {1.0005, 0.5777, 1.634}}}};
/// Far from reduced, with 1.13 nm between two of its faces.
constexpr Box leaning_box{{{{2.6, 0, 0}, {4.0, 2.4, 0}, {0.9, 2.4, 2.9}}}};

/// The scene's atoms at the same places in a larger box.
Scene in_vacuum(Scene scene, const Box& box, const Vec3& offset) {
  scene.box = box;
  for (Vec3& x : scene.positions) x = x + offset;
  move_off_cutoffs(scene);
  return scene;
}

TEST_P(FastBackend, AFewAtomsInALargeOrSkewedBox) {
  constexpr Box large{{{{6, 0, 0}, {-3, 5, 0}, {3, 2.5, 4}}}};
  for (const Box& box : {tight_box, leaning_box, large}) {
    for (const int atoms : {3, 8, 20, 50}) {
      for (const CoulombMethod method : cutoff_and_pme) {
        const double cutoff = box == large ? 2.3 : 1;
        Fluid fluid{.box = box,
                    .settings = settings_with(method, cutoff),
                    .atoms = atoms,
                    .seed = 1U + atoms};
        fluid.settings.coulomb.pme.grid = {21, 35, 27};
        const Scene scene = make_fluid(fluid);
        EXPECT_TRUE(gives(scene, oracle(scene))) << atoms << " atoms, a = " << box.vectors[0][0];
      }
    }
  }
}

TEST_P(FastBackend, ForcesDoNotDependOnTheBufferInATightBox) {
  for (const Box& box : {Box::rectangular(2, 2, 2), tight_box, leaning_box}) {
    Scene scene =
        make_fluid({.box = box, .settings = settings_with(CoulombMethod::cutoff), .atoms = 180});
    const Result expected = oracle(scene);
    for (const auto& [inner, outer] :
         {std::pair{0.0, 0.0}, {0.001, 0.001}, {0.05, 0.3}, {0.6, 1.5}}) {
      scene.settings.list = {.inner_buffer = inner, .outer_buffer = outer};
      EXPECT_TRUE(gives(scene, expected)) << "a = " << box.vectors[0][0] << ", buffer " << outer;
    }
  }
}

TEST_P(EveryBackend, EveryBasisOfALatticeGivesTheSameResult) {
  const Box box{{{{3, 0, 0}, {0.5, 2.9, 0}, {-0.4, 0.6, 3.1}}}};
  const auto& [a, b, c] = box.vectors;
  // A mesh follows the basis; the reference's Ewald sum does not.
  const CoulombMethod method = on_reference() ? CoulombMethod::pme : CoulombMethod::cutoff;
  Scene scene = make_fluid({.box = box, .settings = settings_with(method, 0.8)});
  const Result expected = run(scene);
  for (const Box& same : {Box{{a, b + a, c}}, Box{{a, b - 2 * a, c}}, Box{{a, b, c + a - 2 * b}},
                          Box{{a, b - a, c + b + a}}}) {
    scene.box = same;
    EXPECT_TRUE(gives(scene, expected)) << testing::PrintToString(same.vectors);
  }
}

TEST_P(FastBackend, AtomsOnALatticeOnFacesInAPlaneOrOnALine) {
  for (const Box& box :
       {Box::rectangular(2.5, 2.5, 2.5), Box{{{{2.5, 0, 0}, {1.25, 2.5, 0}, {0, -1.25, 2.5}}}}}) {
    for (const auto& sites : {std::array{8, 8, 8}, {8, 8, 1}, {1, 8, 8}, {8, 1, 1}, {1, 1, 8}}) {
      // Just below 0, an atom wraps to what rounds to the far face.
      for (const double offset : {0.0, -1e-9, 1.0}) {
        Random random(7);
        Scene scene = empty_scene(
            box, settings_with(offset == 0 ? CoulombMethod::cutoff : CoulombMethod::pme, 0.97));
        for (int n = 0; n < sites[0] * sites[1] * sites[2]; ++n) {
          const std::array site{n % sites[0], n / sites[0] % sites[1], n / sites[0] / sites[1]};
          const Vec3 s{site[0] / 8.0 + offset, site[1] / 8.0 + offset, site[2] / 8.0 + offset};
          const double charge = random.uniform(-1, 1);
          scene.add_atom(point_in(box, s), charge, random.integer(0, 1));
        }
        EXPECT_TRUE(gives(scene, oracle(scene)))
            << testing::PrintToString(sites) << " sites, offset " << offset;
      }
    }
  }
}

TEST_P(EveryBackend, LatticeTranslationsChangeNothing) {
  for (const CoulombMethod method : all_methods) {
    const Scene home =
        make_fluid({.box = triclinic_box, .settings = settings_with(method), .atoms = 200});
    Engine engine = make_engine(home);
    const Result expected = compute(engine, home);
    Random random(3);
    for (const int reach : {1, 4, 1000}) {
      Scene scene = home;
      const auto cells = [&] { return static_cast<double>(random.integer(-reach, reach)); };
      for (Vec3& x : scene.positions) x = x + point_in(scene.box, {cells(), cells(), cells()});
      SCOPED_TRACE(testing::Message()
                   << "method " << static_cast<int>(method) << ", " << reach << " boxes");
      EXPECT_TRUE(gives(engine, scene, expected)) << "with the list of the step before";
      EXPECT_TRUE(gives(scene, expected));
    }
  }
}

TEST_P(EveryBackend, AChangingBoxGivesWhatAFreshEngineGives) {
  for (const CoulombMethod method : cutoff_and_pme) {
    Fluid fluid{.box = Box::rectangular(2.6, 2.6, 2.6),
                .settings = settings_with(method),
                .atoms = 200,
                .net_charge = 1};
    fluid.settings.lj.dispersion_correction = DispersionCorrection::energy_and_pressure;
    Scene scene = make_fluid(fluid);
    Engine engine = make_engine(scene);
    EXPECT_TRUE(gives(engine, scene, run(scene)));
    for (const Box& box : {Box::rectangular(2.599, 2.6, 2.601), Box::rectangular(2.3, 2.4, 2.2),
                           Box{{{{2.3, 0, 0}, {0.002, 2.4, 0}, {0, 0, 2.2}}}}, triclinic_box,
                           Box::rectangular(5, 2.5, 7), Box::rectangular(2.6, 2.6, 2.6)}) {
      scene = in_box(scene, box);
      move_off_cutoffs(scene);
      EXPECT_TRUE(gives(engine, scene, run(scene))) << testing::PrintToString(box.vectors);
    }
  }
}

TEST_P(FastBackend, ABoxThatClosesOnAtomsAtRest) {
  Scene scene = make_fluid({.settings = settings_with(CoulombMethod::cutoff), .atoms = 200});
  scene = in_vacuum(scene, Box::rectangular(5, 5, 5), {0.4, 0.4, 0.4});
  Engine engine = make_engine(scene);
  for (int step = 0; step < 16; ++step) {
    const double edge = 4.6 - 0.08 * step;
    scene.box = {{{{edge, 0, 0}, {0.03 * step, edge, 0}, {0, 0, edge}}}};
    move_off_cutoffs(scene);
    EXPECT_TRUE(gives(engine, scene, oracle(scene))) << "step " << step;
  }
}

TEST_P(FastBackend, ADropletInVacuum) {
  const Scene droplet = make_fluid({.settings = settings_with(CoulombMethod::cutoff)});
  for (const Vec3& offset : {Vec3{-1.2, -1.2, -1.2}, Vec3{50, 20, 70}}) {
    const Scene scene = in_vacuum(droplet, Box::rectangular(100, 100, 100), offset);
    EXPECT_TRUE(gives(scene, oracle(scene))) << "at x = " << offset[0];
  }
}

TEST_P(FastBackend, AHugeEmptyBoxCostsNothing) {
  Scene scene = empty_scene(Box::rectangular(1e5, 1e5, 1e5), settings_with(CoulombMethod::cutoff));
  scene.add_atom({1, 1, 1}, 1, 1);
  scene.add_atom({1.5, 1, 1}, -1, 1);
  scene.add_atom({7e4, 3e4, 9e4}, 1, 1);
  EXPECT_TRUE(agree(run(scene), oracle(scene), scene, 1e-4));
}

TEST_P(FastBackend, AVeryLongBox) {
  for (int axis = 0; axis < 3; ++axis) {
    for (const auto& [method, length] :
         {std::pair{CoulombMethod::cutoff, 300.0}, {CoulombMethod::pme, 20.0}}) {
      Box box = Box::rectangular(2.1, 2.1, 2.1);
      box.vectors[axis][axis] = length;
      const Scene scene = make_fluid({.box = box, .settings = settings_with(method), .atoms = 500});
      EXPECT_TRUE(gives(scene, oracle(scene))) << length << " nm along axis " << axis;
    }
  }
}

class Tiles : public TargetTest {
 protected:
  static void expect_the_tiles_result(Scene tile, const std::array<int, 3>& copies) {
    move_off_cutoffs(tile, 16 * float_roundoff * extent(tile.box) * std::ranges::max(copies));
    const Result one = oracle(tile);
    const int count = copies[0] * copies[1] * copies[2];
    Result expected;
    for (int copy = 0; copy < count; ++copy) {
      expected.forces.insert(expected.forces.end(), one.forces.begin(), one.forces.end());
    }
    for (const auto term : {&Energies::lj_short, &Energies::lj_14, &Energies::coulomb_short,
                            &Energies::coulomb_reciprocal, &Energies::coulomb_14}) {
      expected.energies.*term = count * one.energies.*term;
    }
    for (int row = 0; row < 3; ++row) expected.virial[row] = count * one.virial[row];
    const Scene scene = tiled(tile, copies);
    EXPECT_TRUE(agree(run(scene), expected, scene, tolerance(scene)));
  }
};

INSTANTIATE_TEST_SUITE_P(Conformance, Tiles, testing::ValuesIn(fast_targets()), target_name);

TEST_P(Tiles, MoreAtomsThanTheRootOfTheLargestInt) {
  Fluid fluid{.box = triclinic_box, .atoms = 400};
  fluid.settings.coulomb.pme.grid = {20, 20, 24};
  expect_the_tiles_result(make_fluid(fluid), {5, 6, 4});
}

TEST_P(Tiles, MoreThanOneAndAHalfMillionAtoms) {
  const Fluid fluid{.settings = settings_with(CoulombMethod::cutoff, 0.4), .atoms = 400};
  expect_the_tiles_result(make_fluid(fluid), {16, 16, 15});
}

TEST_P(Tiles, MoreAtomsThanAFloatCounts) {
  if (!environment("NBTWIN_LARGE_TESTS")) GTEST_SKIP() << "it takes 7 GB: set NBTWIN_LARGE_TESTS";
  Fluid fluid{.settings = settings_with(CoulombMethod::pme, 0.4), .atoms = 400};
  fluid.settings.coulomb.pme.grid = {6, 6, 6};
  fluid.settings.list = {.inner_buffer = 0.01, .outer_buffer = 0.01};
  expect_the_tiles_result(make_fluid(fluid), {35, 35, 35});
}

}  // namespace
}  // namespace nbtwin::test
