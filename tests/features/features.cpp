#include "features/features.hpp"

#include <algorithm>
#include <cmath>

#include "features/mixtures.hpp"
#include "verify/stage_output.hpp"

namespace nbtwin::test {
namespace {

constexpr Box skewed{{{{2.5, 0, 0}, {0.7, 2.4, 0}, {-0.9, 0.8, 2.3}}}};
constexpr int dummy_type = 2;  // It has no LJ.

Scene fluid(CoulombMethod method, LjModifier modifier, std::uint64_t seed,
            const Box& box = skewed) {
  Settings settings = settings_with(method);
  settings.coulomb.epsilon_r = 1.5;
  settings.coulomb.epsilon_rf = 40;
  settings.coulomb.pme = {.tolerance = 1e-4, .order = 6, .grid = {40, 40, 40}};
  settings.lj = {0.9, modifier, 0.7, DispersionCorrection::all_energy_and_pressure};
  Scene scene = make_fluid(
      {.box = box, .settings = applicable(settings), .atoms = 300, .net_charge = 1, .seed = seed});
  for (std::size_t k = 0; k < scene.system.pairs.size(); ++k) {
    scene.system.pairs[k].charge_scale = k % 3 == 0 ? 0 : 0.8;
  }
  return scene;
}

Scene with_pme(std::uint64_t seed) {
  return fluid(CoulombMethod::pme, LjModifier::potential_shift, seed);
}

Scene grouped(Scene scene) {
  scene.system.group_count = 4;  // The third is empty.
  for (int atom = 0; atom < scene.atoms(); ++atom)
    scene.system.groups.push_back(atom < 40 ? atom % 2 : 3);
  scene.system.pairs[1].counts_as_short_range = true;
  return scene;
}

Scene changing(Scene scene) {
  scene.system.charge_limit = 2;
  return scene;
}

Scene add_lj_pme(Scene scene) {
  scene.settings.lj.method = LjMethod::pme;
  return scene;
}

Scene with_dipole(Scene scene, bool slab, double epsilon_surface) {
  scene.settings.coulomb.pme.slab = slab;
  scene.settings.coulomb.pme.epsilon_surface = epsilon_surface;
  return scene;
}

/// Atoms vanish, appear, and change their type or their charge alone.
Scene perturbed(Scene scene, int power, bool soft_coulomb) {
  System& system = scene.system;
  for (int atom = 0; atom < 60; atom += 1 + atom % 3) {
    const int type = atom % 2 == 0 ? (system.types[atom] + 1) % 4 : system.types[atom];
    system.perturbed_atoms.push_back(
        {atom, type, type == dummy_type ? 0 : 0.3 - system.charges[atom]});
  }
  system.perturbed_pairs = {{0, 0.1, {}}, {4, -0.05, {2e-3, 1e-6}}};
  scene.settings.free_energy = {{0.35, 0.6}, {{0, 0}, {0.35, 0.6}, {1, 0.3}, {1, 1}},
                                0.5,         power,
                                0.3,         soft_coulomb ? 0.28 : 0,
                                soft_coulomb};
  return scene;
}

Scene with_gapsys(Scene scene) {
  FreeEnergySettings& f = scene.settings.free_energy;
  f = {.lambdas = f.lambdas,
       .other_states = f.other_states,
       .soft_core = SoftCore::gapsys,
       .gapsys_lj_scale = 0.95};
  return scene;
}

/// One of each kind, and one that is built from two of them, on chains of their own.
Scene add_sites(Scene scene) {
  const std::vector<std::pair<SiteKind, std::array<double, 3>>> rules{
      {SiteKind::on_atom, {}},
      {SiteKind::two, {0.3}},
      {SiteKind::two_fd, {0.02}},
      {SiteKind::three, {0.2, 0.1}},
      {SiteKind::three_fd, {0.4, 0.03}},
      {SiteKind::three_fad, {-0.01, 0.03}},
      {SiteKind::three_out, {0.1, 0.2, 4}},
      {SiteKind::four_fd, {0.3, 0.2, -0.02}},
      {SiteKind::four_fdn, {0.9, 1.1, 0.025}}};
  System& system = scene.system;
  Random random(5);
  const std::vector<Exclusion> bonds = system.exclusions;
  for (int k = 0; k < 10; ++k) {
    const int host = 25 * k;
    const int first = scene.atoms();
    const Vec3 image = point_in(scene.box, {1, -1, 2});
    for (int arm = 0; arm < 3; ++arm) {
      scene.add_atom(scene.positions[host] + 0.04 * random.direction() + arm * image, 0.1,
                     dummy_type);
    }
    scene.add_atom({NAN, 0, 0}, -0.4, dummy_type);
    scene.add_atom({0, 0, 0}, 0.1, dummy_type);
    system.sites.push_back({first + 4, SiteKind::two_fd, {first + 3, first + 1}, {0.01}});
    if (k < std::ssize(rules)) {
      system.sites.push_back(
          {first + 3, rules[k].first, {host, first, first + 1, first + 2}, rules[k].second});
    } else {
      for (const auto& [atom, weight] : {std::pair{host, 0.5}, {first, 0.2}, {first + 2, 0.3}}) {
        system.sites.push_back({first + 3, SiteKind::weighted, {atom}, {weight}});
      }
    }
    for (int atom = first; atom < scene.atoms(); ++atom) {
      system.exclusions.push_back({host, atom});
      for (int other = first; other < atom; ++other) system.exclusions.push_back({other, atom});
      for (const auto [i, j] : bonds) {
        if (i == host || j == host) system.exclusions.push_back({i + j - host, atom});
      }
    }
  }
  return scene;
}

Scene remove_box(Scene scene, double cutoff) {
  for (const VirtualSite& site : scene.system.sites) {
    for (const int atom : site.from) {  // Back from the other images.
      if (atom >= 300)
        scene.positions[atom] =
            scene.positions[atom] - (atom % 5 < 3 ? atom % 5 : 0) * point_in(scene.box, {1, -1, 2});
    }
  }
  scene.box = {};
  scene.settings.lj.dispersion_correction = DispersionCorrection::none;
  scene.settings.coulomb.cutoff = std::max(cutoff, 1.0);
  if (cutoff > 1) scene.settings.lj.cutoff = cutoff;
  for (Vec3& x : scene.positions) x = x + Vec3{-500, 0, 70'000};
  return scene;
}

std::vector<Feature> make_features() {
  using enum CoulombMethod;
  using enum LjModifier;
  std::vector<Feature> all;
  const auto add = [&](const char* name, Scene scene) { all.push_back({name, std::move(scene)}); };
  add("plain", with_pme(1));
  add("reaction field", grouped(fluid(reaction_field, force_switch, 2)));
  add("changing charges", changing(grouped(with_pme(3))));
  add("LJ-PME", add_lj_pme(grouped(with_pme(4))));
  add("LJ-PME with reaction field", add_lj_pme(fluid(reaction_field, none, 5)));
  add("slab",
      with_dipole(fluid(CoulombMethod::pme, potential_switch, 6, Box::rectangular(2.4, 2.5, 2.6)),
                  true, 0));
  add("surface", with_dipole(changing(with_pme(7)), false, 3));
  add("perturbed", perturbed(grouped(with_pme(8)), 1, false));
  add("perturbed reaction field", perturbed(fluid(reaction_field, potential_switch, 9), 2, true));
  add("perturbed LJ-PME",
      perturbed(with_dipole(add_lj_pme(grouped(with_pme(10))), false, 1), 1, true));
  add("Gapsys", with_gapsys(perturbed(fluid(CoulombMethod::pme, force_switch, 14), 1, false)));
  add("Gapsys reaction field",
      with_gapsys(perturbed(fluid(reaction_field, potential_switch, 15), 1, false)));
  add("CHARMM switch", fluid(CoulombMethod::pme, charmm_switch, 16));
  add("CHARMM force switch",
      perturbed(mixed_potentials(fluid(CoulombMethod::pme, charmm_force_switch, 19)), 1, false));
  add("further potentials", mixed_potentials(grouped(fluid(reaction_field, force_switch, 17))));
  add("perturbed further potentials", perturbed(mixed_potentials(with_pme(18)), 1, false));
  add("sites", add_sites(with_pme(11)));
  add("no box", remove_box(add_sites(fluid(reaction_field, potential_shift, 12)), 1));
  add("no cut-off", remove_box(fluid(cutoff, none, 13), 1000));
  return all;
}

}  // namespace

INSTANTIATE_TEST_SUITE_P(Features, Features, testing::ValuesIn(fast_targets()), target_name);

const std::vector<Feature>& features() {
  static const std::vector<Feature> all = make_features();
  return all;
}

Scene feature(std::string_view name) {
  return std::ranges::find(features(), name, &Feature::name)->scene;
}

Outputs every_output(const Scene& scene, Results& r) {
  const std::size_t atoms = scene.positions.size();
  const std::size_t groups = scene.system.group_count;
  r.forces.assign(atoms, {NAN, NAN, NAN});
  for (const EnergyTerm& term : energy_terms) r.energies.*term.member = NAN;
  r.virial.fill({NAN, NAN, NAN});
  r.groups.assign(groups * groups, {NAN, NAN, NAN, NAN});
  Outputs out{r.forces, &r.energies, &r.virial};
  if (groups > 0) out.group_energies = r.groups.data();
  if (scene.system.perturbed_atoms.empty()) {
    out.potentials = r.potentials = std::vector<double>(atoms, NAN);
    out.atom_energies = r.atom_energies = r.potentials;
    out.fields = r.fields = r.forces;
    out.atom_virials = r.atom_virials = std::vector(atoms, r.virial);
  } else {
    r.dv_dlambda = {{NAN, NAN}};
    r.other_energies.assign(scene.settings.free_energy.other_states.size(), NAN);
    out.dv_dlambda = r.dv_dlambda.data();
    out.other_energies = r.other_energies.data();
  }
  return out;
}

Results everything(Engine& engine, const Scene& scene, Terms terms) {
  Results results;
  Outputs outputs = every_output(scene, results);
  outputs.terms = terms;
  engine.compute(scene.positions, scene.box, outputs);
  return results;
}

Results from_reference(const Scene& scene, Terms terms) {
  Settings settings = scene.settings;
  settings.backend = BackendKind::reference;
  Engine engine(scene.system, settings);
  return everything(engine, scene, terms);
}

testing::AssertionResult close(const Results& actual, const Results& expected, double tolerance) {
  const std::vector<verify::Field> found = verify::fields_of(actual);
  const std::vector<verify::Field> wanted = verify::fields_of(expected);
  if (found.size() != wanted.size()) return testing::AssertionFailure() << "other outputs";
  for (std::size_t f = 0; f < found.size(); ++f) {
    const std::vector<double>& values = wanted[f].values;
    if (found[f].values.size() != values.size())
      return testing::AssertionFailure() << "other " << found[f].name;
    double squares = 0;
    for (const double value : values) squares += value * value;
    const double rms = std::sqrt(squares / static_cast<double>(values.size()));
    for (std::size_t k = 0; k < values.size(); ++k) {
      if (std::abs(found[f].values[k] - values[k]) <= tolerance * (rms + std::abs(values[k])))
        continue;
      return testing::AssertionFailure()
             << found[f].name << ", " << found[f].place(k).text << ": " << found[f].values[k]
             << ", not " << values[k] << "; rms " << rms;
    }
  }
  return testing::AssertionSuccess();
}

}  // namespace nbtwin::test
