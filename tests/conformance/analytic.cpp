// Answers from closed formulas, written here once more so that they judge the reference too.
#include <cmath>
#include <numbers>

#include "conformance/suite.hpp"

namespace nbtwin::test {
namespace {

using std::numbers::pi;
using Real = long double;  // Forces come from differences of these energies.

double ewald_beta(const CoulombSettings& coulomb) {
  if (coulomb.method != CoulombMethod::pme) return 0;
  double x = 1;
  for (int newton = 0; newton < 50; ++newton) {
    x += std::log(std::erfc(x) / coulomb.pme.tolerance) * std::erfc(x) * std::exp(x * x) *
         std::sqrt(pi) / 2;
  }
  return x / coulomb.cutoff;
}

double strength(const CoulombSettings& coulomb) { return coulomb_constant / coulomb.epsilon_r; }

/// Between unit charges, without the factor `strength`.
Real coulomb_energy(Real r, const CoulombSettings& coulomb, bool excluded) {
  const Real rc = coulomb.cutoff;
  const Real beta = ewald_beta(coulomb);
  const Real shifted = coulomb.potential_shift ? 1 : 0;
  if (coulomb.method == CoulombMethod::pme && excluded) {
    return r == 0 ? -2 * beta / std::sqrt(pi) : -std::erf(beta * r) / r;
  }
  if (r >= rc) return 0;
  if (coulomb.method == CoulombMethod::pme) {
    return std::erfc(beta * r) / r - shifted * coulomb.pme.tolerance / rc;
  }
  const Real direct = excluded ? 0 : 1 / r;
  if (coulomb.method == CoulombMethod::cutoff) return direct - shifted / rc;
  const Real ratio = coulomb.epsilon_rf == 0 ? 0 : coulomb.epsilon_r / coulomb.epsilon_rf;
  const Real k_rf = (1 - ratio) / (2 + ratio) / (rc * rc * rc);
  return direct + k_rf * (r * r - rc * rc) - 1 / rc;
}

Real modified_power(int p, Real r, const LjSettings& lj) {
  const Real rc = lj.cutoff;
  const Real r1 = lj.switch_from;
  if (r >= rc) return 0;
  const Real plain = std::pow(r, -p);
  const Real u = std::max<Real>(r - r1, 0);
  const Real w = rc - r1;
  if (lj.modifier == LjModifier::none) return plain;
  if (lj.modifier == LjModifier::potential_shift) return plain - std::pow(rc, -p);
  if (lj.modifier == LjModifier::potential_switch) {
    return plain * (1 - 10 * std::pow(u / w, 3) + 15 * std::pow(u / w, 4) - 6 * std::pow(u / w, 5));
  }
  const Real a = -p * ((p + 4) * rc - (p + 1) * r1) / (std::pow(rc, p + 2) * w * w);
  const Real b = p * ((p + 3) * rc - (p + 1) * r1) / (std::pow(rc, p + 2) * w * w * w);
  const Real c = std::pow(rc, -p) - a / 3 * std::pow(w, 3) - b / 4 * std::pow(w, 4);
  return plain - a / 3 * std::pow(u, 3) - b / 4 * std::pow(u, 4) - c;
}

/// The reciprocal sum of two charges in a cube, term by term.
Result ewald_sum(const Scene& scene) {
  const double beta = ewald_beta(scene.settings.coulomb);
  const double edge = scene.box.vectors[0][0];
  const double scale = strength(scene.settings.coulomb) / scene.box.volume();
  const double q0 = scene.system.charges[0];
  const double q1 = scene.system.charges[1];
  const Vec3 d = scene.positions[0] - scene.positions[1];
  Result sum{.forces = {{}, {}}};
  double& energy = sum.energies.coulomb_reciprocal;
  energy = -pi * scale * (q0 + q1) * (q0 + q1) / (2 * beta * beta);
  const int reach = static_cast<int>(6 * beta * edge / pi);
  for (int l = -reach; l <= reach; ++l) {
    for (int m = -reach; m <= reach; ++m) {
      for (int n = -reach; n <= reach; ++n) {
        const Vec3 k = 2 * pi / edge * Vec3{1.0 * l, 1.0 * m, 1.0 * n};
        const double k2 = dot(k, k);
        if (k2 == 0 || k2 > 144 * beta * beta) continue;
        const double weight = 2 * pi * scale * std::exp(-k2 / (4 * beta * beta)) / k2;
        const double term = weight * (q0 * q0 + q1 * q1 + 2 * q0 * q1 * std::cos(dot(k, d)));
        energy += term;
        sum.forces[0] = sum.forces[0] + 2 * weight * q0 * q1 * std::sin(dot(k, d)) * k;
        for (int row = 0; row < 3; ++row) {
          sum.virial[row] = sum.virial[row] + term * (1 / k2 + 1 / (4 * beta * beta)) * k[row] * k;
        }
      }
    }
  }
  sum.forces[1] = -1 * sum.forces[0];
  for (int axis = 0; axis < 3; ++axis) sum.virial[axis][axis] -= energy / 2;
  return sum;
}

constexpr Vec3 pair_axis{2.0 / 7, -3.0 / 7, 6.0 / 7};

/// Atom 1 is `r` from atom 0, across two faces of the box, and is put back inside it.
void set_distance(Scene& scene, double r) {
  const double edge = scene.box.vectors[0][0];
  scene.positions[0] = {0.4 * edge, 0.01 * edge, 0.98 * edge};
  scene.positions[1] = scene.positions[0] + r * pair_axis;
  for (double& x : scene.positions[1]) x -= edge * std::floor(x / edge);
}

/// LJ is scaled with the cut-off, and strong enough for its modifier to show beside Coulomb.
Scene two_atoms(Settings settings) {
  const double edge = 2.3 * settings.coulomb.cutoff;
  settings.coulomb.pme.grid = {24, 24, 24};
  Scene scene = empty_scene(Box::rectangular(edge, edge, edge), settings);
  const double sigma6 = std::pow(0.45 * settings.lj.cutoff, 6);
  scene.system.lj_table[0] = {80 * sigma6, 80 * sigma6 * sigma6};
  scene.add_atom({}, 0.7, 0);
  scene.add_atom({}, -0.4, 0);
  return scene;
}

Result two_atom_answer(const Scene& scene, double r, bool converged) {
  const CoulombSettings& coulomb = scene.settings.coulomb;
  const LjSettings& lj = scene.settings.lj;
  const bool excluded = !scene.system.exclusions.empty();
  const double q0 = scene.system.charges[0];
  const double q1 = scene.system.charges[1];
  const LjPair pair = scene.system.lj_table[0];
  const auto terms = [&](Real s) {
    std::array<Real, 4> e{strength(coulomb) * q0 * q1 * coulomb_energy(s, coulomb, excluded)};
    if (!excluded) e[1] = pair.c12 * modified_power(12, s, lj) - pair.c6 * modified_power(6, s, lj);
    for (const ScaledPair& scaled : scene.system.pairs) {
      e[2] += strength(coulomb) * scaled.charge_product / s;
      e[3] += scaled.lj.c12 / std::pow(s, 12) - scaled.lj.c6 / std::pow(s, 6);
    }
    return e;
  };
  const auto total = [&](Real s) {
    const auto e = terms(s);
    return e[0] + e[1] + e[2] + e[3];
  };
  constexpr Real h = 1e-5;
  const auto slope = static_cast<double>(
      (8 * (total(r + h) - total(r - h)) - (total(r + 2 * h) - total(r - 2 * h))) / (12 * h));

  const bool pme = coulomb.method == CoulombMethod::pme;
  Result answer = pme && converged ? ewald_sum(scene) : mesh_oracle(scene);
  answer.forces[0] = answer.forces[0] + slope * pair_axis;
  answer.forces[1] = answer.forces[1] - slope * pair_axis;
  for (int row = 0; row < 3; ++row) {
    answer.virial[row] = answer.virial[row] + slope * r / 2 * pair_axis[row] * pair_axis;
  }
  const Real self = strength(coulomb) * (q0 * q0 + q1 * q1) / 2 * coulomb_energy(0, coulomb, true);
  const auto e = terms(r);
  answer.energies.coulomb_short = static_cast<double>(e[0] + self);
  answer.energies.lj_short = static_cast<double>(e[1]);
  answer.energies.coulomb_14 = static_cast<double>(e[2]);
  answer.energies.lj_14 = static_cast<double>(e[3]);
  return answer;
}

class TwoAtoms : public TargetTest {
 protected:
  static void expect_formula(Scene scene, std::initializer_list<double> distances) {
    Engine engine = make_engine(scene);
    for (const double r : distances) {
      set_distance(scene, r);
      EXPECT_TRUE(gives(engine, scene, two_atom_answer(scene, r, on_reference())))
          << "at r = " << r;
    }
  }

  /// Every modifier at several cut-offs, on both sides of each place where the formula changes.
  static void expect_formulas(Settings settings) {
    for (const auto& [rc, lj_rc] : {std::pair{1.0, 1.0}, {0.65, 0.65}, {1.2, 0.9}, {2.1, 1.45}}) {
      for (const LjModifier modifier : all_modifiers) {
        SCOPED_TRACE(testing::Message() << "cut-offs " << rc << " and " << lj_rc << ", modifier "
                                        << static_cast<int>(modifier));
        settings.coulomb.cutoff = rc;
        settings.lj = {.cutoff = lj_rc, .modifier = modifier, .switch_from = 0.7 * lj_rc};
        expect_formula(two_atoms(applicable(settings)),
                       {0.4 * lj_rc, 0.69 * lj_rc, 0.85 * lj_rc, 0.9999 * lj_rc, 1.0001 * lj_rc,
                        0.9999 * rc, 1.0001 * rc});
      }
    }
  }
};

INSTANTIATE_TEST_SUITE_P(Conformance, TwoAtoms, testing::ValuesIn(all_targets()), target_name);

TEST_P(TwoAtoms, PlainCutoff) {
  Settings settings = settings_with(CoulombMethod::cutoff);
  expect_formulas(settings);
  settings.coulomb.potential_shift = false;
  settings.coulomb.epsilon_r = 2.5;
  expect_formulas(settings);
}

TEST_P(TwoAtoms, ReactionField) {
  Settings settings = settings_with(CoulombMethod::reaction_field);
  expect_formulas(settings);
  settings.coulomb.epsilon_r = 2;
  for (const double outside : {1.0, 2.0, 78.0}) {
    SCOPED_TRACE(outside);
    settings.coulomb.epsilon_rf = outside;
    expect_formula(two_atoms(settings), {0.4, 0.9999, 1.0001});
  }
}

TEST_P(TwoAtoms, Pme) { expect_formulas(settings_with(CoulombMethod::pme)); }

TEST_P(TwoAtoms, PmeAtEveryTolerance) {
  Settings settings = settings_with(CoulombMethod::pme, 1.1);
  settings.coulomb.epsilon_r = 1.5;
  for (const double tolerance : {0.1, 1e-3, 1e-4, 1e-6, 1e-7, 1e-9, 1e-12}) {
    for (const bool shift : {true, false}) {
      SCOPED_TRACE(testing::Message() << "tolerance " << tolerance << ", shift " << shift);
      settings.coulomb.pme.tolerance = tolerance;
      settings.coulomb.potential_shift = shift;
      Scene scene = two_atoms(settings);
      scene.system.lj_table[0] = {};
      scene.settings.coulomb.pme.grid = {27, 27, 27};
      expect_formula(scene, {0.15, 0.35, 0.6, 0.85, 1.0999, 1.1001});
    }
  }
}

TEST_P(TwoAtoms, ExcludedAtAnyDistance) {
  for (const CoulombMethod method : all_methods) {
    SCOPED_TRACE(static_cast<int>(method));
    Scene scene = two_atoms(settings_with(method));
    scene.settings.coulomb.pme.tolerance = 1e-3;  // A shift wrongly applied would show.
    scene.system.exclusions = {{1, 0}};
    expect_formula(scene, {1e-4, 0.003, 0.02, 0.1, 0.5, 0.9999, 1.0001, 1.33});
  }
}

TEST_P(TwoAtoms, ScaledPairsHaveNoCutoffAndAddUp) {
  for (const CoulombMethod method : all_methods) {
    SCOPED_TRACE(static_cast<int>(method));
    Scene scene = two_atoms(settings_with(method));
    scene.settings.coulomb.epsilon_r = 2;
    scene.settings.lj.modifier = LjModifier::force_switch;
    scene.system.pairs = {{0, 1, -0.14, {0.3, 2e-3}}};
    expect_formula(scene, {0.4, 1.3});
    scene.system.exclusions = {{0, 1}};
    expect_formula(scene, {0.4, 0.9, 1.3});
    scene.system.pairs.push_back({1, 0, 0.5, {0.1, 1e-3}});
    expect_formula(scene, {0.4, 1.3});
  }
}

/// Truncation and mesh errors of about 1e-7 each, so that what is left is rounding.
Settings converged_pme(double cutoff) {
  Settings settings = settings_with(CoulombMethod::pme, cutoff);
  settings.coulomb.potential_shift = false;
  settings.coulomb.pme = {.tolerance = 1e-8, .order = 6, .spacing = 0.04 * cutoff};
  return settings;
}

/// A lattice sum has no forces, and as a function of 1 / length an isotropic virial of -E / 6.
void expect_lattice_energy(const Result& result, double energy, double tolerance) {
  const double limit = tolerance * std::abs(energy);
  EXPECT_NEAR(result.energies.total(), energy, limit);
  for (int row = 0; row < 3; ++row) {
    for (int col = 0; col < 3; ++col) {
      EXPECT_NEAR(result.virial[row][col], row == col ? -energy / 6 : 0, 2 * limit);
    }
  }
}

TEST_P(EveryBackend, RockSaltHasTheMadelungEnergy) {
  constexpr double madelung = 1.747564594633182;
  constexpr double d = 0.282;
  Scene cubic = empty_scene(Box::rectangular(2 * d, 2 * d, 2 * d), converged_pme(1.1));
  for (int corner = 0; corner < 8; ++corner) {
    const std::array site{corner % 2, corner / 2 % 2, corner / 4};
    cubic.add_atom({d * site[0], d * site[1], d * site[2]},
                   (site[0] + site[1] + site[2]) % 2 * 2 - 1, 1);
  }
  const double a = std::sqrt(2) * d;
  const Box rhombohedron{{{{a, 0, 0},
                           {a / 2, a * std::sqrt(3) / 2, 0},
                           {a / 2, a / std::sqrt(12), a * std::sqrt(2.0 / 3)}}}};
  Scene primitive = empty_scene(rhombohedron, converged_pme(1.1));
  primitive.add_atom({}, 1, 1);
  primitive.add_atom(point_in(rhombohedron, {0.5, 0.5, 0.5}), -1, 1);

  for (const Scene& crystal : {tiled(cubic, {4, 4, 4}), tiled(primitive, {6, 6, 6})}) {
    const Result result = run(crystal);
    // In float the energy is good to some tens of roundings of its self term.
    expect_lattice_energy(result, -madelung * coulomb_constant / d * crystal.atoms() / 2,
                          on_reference() ? 5e-7 : 5e-6);
    const std::vector<Vec3> none(crystal.positions.size());
    EXPECT_TRUE(forces_agree(result.forces, none, crystal, 10 * tolerance(crystal)))
        << "the limit is relative to the force at the cut-off, a tenth of that between neighbours";
  }
}

TEST_P(EveryBackend, OneChargeHasTheWignerEnergyAtAnySplitting) {
  constexpr double wigner = 2.837297479480620;
  constexpr double edge = 2.5;
  for (const double cutoff : {0.9, 1.25}) {
    Scene scene = empty_scene(Box::rectangular(edge, edge, edge), converged_pme(cutoff));
    scene.add_atom({0.3, 1.9, 1.1}, -2, 1);
    // The self term, which cancels, is four times the result.
    expect_lattice_energy(run(scene), -wigner * coulomb_constant * 4 / (2 * edge),
                          on_reference() ? 1e-12 : 1e-5);
  }
}

TEST_P(EveryBackend, GromacssBackgroundVirialOnRequest) {
  Scene scene = make_fluid({.atoms = 20, .net_charge = 3});
  Result expected = run(scene);
  const double beta = ewald_beta(scene.settings.coulomb);
  const double volume = scene.box.volume();
  const double background = -pi * coulomb_constant * 9 / (2 * volume * beta * beta);
  for (int axis = 0; axis < 3; ++axis) {
    expected.virial[axis][axis] += background / 2 - background / volume;
  }
  scene.settings.coulomb.pme.gromacs_background_virial = true;
  EXPECT_TRUE(gives(scene, expected));
}

TEST_P(EveryBackend, DispersionCorrectionOfAUniformFluid) {
  using enum DispersionCorrection;
  Scene scene = make_fluid({.settings = settings_with(CoulombMethod::reaction_field, 0.9),
                            .atoms = 100,
                            .types = 1,
                            .longest_chain = 1,
                            .uncharged_share = 1});
  scene.settings.lj.modifier = LjModifier::none;
  const Result plain = run(scene);
  const auto [c6, c12] = scene.system.lj_table[0];
  const double shells = 2 * pi * 100 * 100 / scene.box.volume();
  const double dispersion = -shells * c6 / (3 * std::pow(0.9, 3));
  const double repulsion = shells * c12 / (9 * std::pow(0.9, 9));
  for (const auto& [kind, tail, virial] :
       {std::tuple{energy, dispersion, 0.0},
        {energy_and_pressure, dispersion, -dispersion},
        {all_energy, dispersion + repulsion, 0.0},
        {all_energy_and_pressure, dispersion + repulsion, -dispersion - 2 * repulsion}}) {
    scene.settings.lj.dispersion_correction = kind;
    Result expected = plain;
    expected.energies.dispersion_correction = tail;
    for (int axis = 0; axis < 3; ++axis) expected.virial[axis][axis] += virial;
    EXPECT_TRUE(gives(scene, expected)) << "kind " << static_cast<int>(kind);
  }
}

}  // namespace
}  // namespace nbtwin::test
