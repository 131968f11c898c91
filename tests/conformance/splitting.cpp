// The prolate splitting, and a Coulomb cut-off below LJ's.
#include "conformance/accuracy.hpp"
#include "physics/prolate.hpp"
#include "reference/prolate.hpp"

namespace nbtwin::test {
namespace {

TEST(ProlateFunction, ItsPowerSeriesAgreesWithTheReferencesLegendreSeries) {
  for (const double tolerance : {0.1, 2e-4, 1e-7, 1e-12}) {
    const Prolate psi(Prolate::bandwidth_for(tolerance));
    const reference::ProlateFunction other(tolerance);
    EXPECT_NEAR(psi.bandwidth(), other.bandwidth(), 1e-12);
    for (const double u : {0.05, 0.3, 0.7, 1.0}) {
      EXPECT_NEAR(psi(u * u), other.value(u), 1e-10) << tolerance << " at " << u;
      EXPECT_NEAR(psi.screening(u * u).potential, other.share(u) / u, 1e-10)
          << tolerance << " at " << u;
    }
    EXPECT_NEAR(other.value(1) / tolerance, 1, 0.1);
    EXPECT_NEAR(psi(psi.first_zero()), 0, 1e-10);
  }
}

TEST(ProlateFunction, IsItsOwnFourierTransform) {
  const Prolate psi(10.6);
  const auto transform = [&](double k) {
    double sum = 0;
    for (int n = 0; n < 2000; ++n)
      sum += std::cos(k * (n + 0.5) / 2000) * psi(std::pow((n + 0.5) / 2000, 2));
    return sum;
  };
  for (const double u : {0.2, 0.6, 1.0})
    EXPECT_NEAR(transform(10.6 * u) / transform(0), psi(u * u), 1e-8);
}

class Splittings : public TargetTest {};

INSTANTIATE_TEST_SUITE_P(Conformance, Splittings, testing::ValuesIn(all_targets()), target_name);

Result converged(Scene scene) {
  scene.settings = {.coulomb = {.cutoff = 1.1, .pme = {.tolerance = 1e-10}},
                    .lj = scene.settings.lj,
                    .backend = BackendKind::reference};
  Engine engine(scene.system, scene.settings);
  return compute(engine, scene);
}

TEST_P(Splittings, TheProlateSumIsEwaldsToItsTolerance) {
  Settings settings;
  settings.coulomb.cutoff = 0.8;
  Scene scene =
      make_fluid({.box = triclinic_box, .settings = settings, .atoms = 200, .net_charge = 2});
  const Result expected = converged(scene);
  for (const double tolerance : {1e-3, 2e-4, 1e-5}) {
    SCOPED_TRACE(tolerance);
    scene.settings.coulomb.pme = {
        .tolerance = tolerance, .order = 6, .spacing = 0.05, .splitting = Splitting::prolate};
    const Result found = run(scene);
    const double error = relative_error(found.forces, expected.forces);
    EXPECT_LT(error, tolerance);
    EXPECT_GT(error, tolerance / 100);
    // In kJ/mol, beside an energy of some thousands.
    EXPECT_NEAR(found.energies.total(), expected.energies.total(), 2e3 * tolerance + 0.02);
    for (int k = 0; k < 9; ++k)
      EXPECT_NEAR(found.virial[k / 3][k % 3], expected.virial[k / 3][k % 3], 2e4 * tolerance) << k;
  }
}

TEST_P(Splittings, TheProlateVirialIsTheDerivativeOfTheEnergy) {
  Scene scene = make_fluid({.atoms = 60, .types = 1, .longest_chain = 1, .net_charge = 1});
  scene.system.lj_table = {{}};
  scene.settings.coulomb.pme = {
      .tolerance = 1e-5, .order = 6, .grid = {20, 20, 20}, .splitting = Splitting::prolate};
  const Virial virial = run(scene).virial;
  const double trace = virial[0][0] + virial[1][1] + virial[2][2];
  constexpr double step = 4e-3;
  const double rise =
      run(grown(scene, 1 + step)).energies.total() - run(grown(scene, 1 - step)).energies.total();
  EXPECT_NEAR(trace, rise / (4 * step), 0.15);
  EXPECT_GT(std::abs(trace), 30);
}

TEST_P(Splittings, TheProlateFunctionIsMoreAccurateOnACoarserGrid) {
  if (on_reference()) GTEST_SKIP() << "it has no grid";
  Scene scene = make_fluid({.box = Box::rectangular(3, 3, 3), .atoms = 600});
  const std::vector<Vec3> expected = converged(scene).forces;
  const auto least_error = [&](Splitting splitting, int points) {
    double least = infinity;
    for (const double tolerance : {1e-3, 4e-4, 2e-4, 5e-5, 1e-5}) {
      scene.settings.coulomb.pme = {.tolerance = tolerance,
                                    .order = 6,
                                    .grid = {points, points, points},
                                    .splitting = splitting};
      least = std::min(least, relative_error(run(scene).forces, expected));
    }
    return least;
  };
  EXPECT_LT(least_error(Splitting::prolate, 14), least_error(Splitting::gaussian, 15) / 1.5);
}

TEST_P(Splittings, ACoulombCutoffMayBeTheShorter) {
  for (const CoulombMethod method : all_methods) {
    for (const int types : {4, 60}) {
      Settings settings = settings_with(method);
      settings.coulomb.cutoff = 0.7;
      const Scene scene = make_fluid({.box = triclinic_box, .settings = settings, .types = types});
      if (!on_reference()) {
        EXPECT_TRUE(gives(scene, oracle(scene)))
            << static_cast<int>(method) << ", " << types << " types";
      }
      // Each of the two terms is what it is beside a cut-off of its own length.
      Scene both_long = scene;
      both_long.settings.coulomb.cutoff = 1;
      Scene both_short = scene;
      both_short.settings.lj.cutoff = 0.7;
      const Energies energies = run(scene).energies;
      EXPECT_NEAR(energies.lj_short, run(both_long).energies.lj_short, 2e-3);
      EXPECT_NEAR(energies.coulomb_short, run(both_short).energies.coulomb_short, 2e-2);
    }
  }
}

TEST_P(Splittings, AShortCoulombCutoffShortensTheLists) {
  if (on_reference()) GTEST_SKIP() << "it has no lists";
  Scene scene =
      tiled(make_fluid({.settings = settings_with(CoulombMethod::reaction_field), .atoms = 500}),
            {2, 2, 1});
  for (int atom = 0; atom < scene.atoms(); ++atom) scene.system.types[atom] = atom % 4 == 0 ? 0 : 2;
  const auto listed = [&](double cutoff) {
    scene.settings.coulomb.cutoff = cutoff;
    Engine engine = make_engine(scene);
    (void)compute_forces(engine, scene);
    return static_cast<double>(engine.statistics().listed_pairs);
  };
  EXPECT_LT(listed(0.6), 0.65 * listed(1));
}

}  // namespace
}  // namespace nbtwin::test
