// What the engine chose, it chooses again; what the caller fixed stays.
#include "conformance/accuracy.hpp"
#include "nbtwin/gromacs.hpp"

namespace nbtwin::test {
namespace {

using Grid = std::array<int, 3>;

class Choices : public TargetTest {
 protected:
  static Scene ions() {
    return make_fluid({.box = triclinic_box, .atoms = 150, .longest_chain = 1});
  }
  static Grid grid_after(Engine& engine, const Scene& scene) {
    (void)compute_forces(engine, scene);
    return engine.settings().coulomb.pme.grid;
  }
};

INSTANTIATE_TEST_SUITE_P(Conformance, Choices, testing::ValuesIn(fast_targets()), target_name);

TEST_P(Choices, ABoxThatGrowsOrShrinksGetsTheBitsOfAFreshEngine) {
  Scene scene = ions();
  scene.settings.exact = true;
  scene.settings.list = {.inner_buffer = 0.05, .outer_buffer = 0.1};
  for (const LjMethod method : {LjMethod::cutoff, LjMethod::pme}) {
    scene.settings.lj.method = method;
    Engine engine = make_engine(scene);
    int steps = 0;
    for (const double factor : {1.0, 2.0, 1.3, 1.0}) {
      Scene now = grown(scene, factor);
      std::swap(now.positions[0], now.positions[++steps]);  // So that both engines search.
      EXPECT_TRUE(identical(compute(engine, now), run(now))) << factor;
    }
    EXPECT_EQ(engine.statistics().steps, steps);
  }
}

TEST_P(Choices, TheGridIsSteadyUnderABarostat) {
  // 2.4 nm is exactly 20 cells, so any growth would ask for the next size.
  const Scene scene = make_fluid({.box = Box::rectangular(2.4, 2.4, 2.4), .atoms = 50});
  Engine engine = make_engine(scene);
  for (const double factor : {1.0, 1.03, 0.97, 1.01}) {
    EXPECT_EQ(grid_after(engine, grown(scene, factor)), (Grid{20, 20, 20})) << factor;
  }
  for (const double factor : {1.08, 1.05, 1.11, 1.06}) {
    EXPECT_EQ(grid_after(engine, grown(scene, factor)), (Grid{24, 24, 24})) << factor;
  }
}

TEST_P(Choices, AGivenEdgeStaysAndAGivenSpacingIsKept) {
  Scene scene = make_fluid({.box = Box::rectangular(2.4, 2.4, 2.4), .atoms = 50});
  scene.settings.coulomb.pme = {.grid = {0, 17, 0}, .spacing = 0.2};
  Engine engine = make_engine(scene);
  EXPECT_EQ(grid_after(engine, scene), (Grid{12, 17, 12}));
  const double error = engine.info().force_error;
  Scene larger = grown(scene, 2);
  move_off_cutoffs(larger);
  EXPECT_EQ(grid_after(engine, larger), (Grid{24, 17, 24}));
  EXPECT_TRUE(gives(engine, larger, oracle(larger)));
  EXPECT_GT(engine.info().force_error, 3 * error);
}

TEST_P(Choices, ABoxPastTheLargestGridLeavesTheEngineUsable) {
  const Scene scene = ions();
  Engine engine = make_engine(scene);
  (void)compute_forces(engine, scene);
  EXPECT_TRUE(refuses([&] { (void)compute_forces(engine, grown(scene, 100)); }, {"PME grid"}));
  EXPECT_TRUE(gives(engine, scene, oracle(scene)));
}

TEST_P(Choices, TheDefaultGridFollowsTheCutOffAndTheTolerance) {
  Scene scene = ions();
  std::ranges::fill(scene.system.lj_table, LjPair{});
  const std::vector<Vec3> converged = converged_forces(scene);
  const auto error_with = [&](double cutoff, double tolerance) {
    scene.settings = settings_with(CoulombMethod::pme, cutoff);
    scene.settings.coulomb.pme.tolerance = tolerance;
    Engine engine = make_engine(scene);
    return force_error(engine, scene, converged);
  };
  const double usual = error_with(1, 1e-5);
  EXPECT_LT(error_with(0.55, 1e-5), 1.5 * usual);
  EXPECT_LT(error_with(1.1, 1e-5), 1.5 * usual);
  const double tighter = error_with(1, 1e-7);
  EXPECT_LT(tighter, usual);
  EXPECT_LT(error_with(1, 1e-9), tighter);
}

TEST_P(Choices, TheEstimatedErrorIsNearThatOfWater) {
  const std::filesystem::path water = NBTWIN_WATER;
  const gromacs::Input input =
      gromacs::load({water / "grompp.mdp", water / "conf.gro", water / "topol.top"});
  Scene scene{input.system, {}, input.frame.positions, input.frame.box};
  for (const double cutoff : {0.6, 1.0}) {
    scene.settings = settings_with(CoulombMethod::pme, cutoff);
    scene.settings.coulomb.pme = {.tolerance = 1e-7, .order = 6, .spacing = 0.05 * cutoff};
    const std::vector<Vec3> converged = run(scene).forces;
    for (const PmeSettings& pme :
         {PmeSettings{}, {.tolerance = 1e-3}, {.order = 6}, {.grid = {20, 20, 20}}}) {
      scene.settings.coulomb.pme = pme;
      Engine engine = make_engine(scene);
      EXPECT_EQ(engine.info().force_error, 0);
      const double error = force_error(engine, scene, converged);
      EXPECT_NEAR(std::log(engine.info().force_error / error), 0, std::log(3))
          << cutoff << " nm, grid " << engine.settings().coulomb.pme.grid[0];
    }
  }
}

TEST_P(Choices, TheDefaultGridFollowsTheCutOffOfLjPme) {
  Scene scene = ions();
  scene.settings.lj = {.cutoff = 0.5, .method = LjMethod::pme};
  Engine engine = make_engine(scene);
  EXPECT_GE(grid_after(engine, scene)[0], 2.5 / 0.06);
}

TEST_P(Choices, TheGridCountsChargesFinelyUnderAGenerousLimit) {
  for (const int points : {0, 17}) {  // 17 points go to a library's FFT.
    Scene scene = ions();
    std::ranges::fill(scene.system.lj_table, LjPair{});
    scene.settings.coulomb.pme.grid = {points, points, points};
    scene.system.charge_limit = 1e6;
    Engine engine = make_engine(scene);
    EXPECT_TRUE(gives(engine, scene, oracle(scene)));
    const std::vector<Vec3> usual = oracle(scene).forces;
    for (const double factor : {1e3, 1e-3, 1.0}) {
      std::vector<double> charges = scene.system.charges;
      for (double& charge : charges) charge *= factor;
      engine.set_charges(charges);
      std::vector<Vec3> forces = compute_forces(engine, scene);
      for (Vec3& force : forces) force = 1 / (factor * factor) * force;
      EXPECT_LT(relative_error(forces, usual), tolerance(scene)) << factor;
    }
  }
}

}  // namespace
}  // namespace nbtwin::test
