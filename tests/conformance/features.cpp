// Formulas and finite differences for what only some systems have.
#include <cmath>
#include <functional>
#include <numbers>

#include "conformance/suite.hpp"

namespace nbtwin::test {
namespace {

using Vary = std::function<Scene(double)>;

constexpr Box small_box{{{{1.7, 0, 0}, {0.4, 1.6, 0}, {-0.5, 0.3, 1.65}}}};

Scene fluid(CoulombMethod method = CoulombMethod::pme) {
  Settings settings = settings_with(method, 0.75);
  settings.coulomb.pme = {.tolerance = 1e-4, .order = 6, .grid = {18, 20, 21}};
  settings.lj = {.cutoff = 0.7,
                 .dispersion_correction = DispersionCorrection::all_energy_and_pressure};
  Scene scene = make_fluid({.box = small_box, .settings = settings, .atoms = 24, .net_charge = 2});
  move_off_cutoffs(scene, 0.01);
  for (ScaledPair& pair : scene.system.pairs) pair.charge_scale = 0.5;
  return scene;
}

Scene with_lj_pme(Scene scene) {
  scene.settings.lj.method = LjMethod::pme;
  return scene;
}

Scene with_dipole(bool slab) {
  Scene scene = fluid();
  scene.settings.coulomb.pme.slab = slab;
  scene.settings.coulomb.pme.epsilon_surface = slab ? 0 : 3;
  return scene;
}

Scene perturbed(Scene scene, int power) {
  for (int atom = 0; atom < scene.atoms(); atom += 3) {
    scene.system.perturbed_atoms.push_back({atom, atom % 4, 0.1 * (atom % 5) - 0.2});
  }
  scene.system.perturbed_pairs.push_back({.pair = 0});
  scene.settings.free_energy = {{0.3, 0.6}, {{1, 0}, {0.3, 0.9}}, 0.5, power, 0.3, 0.25, true};
  return scene;
}

/// Each kind, on atoms 0 to 3 at the origin and the axes' ends, and where it then lies.
std::vector<std::pair<VirtualSite, Vec3>> sites_on_a_corner(double arm) {
  using enum SiteKind;
  const auto site = [](SiteKind kind, const Vec3& parameters) {
    return VirtualSite{4, kind, {0, 1, 2, 3}, parameters};
  };
  return {{site(on_atom, {}), {}},
          {site(two, {0.25}), {arm / 4, 0, 0}},
          {site(two_fd, {-0.1}), {-0.1, 0, 0}},
          {site(three, {0.25, -0.5}), {arm / 4, -arm / 2, 0}},
          {site(three_fd, {4.0 / 7, 0.1}), {0.06, 0.08, 0}},
          {site(three_fad, {-0.03, 0.04}), {-0.03, 0.04, 0}},
          {site(three_out, {0.25, 0.5, 2}), {arm / 4, arm / 2, 2 * arm * arm}},
          {site(four_fd, {0.4, 0.4, 0.09}), {0.03, 0.06, 0.06}},
          {site(four_fdn, {0.5, 0.5, 0.09}), {0.03, 0.06, 0.06}},
          {{4, weighted, {2}, {1}}, {0, arm, 0}}};
}

/// Those four atoms across the box's faces, room for sites, and last a charge that feels them.
Scene corner(double arm, int sites) {
  Scene scene = empty_scene(small_box, fluid().settings);
  for (const Vec3& x : {Vec3{}, Vec3{arm, 0, 0}, Vec3{0, arm, 0}, Vec3{0, 0, arm}}) {
    scene.add_atom(x + scene.atoms() * small_box.vectors[1], -0.2, 1);
  }
  for (int n = 0; n < sites; ++n) scene.add_atom({1, 1, 1}, 0.4, 1);
  for (int i = 0; i < scene.atoms(); ++i) {
    for (int j = 0; j < i; ++j) scene.system.exclusions.push_back({i, j});
  }
  scene.add_atom({-0.2, -0.25, 0.3}, 1, 1);
  return scene;
}

class Features : public TargetTest {
 protected:
  static double step() { return on_reference() ? 0x1p-15 : 0x1p-9; }

  static double slope(const Vary& vary) {
    const auto energy = [&](double t) { return run(vary(t)).energies.total(); };
    const double h = step();
    return (8 * (energy(h) - energy(-h)) - (energy(2 * h) - energy(-2 * h))) / (12 * h);
  }

  /// The work of the forces over the rounding of the positions, and the rounding of the terms.
  static double energy_error(const Result& result) {
    double size = std::abs(result.energies.coulomb_short) + std::abs(result.energies.lj_short);
    for (const Vec3& f : result.forces) size += norm(f) * extent(small_box);
    return size * roundoff();
  }

  /// Along one random motion and one random strain, which keeps the box triangular.
  static void expect_derivatives(const Scene& scene) {
    const Result result = run(scene);
    const double limit = energy_error(result) / step();
    Random random(7);
    std::vector<Vec3> motion;
    double work = 0;
    for (const Vec3& f : result.forces) work += dot(f, motion.emplace_back(random.direction()));
    const auto moved = [&](double t) {
      Scene copy = scene;
      for (int i = 0; i < copy.atoms(); ++i) copy.positions[i] = copy.positions[i] + t * motion[i];
      return copy;
    };
    EXPECT_NEAR(work, -slope(moved), limit);

    const Virial strain{{{0.9, -0.4, 0.7}, {0, -0.6, 0.5}, {0, 0, 0.8}}};
    const auto strained = [&](double t) {
      const auto follow = [&](Vec3& x) {
        x = x + t * Vec3{dot(strain[0], x), dot(strain[1], x), dot(strain[2], x)};
      };
      Scene copy = scene;
      for (Vec3& x : copy.positions) follow(x);
      for (Vec3& edge : copy.box.vectors) follow(edge);
      return copy;
    };
    double along_strain = 0;
    for (int row = 0; row < 3; ++row) along_strain += 2 * dot(strain[row], result.virial[row]);
    EXPECT_NEAR(along_strain, slope(strained), limit);
  }
};

INSTANTIATE_TEST_SUITE_P(Conformance, Features, testing::ValuesIn(all_targets()), target_name);

TEST_P(Features, ForcesAndVirialAreDerivatives) {
  Scene open = fluid(CoulombMethod::reaction_field);
  open.box = {};
  open.settings.lj.dispersion_correction = DispersionCorrection::none;
  int number = 0;
  for (const Scene& scene : {with_lj_pme(fluid()), with_dipole(true), with_dipole(false), open,
                             perturbed(with_lj_pme(with_dipole(true)), 1),
                             perturbed(fluid(CoulombMethod::reaction_field), 2)}) {
    SCOPED_TRACE(number++);
    expect_derivatives(scene);
  }
}

TEST_P(Features, TheTwoPartsAddUpInTheCallersForces) {
  const Scene scene = perturbed(with_lj_pme(with_dipole(true)), 1);
  Engine engine = make_engine(scene);
  std::vector<Vec3> forces(scene.atoms());
  for (const Terms terms : {Terms::short_range, Terms::mesh}) {
    engine.compute(scene.positions, scene.box,
                   {.forces = forces, .add_forces = true, .terms = terms});
  }
  EXPECT_TRUE(forces_agree(forces, run(scene).forces, scene, tolerance(scene)));
}

TEST_P(Features, LjPmeGivesTheLatticeSum) {
  constexpr double body_centred_sum = 12.253667867292322;  // of r^-6, with neighbours at 1
  Scene scene = empty_scene(Box::rectangular(2.1, 2.1, 2.1), settings_with(CoulombMethod::cutoff));
  scene.settings.lj = {.modifier = LjModifier::none, .method = LjMethod::pme};
  scene.settings.coulomb.pme = {.order = 6, .grid = {64, 64, 64}};
  scene.add_atom({0.1, 0.2, 0.3}, 0, 0);
  scene.add_atom({1.15, 1.25, 1.35}, 0, 0);
  scene.system.exclusions = {{0, 1}};
  const Energies energies = run(scene).energies;
  const double neighbour = -scene.system.lj_table[0].c6 / std::pow(0.75 * 2.1 * 2.1, 3);
  EXPECT_NEAR(energies.total(), (body_centred_sum - 1) * neighbour,
              tolerance(scene) * std::abs(energies.lj_reciprocal));
}

TEST_P(Features, AChargedSlabDoesNotFeelTheHeightOfItsBox) {
  const auto in_height = [](int height) {
    Scene scene = empty_scene(Box::rectangular(1.6, 1.6, height), fluid().settings);
    scene.settings.coulomb.pme = {.order = 6, .grid = {16, 16, 10 * height}, .slab = true};
    scene.add_atom({0.1, 0.2, 2.3}, 1, 1);
    scene.add_atom({0.5, 0.9, 3.2}, -0.4, 1);
    scene.add_atom({1.1, 0.3, 2.7}, 0.7, 1);
    return scene;
  };
  // The images along z still act by exp(-2 pi gap / width), which is 1e-12.
  const Result low = run(in_height(8));
  const Result high = run(in_height(10));
  const double limit = tolerance(in_height(10));
  EXPECT_TRUE(forces_agree(low.forces, high.forces, in_height(10), limit));
  EXPECT_NEAR(low.energies.total(), high.energies.total(), limit * coulomb_constant);
}

TEST_P(Features, ADielectricAroundTheLatticeActsOnTheDipole) {
  Scene scene = fluid();
  scene.settings.coulomb.epsilon_r = 2;
  const Result conducting = run(scene);
  scene.settings.coulomb.pme.epsilon_surface = 3;
  Vec3 dipole{};
  for (int i = 0; i < scene.atoms(); ++i)
    dipole = dipole + scene.system.charges[i] * scene.positions[i];
  const double term = 2 * std::numbers::pi * coulomb_constant * dot(dipole, dipole) /
                      ((2 * 3 + 2) * scene.box.volume());
  EXPECT_NEAR(run(scene).energies.coulomb_reciprocal - conducting.energies.coulomb_reciprocal, term,
              tolerance(scene) * term);
}

TEST_P(Features, PotentialsAreDerivativesByChargeAndFieldsGiveTheForces) {
  for (Scene scene :
       {fluid(CoulombMethod::reaction_field), with_dipole(true), with_dipole(false)}) {
    scene.system.charges[scene.system.pairs[0].i] = 0;
    scene.system.lj_table.assign(scene.system.lj_table.size(), {});
    for (ScaledPair& pair : scene.system.pairs) pair.lj = {};
    std::vector<double> potentials(scene.atoms());
    std::vector<double> energies(scene.atoms());
    std::vector<Vec3> fields(scene.atoms());
    make_engine(scene).compute(
        scene.positions, scene.box,
        {.potentials = potentials, .fields = fields, .atom_energies = energies});
    const Result result = run(scene);
    const double limit = 4 * energy_error(result);
    for (int i = 0; i < scene.atoms(); ++i) {
      fields[i] = scene.system.charges[i] * fields[i];
      EXPECT_NEAR(energies[i], scene.system.charges[i] * potentials[i] / 2, limit) << i;
    }
    EXPECT_TRUE(forces_agree(fields, result.forces, scene, tolerance(scene)));

    for (const int atom : {scene.system.pairs[0].i, scene.system.pairs[0].j}) {
      const auto energy = [&](double more) {  // It is quadratic.
        Scene copy = scene;
        copy.system.charges[atom] += more;
        return run(copy).energies.total();
      };
      EXPECT_NEAR(potentials[atom], energy(0.5) - energy(-0.5), limit) << atom;
    }
  }
}

TEST_P(Features, SoftCoreIsBeutlers) {
  Scene scene = empty_scene({}, settings_with(CoulombMethod::cutoff));
  scene.settings.coulomb.potential_shift = false;
  scene.settings.lj.modifier = LjModifier::none;
  scene.add_atom({}, 1, 0);
  scene.add_atom({}, -0.5, 0);
  scene.system.perturbed_atoms = {{.atom = 1, .type = 1, .charge = 0}};
  scene.settings.free_energy = {{0.25, 0.5}, {}, 0.6, 2, 0.3, 0, true};
  const auto [c6, c12] = scene.system.lj_table[0];
  for (const double r : {0.0, 0.125, 0.5}) {
    scene.positions[1][0] = r;
    const double for_charges = std::pow(r, 6) + 0.6 * 0.25 * 0.25 * c12 / c6;
    const double for_lj = std::pow(r, 6) + 0.6 * 0.5 * 0.5 * c12 / c6;
    const double coulomb = 0.75 * -0.5 * coulomb_constant / std::pow(for_charges, 1.0 / 6);
    const double lj = 0.5 * (c12 / for_lj - c6) / for_lj;
    const Energies energies = run(scene).energies;
    const double limit = tolerance_for(small_box, roundoff());
    EXPECT_NEAR(energies.coulomb_short, coulomb, limit * std::abs(coulomb)) << r;
    EXPECT_NEAR(energies.lj_short, lj, limit * std::abs(lj)) << r;
  }
}

TEST_P(Features, LambdasHaveTheirDerivativesAndOtherStates) {
  for (const Scene& scene : {perturbed(with_lj_pme(with_dipole(false)), 2),
                             perturbed(fluid(CoulombMethod::reaction_field), 1)}) {
    Lambdas dv_dlambda;
    std::array<double, 2> others{};
    make_engine(scene).compute(scene.positions, scene.box,
                               {.dv_dlambda = &dv_dlambda, .other_energies = others.data()});
    const Result result = run(scene);
    for (double Lambdas::*which : {&Lambdas::coulomb, &Lambdas::lj}) {
      const auto shifted = [&](double t) {
        Scene copy = scene;
        copy.settings.free_energy.lambdas.*which += t;
        return copy;
      };
      EXPECT_NEAR(dv_dlambda.*which, slope(shifted), energy_error(result) / step());
    }
    for (std::size_t n = 0; n < others.size(); ++n) {
      Scene copy = scene;
      copy.settings.free_energy.lambdas = scene.settings.free_energy.other_states[n];
      EXPECT_NEAR(others[n], run(copy).energies.total() - result.energies.total(),
                  4 * energy_error(result));
    }
  }
}

TEST_P(Features, EachPairGoesToItsGroupsAndItsTerm) {
  Scene scene = empty_scene({}, settings_with(CoulombMethod::cutoff));
  for (const double x : {0.0, 0.5, 1.25}) scene.add_atom({x, 0, 0}, 1, 1);
  scene.system.pairs = {{.i = 0, .j = 2, .lj = {0, 1}, .charge_scale = 0.5},
                        {.i = 0, .j = 1, .charge_product = 2, .counts_as_short_range = true}};
  scene.system.groups = {1, 1, 0};
  scene.system.group_count = 2;
  std::array<GroupEnergies, 4> groups;
  make_engine(scene).compute(scene.positions, scene.box, {.group_energies = groups.data()});
  const double limit = tolerance_for(small_box, roundoff());
  // With the shift, a pair has 1/r - 1 and an atom alone -1/2.
  const std::array short_range{-0.5, 1.0 / 3, 1.0 / 3, 1 - 2 * 0.5 + 4};
  for (std::size_t n = 0; n < groups.size(); ++n) {
    const double between = n == 1 || n == 2 ? 1 : 0;
    EXPECT_NEAR(groups[n].coulomb_short / coulomb_constant, short_range[n], limit) << n;
    EXPECT_NEAR(groups[n].coulomb_14 / coulomb_constant, between * 0.4, limit) << n;
    EXPECT_NEAR(groups[n].lj_14, between * std::pow(0.8, 12), limit) << n;
  }
}

TEST_P(Features, SitesLieWhereTheirFormulasSayAndPassTheirForcesOn) {
  constexpr double arm = 0.15;
  Scene all = corner(arm, 11);
  for (auto [site, place] : sites_on_a_corner(arm)) {
    Scene scene = corner(arm, 1);
    scene.positions[4] = place;
    const Result as_particle = run(scene);
    scene.positions[4] = {1, 1, 1};
    scene.system.sites = {site};
    EXPECT_NEAR(run(scene).energies.total(), as_particle.energies.total(),
                8 * energy_error(as_particle))
        << static_cast<int>(site.kind);
    site.site += static_cast<int>(all.system.sites.size()) + 1;
    all.system.sites.push_back(site);
  }
  // Listed before the sites that it is made from.
  all.system.sites.insert(all.system.sites.begin(), {{4, SiteKind::weighted, {11}, {0.3}},
                                                     {4, SiteKind::weighted, {13}, {0.7}}});
  expect_derivatives(all);
  EXPECT_EQ(run(all).forces[11], Vec3{});
}

}  // namespace
}  // namespace nbtwin::test
