// Forces and the virial are the derivatives of the backend's own energy.
#include <cmath>

#include "conformance/suite.hpp"

namespace nbtwin::test {
namespace {

/// A few molecules with a net charge, no pair of which crosses a cut-off in a difference.
Scene smooth_scene(CoulombMethod method, LjModifier modifier) {
  Settings settings = settings_with(method, 0.75);
  settings.coulomb.epsilon_rf = 40;
  settings.coulomb.pme = {.tolerance = 1e-4, .order = 6, .grid = {18, 20, 21}};
  settings.lj = {.cutoff = 0.7, .modifier = modifier, .switch_from = 0.4};
  // Without a modifier the pressure correction leaves out the jump at the cut-off.
  if (modifier != LjModifier::none) {
    settings.lj.dispersion_correction = DispersionCorrection::all_energy_and_pressure;
  }
  Scene scene = make_fluid({.box = {{{{1.7, 0, 0}, {0.4, 1.6, 0}, {-0.5, 0.3, 1.65}}}},
                            .settings = applicable(settings),
                            .atoms = 24,
                            .net_charge = 2});
  move_off_cutoffs(scene, 0.005);
  return scene;
}

/// x[row] += strain * x[col], and then a rotation that makes the box triangular again.
Scene strained(const Scene& scene, int row, int col, double strain) {
  auto vectors = scene.box.vectors;
  for (Vec3& v : vectors) v[row] += strain * v[col];
  Box box;
  for (int i = 0; i < 3; ++i) {
    for (int j = 0; j <= i; ++j) {  // Cholesky's factor of the metric
      const double rest = dot(vectors[i], vectors[j]) - dot(box.vectors[i], box.vectors[j]);
      box.vectors[i][j] = i == j ? std::sqrt(rest) : rest / box.vectors[j][j];
    }
  }
  return in_box(scene, box);
}

class Derivatives : public TargetTest {
 protected:
  /// Calls `check(scene, result, slope, limit)` for every method and modifier, where `slope(vary)`
  /// is the derivative of the energy of `vary(t)` at 0, and `limit` is its error.
  template <class Check>
  static void for_each_scene(Check check) {
    const double h = on_reference() ? 0x1p-15 : 0x1p-9;
    for (const CoulombMethod method : all_methods) {
      for (const LjModifier modifier : all_modifiers) {
        SCOPED_TRACE(testing::Message() << "method " << static_cast<int>(method) << ", modifier "
                                        << static_cast<int>(modifier));
        const Scene scene = smooth_scene(method, modifier);
        Engine engine = make_engine(scene);
        const Result result = compute(engine, scene);
        const auto slope = [&](const auto& vary) {
          const auto energy = [&](double t) { return compute(engine, vary(t)).energies.total(); };
          return (8 * (energy(h) - energy(-h)) - (energy(2 * h) - energy(-2 * h))) / (12 * h);
        };
        // An energy is off by the work of the forces over the rounding of the positions. The
        // stencil's own error, of order h^4, is far smaller.
        double work = 0;
        for (const Vec3& f : result.forces) work += norm(f) * roundoff() * extent(scene.box);
        check(scene, result, slope, work / h);
      }
    }
  }
};

INSTANTIATE_TEST_SUITE_P(Conformance, Derivatives, testing::ValuesIn(all_targets()), target_name);

TEST_P(Derivatives, ForcesAreTheGradient) {
  int first = 0;
  for_each_scene([&](const Scene& scene, const Result& result, const auto& slope, double limit) {
    for (int atom = first++ % 4; atom < scene.atoms(); atom += 4) {
      for (int axis = 0; axis < 3; ++axis) {
        const auto moved = [&](double t) {
          Scene copy = scene;
          copy.positions[atom][axis] += t;
          return copy;
        };
        EXPECT_NEAR(result.forces[atom][axis], -slope(moved), limit) << "atom " << atom;
      }
    }
  });
}

TEST_P(Derivatives, VirialIsHalfTheStrainDerivative) {
  for_each_scene([](const Scene& scene, const Result& result, const auto& slope, double limit) {
    for (int row = 0; row < 3; ++row) {
      for (int col = 0; col < 3; ++col) {
        const auto deformed = [&](double t) { return strained(scene, row, col, t); };
        EXPECT_NEAR(result.virial[row][col], slope(deformed) / 2, limit / 2) << row << ", " << col;
      }
    }
  });
}

}  // namespace
}  // namespace nbtwin::test
