#include "features/mixtures.hpp"

#include <algorithm>

#include "support/geometry.hpp"

namespace nbtwin::test {
namespace {

Vec3 cross(const Vec3& u, const Vec3& v) {
  return {u[1] * v[2] - u[2] * v[1], u[2] * v[0] - u[0] * v[2], u[0] * v[1] - u[1] * v[0]};
}

/// Every seventh atom, if three others lie well for it. Its arms may be as long as the cut-off.
void make_sites(Scene& scene, Random& random) {
  const std::vector<Vec3>& x = scene.positions;
  const double reach = 0.95 * scene.settings.coulomb.cutoff;
  for (int site = 0; site < scene.atoms(); site += 7) {
    for (int attempt = 0; attempt < 3000; ++attempt) {
      const auto any = [&] { return random.integer(0, scene.atoms() - 1); };
      const int i = any(), j = any(), k = any();
      const Vec3 d = x[site] - x[i], u = x[j] - x[i], v = x[k] - x[i];
      const Vec3 n = cross(u, v);
      if (i % 7 == 0 || j % 7 == 0 || k % 7 == 0 || std::max(norm(u), norm(v)) > reach ||
          norm(n) < 0.2 * reach * reach || norm(d) > reach) {
        continue;
      }
      const Vec3 parameters =
          1 / dot(n, n) * Vec3{dot(cross(d, v), n), dot(cross(u, d), n), dot(d, n)};
      scene.system.sites.push_back({site, SiteKind::three_out, {i, j, k}, parameters});
      break;
    }
  }
}

void perturb(Scene& scene, Random& random) {
  System& system = scene.system;
  for (int atom = 0; atom < scene.atoms(); atom += random.integer(1, 8)) {
    system.perturbed_atoms.push_back({atom, random.integer(0, system.type_count - 1),
                                      random.integer(0, 1) * random.uniform(-0.8, 0.8)});
  }
  if (!system.pairs.empty()) system.perturbed_pairs = {{0, 0.1, {1e-4, 1e-8}}};
  FreeEnergySettings& f = scene.settings.free_energy;
  f.lambdas = {random.uniform(0, 1), random.uniform(0, 1)};
  f.other_states = {{0, 0}, {1, 1}};
  f.soft_core_alpha = 0.5 * random.integer(0, 2);
  f.soft_core_power = random.integer(1, 2);
  f.soft_core_coulomb = random.integer(0, 1) == 1;
  if (f.soft_core_alpha == 1 && system.pair_tables.empty() && system.buckingham_table.empty()) {
    f.soft_core_alpha = 0;
    f.soft_core = SoftCore::gapsys;
  }
}

}  // namespace

Scene mixed_potentials(Scene scene) {
  System& system = scene.system;
  const bool with_buckingham = scene.settings.lj.method != LjMethod::pme;
  if (with_buckingham) system.buckingham_table.resize(system.lj_table.size());
  for (int entry = 0; entry < std::ssize(system.lj_table); ++entry) {
    const int s = entry / system.type_count;
    const int t = entry % system.type_count;
    LjPair& lj = system.lj_table[entry];
    if (lj == LjPair{}) continue;
    if ((s + t) % 3 == 1 && s <= t) {
      const auto morse = [=](double r) {
        return (1 + s) * std::pow(1 - std::exp(-6 * (r - 0.3)), 2) - (1 + s);
      };
      system.pair_tables.push_back(tabulate({t, s}, morse, 0.24, scene.settings.lj.cutoff + 0.1));
    } else if ((s + t) % 3 == 0 && with_buckingham) {
      system.buckingham_table[entry] = {9e10 * lj.c12, 36, lj.c6};
      lj = {};
    }
  }
  return scene;
}

Scene mixed(Scene scene, unsigned options, std::uint64_t seed) {
  Random random(seed);
  const auto has = [&](Option option) { return (options & option) != 0; };
  System& system = scene.system;
  CoulombSettings& coulomb = scene.settings.coulomb;
  LjSettings& lj = scene.settings.lj;
  scene.settings.exact = has(in_exact_mode);
  coulomb.pme = {.tolerance = 1e-4, .order = 6, .spacing = 0.055 * lj.cutoff};
  if (has(with_short_coulomb)) {
    coulomb.cutoff = 0.85 * lj.cutoff;
    coulomb.pme.spacing *= 0.85;
    move_off_cutoffs(scene);
  }
  if (has(with_prolate)) {
    coulomb.pme.tolerance = seed % 2 == 0 ? 1e-3 : 1e-5;  // Two degrees of the polynomial.
    coulomb.pme.splitting = Splitting::prolate;
  }
  if (has(without_box)) {
    scene.box = {};
    if (coulomb.method == CoulombMethod::pme) coulomb.method = CoulombMethod::reaction_field;
    lj.dispersion_correction = DispersionCorrection::none;
  } else if (has(with_lj_pme)) {
    lj.method = LjMethod::pme;
    if (lj.modifier != LjModifier::none) lj.modifier = LjModifier::potential_shift;
  }
  if (coulomb.method == CoulombMethod::pme) {
    coulomb.pme.slab = has(with_slab);
    coulomb.pme.epsilon_surface = has(with_surface) ? 4 : 0;
  }
  scene.settings = applicable(scene.settings);
  for (ScaledPair& pair : system.pairs) pair.charge_scale = 0.5 * random.integer(0, 1);
  if (has(with_groups)) {
    system.group_count = 3;
    for (int atom = 0; atom < scene.atoms(); ++atom) system.groups.push_back(random.integer(0, 2));
  }
  if (has(with_potentials)) scene = mixed_potentials(scene);
  if (has(with_sites)) make_sites(scene, random);
  if (has(with_perturbation)) {
    perturb(scene, random);
  } else if (has(with_changing_charges)) {
    system.charge_limit = 4;
  }
  return scene;
}

Scene random_scene(std::uint64_t seed, bool far_exclusions) {
  Random random(seed);
  const double cutoff = random.uniform(0.7, 1.2);
  Settings settings =
      settings_with(static_cast<CoulombMethod>(std::min(random.integer(0, 4), 2)), cutoff);
  settings.lj.cutoff *= std::min(random.uniform(0.8, 1.2), 1.0);
  settings.lj.modifier = static_cast<LjModifier>(random.integer(0, 4));
  settings.lj.switch_from = 0.7 * settings.lj.cutoff;
  settings = applicable(settings);
  const Vec3 edges = cutoff * random.vector(2.02, 2.8);
  Box box = Box::rectangular(edges[0], edges[1], edges[2]);
  const double skew = 0.5 * std::min(random.integer(0, 3), 1);
  box.vectors[1][0] = random.uniform(-skew, skew) * edges[0];
  box.vectors[2][0] = random.uniform(-skew, skew) * edges[0];
  box.vectors[2][1] = random.uniform(-skew, skew) * edges[1];
  const double density = std::exp(random.uniform(std::log(2), std::log(30)));
  Scene scene = make_fluid({.box = box,
                            .settings = settings,
                            .atoms = std::min(static_cast<int>(density * box.volume()), 250),
                            .types = random.integer(1, 9),
                            .net_charge = 1.0 * random.integer(-1, 1),
                            .seed = seed});
  for (int n = random.integer(0, 4 * scene.atoms()); n > 0; --n) {
    const int i = random.integer(0, scene.atoms() - 1), j = random.integer(0, scene.atoms() - 1);
    if (far_exclusions || norm(scene.positions[i] - scene.positions[j]) < cutoff) {
      scene.system.exclusions.insert(scene.system.exclusions.end(), 1 + n % 2, {i, j});
    }
  }
  return scene;
}

System renumbered(const System& system, const std::vector<int>& order) {
  System result{.type_count = system.type_count,
                .lj_table = system.lj_table,
                .charge_limit = system.charge_limit,
                .group_count = system.group_count,
                .buckingham_table = system.buckingham_table,
                .pair_tables = system.pair_tables};
  std::vector<int> now(system.charges.size());
  for (int n = 0; n < std::ssize(order); ++n) {
    now[order[n]] = n;
    result.charges.push_back(system.charges[order[n]]);
    result.types.push_back(system.types[order[n]]);
    if (system.group_count > 0) result.groups.push_back(system.groups[order[n]]);
    if ((n + 1) % now.size() != 0) continue;

    for (const auto [i, j] : system.exclusions) result.exclusions.push_back({now[i], now[j]});
    for (const auto& [pair, product, lj] : system.perturbed_pairs)
      result.perturbed_pairs.push_back({pair + std::ssize(result.pairs), product, lj});
    for (ScaledPair pair : system.pairs) {
      pair.i = now[pair.i];
      pair.j = now[pair.j];
      result.pairs.push_back(pair);
    }
    for (const auto [atom, type, charge] : system.perturbed_atoms)
      result.perturbed_atoms.push_back({now[atom], type, charge});
    for (VirtualSite site : system.sites) {
      site.site = now[site.site];
      for (std::int32_t& atom : site.from) atom = now[atom];
      result.sites.push_back(site);
    }
  }
  return result;
}

}  // namespace nbtwin::test
