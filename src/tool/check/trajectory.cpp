// Only integers, + - * / and sqrt are used here, since a platform's other functions round as they
// please.
#include <algorithm>
#include <cmath>
#include <cstdint>
#include <utility>

#include "base/float_environment.hpp"
#include "base/vector.hpp"
#include "tool/check/cases.hpp"

namespace nbtwin::regression {
namespace {

/// How far the molecules have drifted at each step, in nm. With the buffers of the cases, that
/// renews the lists as `step_count` says.
constexpr std::array<double, step_count> drift{0, 0.008, 0.03, 0.07, 0.075};
constexpr std::array<double, step_count> hops{0, 1, 1, 2, 3};  ///< Of the fast atom, in sites.
constexpr int second_search = 3;
constexpr double last_box_scale = 255.0 / 256;

constexpr int chain_length = 5;
constexpr int sites_of_chain = 3;
enum Type : std::int32_t { bare, oxygen, ion, first_chain_type };

/// Multiples of 2^-18 nm are floats up to 64 nm, and so are their differences.
double snapped(double x) { return (x + 0x1.8p34) - 0x1.8p34; }
Double3 snapped(const Double3& v) { return {snapped(v.x), snapped(v.y), snapped(v.z)}; }
Vec3 as_array(const Double3& v) { return {v.x, v.y, v.z}; }
Double3 unit(const Double3& v) { return (1 / std::sqrt(norm2(v))) * v; }

/// Knuth's 64-bit linear congruential generator, of which only the upper bits are used.
class Random {
 public:
  explicit Random(std::uint64_t seed) : state_(seed) {}

  /// In [-1, 1).
  double signed_unit() {
    state_ = state_ * 6364136223846793005U + 1442695040888963407U;
    return static_cast<double>(state_ >> 32U) * 0x1p-31 - 1;
  }
  int below(int count) { return static_cast<int>((signed_unit() + 1) / 2 * count); }
  Double3 in_cube() { return {signed_unit(), signed_unit(), signed_unit()}; }

 private:
  std::uint64_t state_;
};

struct Molecule {
  Double3 site;  ///< In fractions of the lattice.
  Double3 jitter, velocity;
  std::vector<Double3> atoms;  ///< From the site.
};

/// One copy of the system.
class Tile {
 public:
  explicit Tile(const Recipe& recipe) : recipe_(recipe), random_(recipe.seed) {
    make_lj_table();
    replace_lj();
    const auto [nx, ny, nz] = recipe.sites;
    for (int row = 0; row < ny * nz; ++row) {
      for (int x = 0; x < nx;) {
        const Int3 site{x, row % ny, row / ny};
        molecules.push_back({{(site.x + 0.5) / nx, (site.y + 0.5) / ny, (site.z + 0.5) / nz},
                             0.015 * random_.in_cube(),
                             Double3{0.48, -0.6, 0.64} + 0.25 * random_.in_cube(),
                             {}});
        const int kind = random_.below(16);
        if (kind < 2 && x + sites_of_chain <= nx) {
          add_chain();
          x += sites_of_chain;
        } else {
          kind == 2 ? add_ion() : add_water();
          ++x;
        }
      }
    }
    system.charges[last_ion_] += recipe.net_charge - (ions_ % 2 == 0 ? 0 : ion_charge);
    if (recipe.fast_atom) {
      molecules.emplace_back();
      add_atom({0, 0, 0}, 0.25, bare, 0);
    }
    if (recipe.far_partners) add_far_partners();
    if (recipe.perturbed) perturb();
    system.charge_limit = recipe.changing_charges ? 2 : 0;
    system.group_count = recipe.groups;
    for (int atom = 0; atom < atoms() && recipe.groups > 0; ++atom) {
      system.groups.push_back(atom / 50 % recipe.groups);
    }
  }

  System system;
  std::vector<Molecule> molecules;

 private:
  static constexpr double ion_charge = 0.5;

  [[nodiscard]] std::int32_t atoms() const { return static_cast<int>(system.charges.size()); }

  void make_lj_table() {
    std::vector<LjPair> own{{0, 0}, {2.6e-3, 2.6e-6}, {7e-4, 4e-7}};
    for (int k = 0; k < recipe_.chain_types; ++k) {
      own.push_back({2e-3 + 1e-3 * random_.signed_unit(), 2e-6 + 1e-6 * random_.signed_unit()});
    }
    system.type_count = static_cast<std::int32_t>(own.size());
    for (const LjPair& a : own) {
      for (const LjPair& b : own) {
        system.lj_table.push_back({std::sqrt(a.c6 * b.c6), std::sqrt(a.c12 * b.c12)});
      }
    }
    // One pair that follows no combination rule.
    system.lj_table[oxygen * own.size() + ion] =
        system.lj_table[ion * own.size() + oxygen] = {1.1e-3, 1.5e-6};
  }

  /// By potentials that are as repulsive at 0.3 nm.
  void replace_lj() {
    const Vdw vdw = recipe_.vdw;
    if (vdw == Vdw::buckingham || vdw == Vdw::all_three)
      system.buckingham_table.resize(system.lj_table.size());
    for (std::int32_t s = oxygen; s < system.type_count && vdw != Vdw::lj; ++s) {
      for (std::int32_t t = oxygen; t < system.type_count; ++t) {
        const std::size_t entry = static_cast<std::size_t>(s) * system.type_count + t;
        if (vdw > Vdw::tables && s != ion && t != ion) continue;
        const LjPair lj = std::exchange(system.lj_table[entry], {});
        if (vdw == Vdw::buckingham || (vdw == Vdw::all_three && (s + t) % 2 == 0)) {
          system.buckingham_table[entry] = {9.2e10 * lj.c12, 36, lj.c6};
        } else if (s <= t) {
          add_table({s, t}, lj);
        }
      }
    }
  }

  /// Of a 9-6 potential. The nearest pairs are below its first point.
  void add_table(const std::array<std::int32_t, 2>& types, const LjPair& lj) {
    PairTable& table = system.pair_tables.emplace_back(PairTable{types});
    for (int k = 0; k < 400; ++k) {
      const double r = 0.28 + 0.002 * k;
      const double r3 = r * r * r;
      table.distances.push_back(r);
      table.energies.push_back((37 * lj.c12 / r3 - lj.c6) / (r3 * r3));
    }
  }

  /// The atom is excluded from the `partners` before it.
  void add_atom(const Double3& offset, double charge, std::int32_t type, int partners) {
    for (int back = 1; back <= partners; ++back) {
      system.exclusions.push_back({atoms() - back, atoms()});
    }
    molecules.back().atoms.push_back(snapped(offset));
    system.charges.push_back(charge);
    system.types.push_back(type);
  }

  void add_scaled_pair(std::int32_t i, std::int32_t j) {
    system.pairs.push_back({i, j, 0.5 * system.charges[i] * system.charges[j], {1.2e-3, 1.1e-6}});
    if (!recipe_.changing_charges && !recipe_.perturbed) return;
    system.pairs.back().charge_scale = j % 3 == 0 ? 0 : 0.5;
    system.pairs.back().counts_as_short_range = j % 5 == 0;
  }

  /// The last atom, from the molecule's first few.
  void build_site(SiteKind kind, const std::array<double, 3>& parameters) {
    const std::int32_t first = atoms() - static_cast<int>(molecules.back().atoms.size());
    if (kind != SiteKind::weighted) {
      return system.sites.push_back(
          {atoms() - 1, kind, {first, first + 1, first + 2, first + 3}, parameters});
    }
    for (int k = 0; k < 3; ++k)
      system.sites.push_back({atoms() - 1, kind, {first + k}, {parameters[k]}});
  }

  /// Some molecules vanish; in others the atoms change.
  void perturb() {
    for (int atom = 0; atom < 90; ++atom) {
      const std::int32_t type = system.types[atom];
      system.perturbed_atoms.push_back(
          atom < 45 ? PerturbedAtom{atom, bare, 0}
                    : PerturbedAtom{atom, type == bare ? bare : ion, system.charges[atom] / 2});
    }
    system.perturbed_pairs = {{1, 0, {}}, {6, 0.05, {1e-3, 1e-6}}};
  }

  void add_water() {
    const Double3 axis = unit(random_.in_cube());
    const Double3 other = random_.in_cube();
    const double along = other.x * axis.x + other.y * axis.y + other.z * axis.z;
    const Double3 across = unit(other - along * axis);
    const Double3 hydrogen = 0.058 * axis + 0.078 * across;
    const double shell = recipe_.zero_distance ? -1.1 : 0;
    add_atom({0, 0, 0}, recipe_.virtual_sites ? 0 : -0.82 - shell, oxygen, 0);
    add_atom(hydrogen, 0.41, bare, 1);
    add_atom(0.058 * axis - 0.078 * across, 0.41, bare, 2);
    if (recipe_.virtual_sites) add_atom(0.015 * axis, -0.82, bare, 3);
    if (recipe_.built_sites) {
      constexpr std::array<std::array<double, 3>, 7> parameters{
          {{}, {0.15}, {0.015}, {0.13, 0.13}, {0.5, 0.015}, {0.01, 0.012}, {0.1, 0.1, 1.5}}};
      const std::size_t kind = molecules.size() % parameters.size();
      build_site(static_cast<SiteKind>(kind), parameters[kind]);
    }
    if (recipe_.zero_distance) {
      // A charged shell, excluded from its core; and a dummy that is excluded from nothing.
      add_atom({0, 0, 0}, shell, bare, 3);
      if (random_.below(4) == 0) add_atom(hydrogen, 0, bare, 0);
    }
  }

  void add_ion() {
    last_ion_ = atoms();
    add_atom({0, 0, 0}, ions_++ % 2 == 0 ? ion_charge : -ion_charge, ion, 0);
  }

  void add_chain() {
    constexpr std::array<double, chain_length> charges{0.3, -0.45, 0, 0.35, -0.2};
    for (int k = 0; k < chain_length; ++k) {
      const Double3 offset = Double3{0.155 * k, 0, 0} + 0.012 * random_.in_cube();
      add_atom(offset, charges[k], first_chain_type + random_.below(recipe_.chain_types),
               std::min(k, 3));
      if (k >= 3) add_scaled_pair(atoms() - 4, atoms() - 1);
    }
    if (!recipe_.built_sites) return;
    add_atom({0, 0, 0}, 0.25, bare, chain_length);
    build_site(molecules.size() % 2 == 0 ? SiteKind::four_fd : SiteKind::four_fdn,
               {0.3, 0.4, 0.02});
    add_atom({0, 0, 0}, -0.25, bare, chain_length + 1);
    build_site(SiteKind::weighted, {0.5, 0.25, 0.25});
    system.sites[system.sites.size() - 2].from[0] = atoms() - 2;  // A site of a site.
  }

  void add_far_partners() {
    for (int i = 0; i + 300 < atoms(); i += 7) {
      const int j = i + 100 + random_.below(200);
      system.exclusions.push_back({i, j});
      if (i % 2 == 0) add_scaled_pair(i, j);
    }
  }

  const Recipe& recipe_;
  Random random_;
  int ions_ = 0;
  std::int32_t last_ion_ = 0;
};

/// The cell that the sites take up as a liquid, or else the gas's.
Triangular<double> cell_of(const Recipe& recipe, bool liquid, double scale) {
  const auto [nx, ny, nz] = recipe.sites;
  const double spacing = recipe.triclinic ? 0.34 : 0.3125;
  const Double3 side =
      scale * (liquid ? spacing * Int3{nx, ny, nz}.as<double>()
                      : Double3{recipe.gas_box[0], recipe.gas_box[1], recipe.gas_box[2]});
  // Nearly a truncated octahedron, in which no element is zero.
  const Triangular<double> shape = recipe.triclinic
                                       ? Triangular<double>{1, 0.33, 0.94, -0.33, 0.46, 0.82}
                                       : Triangular<double>{1, 0, 1, 0, 0, 1};
  return {snapped(side.x * shape.ax), snapped(side.y * shape.bx), snapped(side.y * shape.by),
          snapped(side.z * shape.cx), snapped(side.z * shape.cy), snapped(side.z * shape.cz)};
}

Configuration configuration_at(const Recipe& recipe, const Tile& tile, int step) {
  const double scale = step == step_count - 1 && !recipe.no_box ? last_box_scale : 1;
  const bool liquid = recipe.filling == Filling::liquid;
  const bool drop = recipe.filling == Filling::condensing && step >= second_search;
  const Triangular<double> cell = cell_of(recipe, liquid, scale);
  const Triangular<double> occupied = cell_of(recipe, liquid || drop, scale);
  const int n = recipe.copies;

  Configuration result;
  result.box.vectors = {{{n * cell.ax, 0, 0},
                         {n * cell.bx, n * cell.by, 0},
                         {n * cell.cx, n * cell.cy, n * cell.cz}}};
  for (int copy = 0; copy < n * n * n; ++copy) {
    for (std::size_t k = 0; k < tile.molecules.size(); ++k) {
      const Molecule& molecule = tile.molecules[k];
      // Some molecules lie outside the box, as they do in a run that never wraps them.
      Int3 outside = k % 11 == 0 ? Int3{-n, n, 2 * n} : Int3{0, 0, 0};
      if (recipe.no_box && k == 0) outside.y = -24;  // One has evaporated.
      const Int3 image = Int3{copy % n, copy / n % n, copy / n / n} + outside;
      Double3 site = molecule.site;
      if (recipe.fast_atom && k + 1 == tile.molecules.size()) site.y = hops[step] / recipe.sites[1];
      const Double3 centre =
          cell.apply(image.as<double>()) +
          snapped(occupied.apply(site) + molecule.jitter + drift[step] * molecule.velocity);
      for (const Double3& atom : molecule.atoms)
        result.positions.push_back(as_array(centre + atom));
    }
  }
  if (recipe.no_box) result.box = {};
  for (std::size_t atom = 0; atom < tile.system.charges.size() && recipe.changing_charges; ++atom) {
    result.charges.push_back(tile.system.charges[atom] +
                             step * (static_cast<double>(atom % 3) - 1) / 64);
  }
  return result;
}

}  // namespace

Trajectory::Trajectory(const Recipe& recipe) {
  const FloatEnvironment modes;
  const Tile tile(recipe);
  const System& one = tile.system;
  system = one;
  for (int copy = 1; copy < recipe.copies * recipe.copies * recipe.copies; ++copy) {
    const auto first = static_cast<std::int32_t>(system.charges.size());
    system.charges.insert(system.charges.end(), one.charges.begin(), one.charges.end());
    system.types.insert(system.types.end(), one.types.begin(), one.types.end());
    for (const auto [i, j] : one.exclusions) system.exclusions.push_back({first + i, first + j});
    for (const ScaledPair& pair : one.pairs) {
      system.pairs.push_back({first + pair.i, first + pair.j, pair.charge_product, pair.lj});
    }
  }
  for (int step = 0; step < step_count; ++step) steps[step] = configuration_at(recipe, tile, step);
}

}  // namespace nbtwin::regression
