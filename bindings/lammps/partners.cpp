#include "partners.hpp"

#include <algorithm>
#include <map>
#include <numbers>

namespace nbtwin::lammps {

class Partners::Finder {
 public:
  Finder(Lammps& lmp, const ForceField& field, const Kinds& kinds, const ChargeSites& sites,
         Partners& found)
      : lmp_(lmp), atoms_(*lmp.atom), field_(field), kinds_(kinds), sites_(sites), found_(found) {}

  void find_special_pairs() {
    const LAMMPS_NS::Force& force = *lmp_.force;
    for (int bonds = 1; bonds <= 3; ++bonds) {
      const double vdw = force.special_lj[bonds];
      const double coulomb = force.special_coul[bonds];
      if (atoms_.molecular == LAMMPS_NS::Atom::ATOMIC || (vdw == 1 && coulomb == 1)) continue;
      if (atoms_.molecular == LAMMPS_NS::Atom::TEMPLATE)
        lacks("special_bonds with atom_style template");
      for (int atom = 0; atom < atoms_.nlocal; ++atom) {
        const int* ends = atoms_.nspecial[atom];
        for (int k = bonds == 1 ? 0 : ends[bonds - 2]; k < ends[bonds - 1]; ++k)
          add_special_pair(atom, atoms_.special[atom][k], vdw, coulomb);
      }
    }
  }

  void find_pairs_in_molecules() {
    if (lmp_.neighbor->nex_mol == 0) return;
    for_each_pair_within(
        lmp_.neighbor->cutneighmax, [&](int atom) { return share_a_molecule(atom, atom); },
        [&](int atom, int other) {
          if (!share_a_molecule(atom, other)) return;
          if (atoms_.tag[other] == atoms_.tag[atom] ||
              lmp_.domain->closest_image(atom, other) != other)
            lacks(
                "neigh_modify exclude molecule/intra, where a molecule is in range of its own "
                "image,");
          if (!is_special(atom, atoms_.tag[other])) add_pair(atom, other, 0, 0);
        });
  }

  /// Excluded kinds may overlap. Their Coulomb term is added and taken off again, which would then
  /// leave more rounding error than force.
  void find_close_excluded_charges() {
    if (field_.coulomb_cutoff == 0 || lmp_.neighbor->nex_type + lmp_.neighbor->nex_group == 0)
      return;
    std::vector<bool> has_exclusions(kinds_.of_massless_sites());
    for (int a = 0; a < kinds_.of_massless_sites(); ++a) {
      for (int b = 0; b < kinds_.of_massless_sites(); ++b)
        has_exclusions[a] = has_exclusions[a] || kinds_.are_excluded(a, b);
    }
    for_each_pair_within(
        lmp_.neighbor->skin + field_.coulomb_cutoff / 10,
        [&](int atom) { return atoms_.q[atom] != 0 && has_exclusions[kinds_.of(atom)]; },
        [&](int atom, int other) {
          if (kinds_.are_excluded(kinds_.of(atom), kinds_.of(other))) add_pair(atom, other, 0, 0);
        });
  }

 private:
  /// Calls `use(own atom, other atom or ghost)` for those that count. With a reach that has the
  /// skin, they hold as long as LAMMPS's own lists would.
  template <class Counts, class Use>
  void for_each_pair_within(double reach, const Counts& counts, const Use& use) const {
    using Cell = std::array<double, 3>;
    const auto cell_of = [&](int atom) {
      const double* x = atoms_.x[atom];
      return Cell{std::floor(x[0] / reach), std::floor(x[1] / reach), std::floor(x[2] / reach)};
    };
    std::map<Cell, std::vector<int>> cells;
    for (int atom = 0; atom < atoms_.nlocal + atoms_.nghost; ++atom) {
      if (counts(atom)) cells[cell_of(atom)].push_back(atom);
    }
    for (int atom = 0; atom < atoms_.nlocal; ++atom) {
      const Cell own = cell_of(atom);
      for (int k = counts(atom) ? 0 : 27; k < 27; ++k) {
        const std::array shift{k % 3 - 1, k / 3 % 3 - 1, k / 9 - 1};
        const auto cell = cells.find({own[0] + shift[0], own[1] + shift[1], own[2] + shift[2]});
        if (cell == cells.end()) continue;
        for (const int other : cell->second) {
          const double* x = atoms_.x[atom];
          const double* y = atoms_.x[other];
          const Vec3 d{x[0] - y[0], x[1] - y[1], x[2] - y[2]};
          if (other != atom && d[0] * d[0] + d[1] * d[1] + d[2] * d[2] < reach * reach)
            use(atom, other);
        }
      }
    }
  }

  [[nodiscard]] bool share_a_molecule(int a, int b) const {
    const LAMMPS_NS::Neighbor& neighbor = *lmp_.neighbor;
    return std::any_of(neighbor.ex_mol_bit, neighbor.ex_mol_bit + neighbor.nex_mol, [&](int group) {
      return (atoms_.mask[a] & atoms_.mask[b] & group) != 0 &&
             atoms_.molecule[a] == atoms_.molecule[b];
    });
  }

  [[nodiscard]] bool is_special(int atom, LAMMPS_NS::tagint partner) const {
    if (atoms_.molecular != LAMMPS_NS::Atom::MOLECULAR) return false;
    const int* ends = atoms_.nspecial[atom];
    const LAMMPS_NS::tagint* all = atoms_.special[atom];
    const auto place = std::find(all, all + ends[2], partner) - all;
    const auto bonds = std::upper_bound(ends, ends + 3, place) - ends + 1;
    return bonds <= 3 &&
           (lmp_.force->special_lj[bonds] != 1 || lmp_.force->special_coul[bonds] != 1);
  }

  void add_special_pair(int atom, LAMMPS_NS::tagint partner, double vdw, double coulomb) {
    const int other = atoms_.map(partner);
    if (other >= 0) return add_pair(atom, lmp_.domain->closest_image(atom, other), vdw, coulomb);
    // It is beyond every cut-off, and only an Ewald sum goes on from there.
    if (field_.g_ewald > 0 &&
        (coulomb != 0 || sites_.has_massless_ones() || lmp_.neighbor->nex_mol > 0)) {
      refuse("special_bonds pairs atom " + std::to_string(atoms_.tag[atom]) + " with atom " +
             std::to_string(partner) + ", which is too far away; raise comm_modify cutoff");
    }
    found_.exclusions.push_back({atoms_.tag[atom], partner});
  }

  void add_pair(int atom, int other, double vdw, double coulomb) {
    const bool has_charges = field_.coulomb_cutoff > 0 && atoms_.q[atom] * atoms_.q[other] != 0;
    Remainder rest{sites_.of(atom), sites_.of(other), vdw, has_charges ? coulomb : 0};
    if (atoms_.tag[atom] < atoms_.tag[other]) {
      found_.exclusions.push_back({atoms_.tag[atom], atoms_.tag[other]});
      if (rest.own.is_massless() || rest.other.is_massless())
        found_.exclusions.push_back({sites_.id_of(rest.own), sites_.id_of(rest.other)});
    }
    if (kinds_.are_excluded(kinds_.of(atom), kinds_.of(other))) return;
    if (share_a_molecule(atom, other))
      rest = {rest.own, rest.other, 0, 0, has_charges && field_.g_ewald > 0};
    if (rest.vdw != 0 || rest.coulomb != 0 || rest.stays_on_mesh)
      found_.remainders_.push_back(rest);
  }

  Lammps& lmp_;
  LAMMPS_NS::Atom& atoms_;
  const ForceField& field_;
  const Kinds& kinds_;
  const ChargeSites& sites_;
  Partners& found_;
};

Partners::Partners(Lammps& lmp, const ForceField& field, const Kinds& kinds,
                   const ChargeSites& sites) {
  Finder finder(lmp, field, kinds, sites, *this);
  finder.find_special_pairs();
  finder.find_pairs_in_molecules();
  finder.find_close_excluded_charges();
}

void Partners::compute(Lammps& lmp, const ForceField& field, const AtomArrays& arrays,
                       Totals& totals) const {
  if (remainders_.empty()) return;
  const LAMMPS_NS::Atom& atoms = *lmp.atom;
  const double* charges = atoms.q;
  const Probe probe(lmp, *field.style);
  // Adds half of the pair's energy and virial. `term_at` takes the squared distance.
  const auto add = [&](const Site& own, const Site& other, double weight, double& total,
                       const auto& term_at) {
    const Vec3 x = own.position(atoms.x);
    const Vec3 y = other.position(atoms.x);
    const Vec3 d{x[0] - y[0], x[1] - y[1], x[2] - y[2]};
    const Term term = term_at(d[0] * d[0] + d[1] * d[1] + d[2] * d[2]);
    const Vec3 f{weight * term.force * d[0], weight * term.force * d[1],
                 weight * term.force * d[2]};
    const Stress stress{d[0] * f[0] / 2, d[1] * f[1] / 2, d[2] * f[2] / 2,
                        d[0] * f[1] / 2, d[0] * f[2] / 2, d[1] * f[2] / 2};
    own.add(arrays, f, weight * term.energy / 2, stress);
    total += weight * term.energy / 2;
    for (std::size_t k = 0; k < stress.size(); ++k) totals.stress[k] += stress[k];
  };
  const double g = field.g_ewald;
  const auto whole = [&](double r2) {
    const double energy =
        g > 0 || r2 < field.coulomb_cutoff * field.coulomb_cutoff ? 1 / std::sqrt(r2) : 0;
    return Term{energy, energy / r2};
  };
  const auto on_mesh = [&](double r2) {
    if (r2 == 0) return Term{2 * g * std::numbers::inv_sqrtpi, 0};
    const double energy = std::erf(g * std::sqrt(r2)) / std::sqrt(r2);
    return Term{energy, (energy - 2 * g * std::numbers::inv_sqrtpi * std::exp(-g * g * r2)) / r2};
  };

  for (const Remainder& rest : remainders_) {
    const int i = rest.own.atom;
    const int j = rest.other.atom;
    if (rest.vdw != 0)
      add({i}, {j}, rest.vdw, totals.vdw,
          [&](double r2) { return probe.vdw(atoms.type[i], atoms.type[j], r2); });
    if (rest.coulomb == 0 && !rest.stays_on_mesh) continue;
    const double product = lmp.force->qqrd2e * charges[i] * charges[j];
    if (rest.stays_on_mesh) {
      add(rest.own, rest.other, product, totals.coulomb, on_mesh);
    } else {
      add(rest.own, rest.other, rest.coulomb * product, totals.coulomb, whole);
    }
  }
}

}  // namespace nbtwin::lammps
