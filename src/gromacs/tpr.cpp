// Loads an input from a .tpr file.
#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "gromacs/assembly.hpp"
#include "gromacs/conclusion.hpp"
#include "gromacs/fixed_grid.hpp"
#include "gromacs/limits.hpp"
#include "gromacs/tpr_file.hpp"

namespace nbtwin::gromacs {
namespace {

/// grompp keeps the B columns of a topology even without free energy.
void forget_state_b(Molecule& molecule) {
  for (Atom& atom : molecule.atoms) atom.b = atom.a;
  for (Pair& pair : molecule.pairs) {
    if (pair.lj_in_b) pair.lj_in_b = pair.in_a.lj;
  }
}

/// As GROMACS writes them: molecules of one residue are numbered on from the others' highest.
std::vector<AtomLabel> labels_of(const tpr::Contents& contents) {
  const Topology& topology = contents.topology;
  std::int64_t last = 0;
  for (const std::size_t m : topology.molecules_in_use()) {
    for (const std::int64_t number : contents.residue_numbers[m]) last = std::max(last, number);
  }
  std::vector<AtomLabel> labels;
  labels.reserve(topology.atom_count);
  topology.for_each_molecule([&](const Molecule& molecule, std::int32_t /*first*/) {
    const auto& numbers = contents.residue_numbers[&molecule - topology.molecules.data()];
    if (numbers.empty()) ++last;
    for (std::size_t k = 0; k < molecule.atoms.size(); ++k) {
      const Atom& atom = molecule.atoms[k];
      labels.push_back(make_label(numbers.empty() ? last : numbers[k], atom.residue, atom.name));
    }
  });
  return labels;
}

void add_energy_groups(tpr::Groups groups, Input& input) {
  // Without `energygrps`, grompp makes one group of that name.
  if (groups.names.empty() || groups.names == std::vector<std::string>{"rest"}) return;
  input.group_names = std::move(groups.names);
  input.system.groups.assign(groups.of_atom.begin(), groups.of_atom.end());
  input.system.groups.resize(input.system.charges.size());
  input.system.group_count = static_cast<std::int32_t>(input.group_names.size());
}

void exclude_all_pairs(const std::vector<std::int32_t>& atoms, const Location& where,
                       System& system) {
  if (atoms.size() * atoms.size() / 2 > max_molecule_exclusions) {
    where.fail(
        fmt::format("a group of {} atoms that exclude each other passes the limit of {} pairs",
                    atoms.size(), max_molecule_exclusions));
  }
  for (const std::int32_t i : atoms) {
    for (const std::int32_t j : atoms) {
      if (i < j) system.exclusions.push_back({i, j});
    }
  }
}

}  // namespace

Input load_tpr(const std::filesystem::path& tpr, const std::filesystem::path& coordinates) {
  tpr::Contents contents = tpr::read(tpr);
  const std::string name = tpr.string();
  Notes notes;
  RunParameters run = interpret(MdpFile(name, std::move(contents.options)), notes);
  if (!run.perturbation.is_on) {
    for (Molecule& molecule : contents.topology.molecules) forget_state_b(molecule);
    forget_state_b(contents.topology.between_molecules);
  }

  const Box own_box = contents.frame.box;
  Coordinates frame{std::move(contents.frame)};
  if (coordinates.empty()) {
    frame.frame.labels = labels_of(contents);
  } else {
    frame = read_coordinates(coordinates, contents.topology.atom_count, notes);
  }
  Input input = assemble(std::move(run), contents.topology, name, std::move(frame),
                         coordinates.empty() ? name : coordinates.string(), notes);
  input.files = {tpr};
  if (!coordinates.empty()) input.files.push_back(coordinates);
  if (const std::string note = stretched_grid_note(input.settings, own_box, input.frame.box);
      !note.empty()) {
    input.notes.push_back(Location{coordinates.string()}.says(note));
  }
  exclude_all_pairs(contents.exclusion_group, {name}, input.system);
  add_energy_groups(std::move(contents.energy_groups), input);
  conclude(input);
  return input;
}

}  // namespace nbtwin::gromacs
