#include "support/scenes.hpp"

#include <algorithm>
#include <numeric>
#include <stdexcept>

#include "plan/validation.hpp"
#include "support/geometry.hpp"

namespace nbtwin::test {
namespace {

void choose_lj(System& system, int types, Random& random) {
  std::vector<std::array<double, 2>> parameters(types);
  for (int type = 0; type < types; ++type) {
    parameters[type] = {random.uniform(0.18, 0.26), type % 3 == 2 ? 0 : random.uniform(0.3, 1.2)};
  }
  system.type_count = types;
  system.lj_table = combine_lj(CombinationRule::lorentz_berthelot, parameters);
  // An override may give LJ to a type that has none with itself.
  for (int n = 0; n < types / 4; ++n) {
    const int s = random.integer(0, types - 1);
    const int t = random.integer(0, types - 1);
    system.lj_table[s * types + t] =
        system.lj_table[t * types + s] = {random.uniform(0, 1e-3), random.uniform(1e-8, 3e-7)};
  }
}

/// Adds up to `length` atoms; fewer if the chain runs into others.
void grow_chain(Scene& scene, int length, const Fluid& fluid, Random& random) {
  const int first = scene.atoms();
  const Images images(scene.box);
  for (int attempt = 0; attempt < 50 && scene.atoms() < first + length; ++attempt) {
    const int i = scene.atoms();
    const Vec3 x = i == first
                       ? point_in(scene.box, random.vector(0, 1))
                       : scene.positions.back() + random.uniform(0.1, 0.15) * random.direction();
    const auto bonded_from = scene.positions.begin() + std::max(first, i - 2);
    const auto touches = [&](const Vec3& y) { return images.within(x - y, contact_distance); };
    if (std::any_of(scene.positions.begin(), bonded_from, touches)) continue;

    const bool charged = random.uniform(0, 1) >= fluid.uncharged_share;
    const double charge = charged ? random.uniform(-0.8, 0.8) : 0;
    scene.add_atom(x, charge, random.integer(0, fluid.types - 1));
    for (int j = std::max(first, i - 3); j < i; ++j) scene.system.exclusions.push_back({j, i});
    if (i - 3 >= first) {
      scene.system.pairs.push_back({i - 3,
                                    i,
                                    charge * scene.system.charges[i - 3] / 1.2,
                                    {random.uniform(0, 3e-4), random.uniform(0, 5e-8)}});
    }
  }
}

void set_net_charge(std::vector<double>& charges, double net) {
  const auto charged = static_cast<double>(charges.size() - std::ranges::count(charges, 0.0));
  const double excess = std::accumulate(charges.begin(), charges.end(), 0.0) - net;
  for (double& charge : charges) {
    if (charge != 0) charge -= excess / charged;
  }
}

}  // namespace

Vec3 Random::direction() {
  for (;;) {
    const Vec3 v = vector(-1, 1);
    if (norm(v) > 0.1 && norm(v) < 1) return 1 / norm(v) * v;
  }
}

Settings settings_with(CoulombMethod method, double cutoff) {
  Settings settings;
  settings.coulomb.method = method;
  settings.coulomb.cutoff = settings.lj.cutoff = cutoff;
  return settings;
}

Settings applicable(const Settings& settings) { return without_ineffective(settings); }

Scene empty_scene(const Box& box, const Settings& settings) {
  Scene scene{.settings = settings, .box = box};
  scene.system.type_count = 2;
  scene.system.lj_table = {{2.6e-3, 2.6e-6}, {}, {}, {}};
  return scene;
}

void add_pile(Scene& scene, const Vec3& centre, int edge, double spacing, double charge) {
  const auto from_middle = [&](int index) { return index % edge - (edge - 1) / 2.0; };
  for (int n = 0; n < edge * edge * edge; ++n) {
    const Vec3 site{from_middle(n), from_middle(n / edge), from_middle(n / (edge * edge))};
    scene.add_atom(centre + spacing * site, charge, 1);
  }
}

Scene make_fluid(const Fluid& fluid) {
  Random random(fluid.seed);
  Scene scene{.settings = fluid.settings, .box = fluid.box};
  choose_lj(scene.system, fluid.types, random);
  for (int chains = 0; scene.atoms() < fluid.atoms; ++chains) {
    if (chains > 10 * fluid.atoms) throw std::invalid_argument("the fluid is too dense");
    const int length = random.integer(1, fluid.longest_chain);
    grow_chain(scene, std::min(length, fluid.atoms - scene.atoms()), fluid, random);
  }
  set_net_charge(scene.system.charges, fluid.net_charge);
  move_off_cutoffs(scene);
  return scene;
}

Scene tiled(const Scene& tile, const std::array<int, 3>& copies) {
  Scene scene{.settings = tile.settings};
  scene.system.type_count = tile.system.type_count;
  scene.system.lj_table = tile.system.lj_table;
  for (int axis = 0; axis < 3; ++axis) {
    scene.box.vectors[axis] = copies[axis] * tile.box.vectors[axis];
    scene.settings.coulomb.pme.grid[axis] *= copies[axis];
  }
  for (int copy = 0; copy < copies[0] * copies[1] * copies[2]; ++copy) {
    const std::array cell{copy % copies[0], copy / copies[0] % copies[1],
                          copy / copies[0] / copies[1]};
    const Vec3 shift = point_in(tile.box, {1.0 * cell[0], 1.0 * cell[1], 1.0 * cell[2]});
    const int first = scene.atoms();
    for (int i = 0; i < tile.atoms(); ++i) {
      scene.add_atom(tile.positions[i] + shift, tile.system.charges[i], tile.system.types[i]);
    }
    for (const auto [i, j] : tile.system.exclusions) {
      scene.system.exclusions.push_back({first + i, first + j});
    }
    for (const ScaledPair& pair : tile.system.pairs) {
      scene.system.pairs.push_back({first + pair.i, first + pair.j, pair.charge_product, pair.lj});
    }
  }
  return scene;
}

Scene in_box(Scene scene, const Box& box) {
  for (Vec3& x : scene.positions) x = point_in(box, fractional(scene.box, x));
  scene.box = box;
  return scene;
}

}  // namespace nbtwin::test
