#include "gromacs/decoupling.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "gromacs/limits.hpp"

namespace nbtwin::gromacs {
namespace {

/// Turns every pair that is not excluded into a plain pair, which no lambda reaches.
void fix_inner_pairs(const ForceField& force_field, const Location& where, Molecule& molecule) {
  const std::vector<Atom>& atoms = molecule.atoms;
  if (atoms.size() > max_decoupled_atoms) {
    where.fail(
        fmt::format("molecule type {} has {} atoms; with couple-intramol = no the limit is {}",
                    quote(molecule.name), atoms.size(), max_decoupled_atoms));
  }
  std::vector<std::int32_t> types;
  std::vector<std::size_t> rows;
  for (const Atom& atom : atoms) {
    rows.push_back(std::ranges::find(types, atom.a.type) - types.begin());
    if (rows.back() == types.size()) types.push_back(atom.a.type);
  }
  const std::vector<LjPair> table = force_field.lj_table(types, where);

  const std::vector<Exclusion> excluded = all_exclusions(molecule, where);
  auto next = excluded.begin();
  for (std::int32_t i = 0; i < std::ssize(atoms); ++i) {
    for (std::int32_t j = i + 1; j < std::ssize(atoms); ++j) {
      if (next != excluded.end() && next->i == i && next->j == j) {
        ++next;
        continue;
      }
      molecule.exclusions.push_back({i, j});
      molecule.pairs.push_back({{.i = i,
                                 .j = j,
                                 .charge_product = atoms[i].a.charge * atoms[j].a.charge,
                                 .lj = table[rows[i] * types.size() + rows[j]],
                                 .counts_as_short_range = true}});
    }
  }
}

}  // namespace

void decouple(const Decoupling& decoupling, const Location& where, Topology& topology) {
  if (decoupling.molecule.empty()) return;
  const std::int32_t no_lj = topology.force_field.add_type_without_lj();
  bool found = false;
  for (const std::size_t index : topology.molecules_in_use()) {
    Molecule& molecule = topology.molecules[index];
    if (molecule.name != decoupling.molecule && lower_case(decoupling.molecule) != "system")
      continue;
    found = true;
    for (Pair& pair : molecule.pairs) {
      pair.in_a.charge_scale = 0;
      pair.lj_in_b.reset();
    }
    if (!decoupling.within_molecule) fix_inner_pairs(topology.force_field, where, molecule);
    for (Atom& atom : molecule.atoms) {
      if (atom.a.charge != atom.b.charge || atom.a.type != atom.b.type) {
        where.fail(fmt::format("atom {} of molecule type {} has a state B in the topology too",
                               &atom - molecule.atoms.data() + 1, quote(molecule.name)));
      }
      if (!decoupling.has_charges[0]) atom.a.charge = 0;
      if (!decoupling.has_charges[1]) atom.b.charge = 0;
      if (!decoupling.has_lj[0]) atom.a.type = no_lj;
      if (!decoupling.has_lj[1]) atom.b.type = no_lj;
    }
  }
  if (!found) {
    where.fail(fmt::format("couple-moltype is {}, but [ molecules ] has none of that type",
                           quote(decoupling.molecule)));
  }
}

}  // namespace nbtwin::gromacs
