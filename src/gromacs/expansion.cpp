#include "gromacs/expansion.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "gromacs/limits.hpp"

namespace nbtwin::gromacs {
namespace {

/// The force field's types that are in use, numbered as they first appear.
class TypesInUse {
 public:
  explicit TypesInUse(const ForceField& force_field)
      : force_field_(force_field), numbers_(force_field.type_count(), -1) {}

  std::int32_t number(std::int32_t type) {
    if (numbers_[type] < 0) {
      numbers_[type] = static_cast<std::int32_t>(used_.size());
      used_.push_back(type);
    }
    return numbers_[type];
  }

  void make_table(const Location& where, System& system) const {
    if (used_.size() > max_types_in_use) {
      where.fail(fmt::format("{} atom types are in use, above the limit of {}", used_.size(),
                             max_types_in_use));
    }
    system.type_count = static_cast<std::int32_t>(used_.size());
    system.lj_table = force_field_.lj_table(used_, where);
  }

  /// grompp merges the types of one element that have the same LJ. Needs the table.
  [[nodiscard]] bool are_alike(std::int32_t s, std::int32_t t, const System& system) const {
    if (s == t) return true;
    const auto row = [&](std::int32_t type) {
      return system.lj_table.begin() + numbers_[type] * std::ssize(used_);
    };
    return force_field_.type(s).atomic_number == force_field_.type(t).atomic_number &&
           std::equal(row(s), row(s) + system.type_count, row(t));
  }

 private:
  const ForceField& force_field_;
  std::vector<std::int32_t> numbers_;
  std::vector<std::int32_t> used_;
};

void add_particles(const Topology& topology, const Perturbation& perturbation,
                   const Location& where, Input& input) {
  TypesInUse types(topology.force_field);
  System& system = input.system;
  system.charges.reserve(topology.atom_count);
  system.types.reserve(topology.atom_count);
  input.masses.reserve(topology.atom_count);
  topology.for_each_molecule([&](const Molecule& molecule, std::int32_t index) {
    for (const Atom& atom : molecule.atoms) {
      system.charges.push_back(atom.a.charge);
      system.types.push_back(types.number(atom.a.type));
      types.number(atom.b.type);
      input.masses.push_back(atom.a.mass + perturbation.mass_lambda * (atom.b.mass - atom.a.mass));
      if (atom.kind == ParticleKind::virtual_site) input.virtual_sites.push_back(index);
      ++index;
    }
  });
  types.make_table(where, system);
  if (!perturbation.is_on) return;

  // A change of mass alone also gives an atom the soft core.
  topology.for_each_molecule([&](const Molecule& molecule, std::int32_t index) {
    for (const auto& [name, residue, a, b, kind] : molecule.atoms) {
      if (a.charge != b.charge || a.mass != b.mass || !types.are_alike(a.type, b.type, system)) {
        system.perturbed_atoms.push_back({index, types.number(b.type), b.charge});
      }
      ++index;
    }
  });
}

void add_pairs(const std::vector<Pair>& pairs, std::int32_t first, System& system) {
  const auto in_b = [&](std::int32_t atom) -> const PerturbedAtom* {
    const auto found =
        std::ranges::lower_bound(system.perturbed_atoms, atom, {}, &PerturbedAtom::atom);
    return found != system.perturbed_atoms.end() && found->atom == atom ? &*found : nullptr;
  };
  for (const auto& [given, lj_in_b] : pairs) {
    ScaledPair pair = given;
    pair.i += first;
    pair.j += first;
    if (lj_in_b) {
      const double qi = system.charges[pair.i];
      const double qj = system.charges[pair.j];
      pair.charge_product = pair.charge_scale * qi * qj;
      const PerturbedAtom* i = in_b(pair.i);
      const PerturbedAtom* j = in_b(pair.j);
      if (i != nullptr || j != nullptr || *lj_in_b != pair.lj) {
        const double product = (i != nullptr ? i->charge : qi) * (j != nullptr ? j->charge : qj);
        system.perturbed_pairs.push_back(
            {std::ssize(system.pairs), pair.charge_scale * product, *lj_in_b});
      }
    }
    system.pairs.push_back(pair);
  }
}

void add_lists(const Topology& topology, const Location& where, Input& input) {
  std::vector<std::vector<Exclusion>> exclusions(topology.molecules.size());
  for (const std::size_t m : topology.molecules_in_use()) {
    exclusions[m] = all_exclusions(topology.molecules[m], where);
  }
  std::int64_t exclusion_count = 0;
  std::int64_t pair_count = std::ssize(topology.between_molecules.pairs);
  std::int64_t settle_count = 0;
  for (const Block& block : topology.blocks) {
    exclusion_count += block.copies * std::ssize(exclusions[block.molecule]);
    pair_count += block.copies * std::ssize(topology.molecules[block.molecule].pairs);
    settle_count += block.copies * std::ssize(topology.molecules[block.molecule].settles);
  }
  if (std::max(exclusion_count, pair_count) > max_listed_pairs) {
    where.fail(
        fmt::format("the system has {} exclusions and {} 1-4 pairs; the limit for each is {}",
                    exclusion_count, pair_count, max_listed_pairs));
  }
  if (settle_count > topology.atom_count) where.fail("[ settles ] has more lines than atoms");

  System& system = input.system;
  system.exclusions.reserve(exclusion_count);
  system.pairs.reserve(pair_count);
  input.settles.reserve(settle_count);
  topology.for_each_molecule([&](const Molecule& molecule, std::int32_t first) {
    for (const auto [i, j] : exclusions[&molecule - topology.molecules.data()]) {
      system.exclusions.push_back({first + i, first + j});
    }
    add_pairs(molecule.pairs, first, system);
    for (const Settle& settle : molecule.settles) {
      input.settles.push_back({first + settle.oxygen, settle.d_oh, settle.d_hh});
    }
  });
  add_pairs(topology.between_molecules.pairs, 0, system);
}

void add_sites(const Topology& topology, const Location& where, Input& input) {
  std::int64_t count = 0;
  for (const Block& block : topology.blocks) {
    const Molecule& molecule = topology.molecules[block.molecule];
    if (input.site_problem.empty()) input.site_problem = molecule.site_problem;
    count += block.copies * std::ssize(molecule.sites);
  }
  if (count > max_site_atoms_per_atom * topology.atom_count) {
    input.site_problem = where.says(
        fmt::format("the virtual sites have {} entries, above the limit of {} for each atom", count,
                    max_site_atoms_per_atom));
  }
  if (!input.site_problem.empty()) return;
  input.site_constructions.reserve(count);
  topology.for_each_molecule([&](const Molecule& molecule, std::int32_t first) {
    for (VirtualSite site : molecule.sites) {
      site.site += first;
      for (std::int32_t& atom : site.from) atom += first;
      input.site_constructions.push_back(site);
    }
  });
}

}  // namespace

void expand(const Topology& topology, const Perturbation& perturbation, const Location& where,
            Input& input) {
  add_particles(topology, perturbation, where, input);
  add_lists(topology, where, input);
  add_sites(topology, where, input);
}

}  // namespace nbtwin::gromacs
