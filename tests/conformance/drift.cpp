// Under a drift tolerance the lists miss pairs, but only as many as the tolerance allows.
#include <algorithm>

#include "conformance/accuracy.hpp"
#include "engine/access.hpp"

namespace nbtwin::test {
namespace {

constexpr double drift_tolerance = 0.005;

class Drift : public TargetTest {
 protected:
  /// Argon on a lattice that fills the box.
  static Scene argon(int edge, double spacing, CoulombMethod method) {
    const double length = edge * spacing;
    Scene scene = empty_scene(Box::rectangular(length, length, length), settings_with(method));
    scene.system.lj_table[0] = combine_lj(CombinationRule::lorentz_berthelot, {{0.34, 1}})[0];
    for (int n = 0; n < edge * edge * edge; ++n) {
      const std::array site{n % edge, n / edge % edge, n / edge / edge};
      scene.add_atom(spacing * Vec3{site[0] + 0.5, site[1] + 0.5, site[2] + 0.5}, 0, 0);
    }
    return scene;
  }

  /// Gives the middle 4 x 4 x 4 atoms of a lattice of 12 the charges of a salt. Returns them.
  static std::vector<int> make_grain(Scene& scene) {
    std::vector<int> grain;
    for (int n = 0; n < 64; ++n) {
      const std::array site{4 + n % 4, 4 + n / 4 % 4, 4 + n / 16};
      grain.push_back(site[0] + 12 * site[1] + 144 * site[2]);
      scene.system.charges[grain.back()] = (site[0] + site[1] + site[2]) % 2 == 0 ? 2 : -2;
    }
    return grain;
  }

  static Engine loose_engine(Scene scene, double time_step) {
    scene.settings.list = {.drift_tolerance = drift_tolerance, .time_step = time_step};
    return make_engine(scene);
  }

  /// The tolerance is on a mean rate. One missed pair of fast ions is more than the share of a
  /// single short run, so this takes three.
  static double drift(const Scene& scene, const std::vector<double>& masses) {
    return (drift(scene, masses, 1) + drift(scene, masses, 2) + drift(scene, masses, 3)) / 3;
  }

  /// The work of the missed forces in a run of leap-frog, for each atom and ps.
  static double drift(Scene scene, const std::vector<double>& masses, int seed) {
    constexpr double dt = 0.002;
    constexpr int steps = 300;
    Engine loose = loose_engine(scene, dt);
    Engine strict = make_engine(scene);
    Random random(seed);
    std::vector<Vec3> v;
    v.reserve(masses.size());
    for (const double mass : masses) v.push_back(std::sqrt(15 / mass) * random.vector(-1, 1));
    double work = 0;
    for (int step = 0; step < steps; ++step) {
      const std::vector<Vec3> f = compute_forces(loose, scene);
      const std::vector<Vec3> all = compute_forces(strict, scene);
      for (std::size_t i = 0; i < f.size(); ++i) {
        work += dt * dot(f[i] - all[i], v[i] + dt / 2 / masses[i] * f[i]);
        v[i] = v[i] + dt / masses[i] * f[i];
        scene.positions[i] = scene.positions[i] + dt * v[i];
      }
    }
    return std::abs(work) / scene.atoms() / (steps * dt);
  }
};

INSTANTIATE_TEST_SUITE_P(Conformance, Drift, testing::ValuesIn(fast_targets()), target_name);

TEST_P(Drift, AnAtomThatJumpsOrDartsInAGasIsNotMissed) {
  for (const int steps_on_the_way : {1, 17}) {
    for (const double end : {0.25, 0.4}) {
      Scene scene = argon(8, 1.9, CoulombMethod::cutoff);
      Random random(39);
      std::vector<Vec3> v(scene.atoms());
      for (int atom = 2; atom < scene.atoms(); ++atom) v[atom] = random.vector(-0.004, 0.004);
      scene.positions[1] = scene.positions[0] + Vec3{1.1, 0, 0};
      Engine engine = loose_engine(scene, 0.01);
      for (int step = 0; step < 50; ++step) {
        (void)compute_forces(engine, scene);
        if (step >= 50 - steps_on_the_way) v[1] = {(end - 1.1) / steps_on_the_way, 0, 0};
        for (int atom = 0; atom < scene.atoms(); ++atom)
          scene.positions[atom] = scene.positions[atom] + v[atom];
      }
      const double wanted = run(scene).forces[0][0];
      EXPECT_NEAR(compute_forces(engine, scene)[0][0] / wanted, 1, 1e-3)
          << steps_on_the_way << " steps to " << end;
    }
  }
}

TEST_P(Drift, AJumpInARefusedStepCountsForTheNext) {
  Scene scene = argon(8, 1.9, CoulombMethod::cutoff);
  scene.positions[1] = scene.positions[0] + Vec3{1.1, 0, 0};
  Engine engine = loose_engine(scene, 0.01);
  Random random(2);
  std::vector<Vec3> v(scene.atoms());
  for (int atom = 2; atom < scene.atoms(); ++atom) v[atom] = random.vector(-0.004, 0.004);
  for (int step = 0; step < 20; ++step) {
    for (int atom = 0; atom < scene.atoms(); ++atom)
      scene.positions[atom] = scene.positions[atom] + v[atom];
    (void)compute_forces(engine, scene);
  }
  scene.positions[1][0] -= 0.2;
  Scene bad = scene;
  bad.positions[9][0] = NAN;
  EXPECT_TRUE(refuses([&] { (void)compute_forces(engine, bad); }, {"atom 9"}));
  EXPECT_NEAR(compute_forces(engine, scene)[0][0] / run(scene).forces[0][0], 1, 1e-3);
}

// So weak an attraction lets any pair be missed within the tolerance. A pair that is found only
// when it overlaps would still blow up the run.
TEST_P(Drift, NoMissedPairComesNearTheRepulsiveCore) {
  Scene scene = argon(9, 0.5, CoulombMethod::cutoff);
  scene.system.lj_table[0] = {1e-9, 1e-20};
  Engine engine = loose_engine(scene, 0.02);
  Random random(5);
  std::vector<Vec3> v(scene.atoms());
  for (Vec3& velocity : v) velocity = 0.03 * random.direction();
  for (int step = 1; step <= 50; ++step) {
    for (int atom = 0; atom < scene.atoms(); ++atom)
      scene.positions[atom] = scene.positions[atom] + v[atom];
    (void)compute_forces(engine, scene);
    if (step % 4 != 0) continue;
    std::vector<ListedPair> listed = EngineAccess::backend(engine).listed_pairs();
    std::sort(listed.begin(), listed.end());
    const std::vector<ListedPair> near = pairs_within(scene, 0.5);
    ASSERT_TRUE(std::includes(listed.begin(), listed.end(), near.begin(), near.end())) << step;
  }
  EXPECT_LT(engine.statistics().searches, 13) << "as many as strict lists take";
}

TEST_P(Drift, AGrainOfIonsKeepsTheTolerance) {
  for (const CoulombMethod method : {CoulombMethod::reaction_field, CoulombMethod::cutoff}) {
    Scene scene = argon(12, 0.38, method);
    const std::vector<int> grain = make_grain(scene);
    std::vector<double> masses(scene.atoms(), 40);
    EXPECT_LT(drift(scene, masses), drift_tolerance) << "in a liquid";

    std::ranges::fill(masses, 400);
    for (const int atom : grain) masses[atom] = 20;
    EXPECT_LT(drift(scene, masses), drift_tolerance) << "among slow atoms";
  }
}

TEST_P(Drift, AGrainOfIonsInAGasKeepsTheTolerance) {
  Scene scene = argon(12, 1.6, CoulombMethod::cutoff);
  const Vec3 middle{9.6, 9.6, 9.6};
  for (const int atom : make_grain(scene)) {
    scene.positions[atom] = middle + 0.38 / 1.6 * (scene.positions[atom] - middle);
  }
  EXPECT_LT(drift(scene, std::vector(scene.atoms(), 40.0)), drift_tolerance);
}

}  // namespace
}  // namespace nbtwin::test
