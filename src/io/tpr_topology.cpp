#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "io/limits.hpp"
#include "io/tpr_file.hpp"
#include "io/tpr_functions.hpp"

namespace nbtwin::gromacs::tpr {
namespace {

class TopologyReader {
 public:
  TopologyReader(BinaryReader& in, Contents& contents)
      : in_(in), contents_(contents), functions_(functions_of(contents.format)) {}

  void read() {
    for (std::int32_t n = in_.count(); n > 0; --n) contents_.names.push_back(in_.string());
    contents_.title = name();
    read_force_field();
    for (std::int32_t n = in_.count(); n > 0; --n) contents_.molecules.push_back(read_molecule());
    read_blocks();
    if (in_.flag()) read_interactions(contents_.between_molecules, contents_.atom_count);
    if (contents_.format < since::no_atomic_numbers) in_.skip_ints(in_.count());
    const std::int32_t maps = in_.count();
    const std::int64_t map_edge = in_.int32();
    for (std::int64_t k = 0; k < 4 * std::int64_t{maps} && map_edge != 0; ++k) {
      in_.skip_reals(map_edge * map_edge);
    }
    read_groups();
    if (contents_.format >= since::exclusion_group) {
      for (std::int64_t n = in_.int64(); n > 0; --n) {
        contents_.exclusion_group.push_back(in_.index(contents_.atom_count, "atom"));
      }
    }
  }

 private:
  /// The parameters of one function.
  struct Parameters {
    std::int32_t function = 0;
    std::int32_t first = 0;  ///< In `values_`, if the function is used.
  };

  std::int32_t name() { return in_.index(contents_.names.size(), "name"); }

  void read_force_field() {
    contents_.type_count = in_.count();
    if (std::cmp_greater(contents_.type_count, max_types_in_use)) {
      in_.where().fail(fmt::format("{} atom types are in use, above the limit of {}",
                                   contents_.type_count, max_types_in_use));
    }
    for (std::int32_t n = in_.count(); n > 0; --n) {
      parameters_.push_back({in_.index(functions_.size(), "function")});
    }
    if (const double power = in_.float64(); power != 12) {
      in_.where().fail(fmt::format("a repulsion power of {} is not supported, only 12", power));
    }
    contents_.fudge_qq = in_.decimal();

    // The table of type pairs comes first.
    const std::int64_t table = std::int64_t{contents_.type_count} * contents_.type_count;
    for (Parameters& entry : parameters_) {
      if (entry.function == buckingham) {
        in_.where().fail("the Buckingham potential (nbfunc 2) is not supported");
      }
      const Function& function = functions_[entry.function];
      if (function.atoms == 0 ||
          (function.use == Use::lj) != (std::ssize(contents_.lj_table) < table)) {
        in_.damaged(fmt::format("function {} is out of place", entry.function));
      }
      in_.skip_ints(function.ints);
      if (function.use == Use::none) {
        in_.skip_reals(function.reals);
      } else if (function.use == Use::lj) {
        contents_.lj_table.push_back({in_.decimal(), in_.decimal()});
      } else {
        entry.first = static_cast<std::int32_t>(values_.size());
        for (int k = 0; k < function.reals; ++k) values_.push_back(in_.decimal());
        if (std::ssize(values_) > max_listed_pairs) in_.damaged("there are too many parameters");
      }
    }
    if (std::ssize(contents_.lj_table) < table) in_.damaged("the LJ table is incomplete");
  }

  Atom read_atom(std::int32_t residues) {
    Atom atom{.mass = in_.decimal()};
    atom.charge[0] = in_.decimal();
    in_.skip_reals(1);  // The mass in state B.
    atom.charge[1] = in_.decimal();
    for (std::int32_t& type : atom.type) {
      type = in_.uint16();
      if (type >= contents_.type_count) in_.damaged(fmt::format("there is no atom type {}", type));
    }
    atom.particle = in_.index(5, "kind of particle");
    atom.residue = in_.index(residues, "residue");
    in_.skip_ints(1);  // The atomic number.
    return atom;
  }

  Molecule read_molecule() {
    Molecule molecule{.name = name()};
    const std::int32_t atoms = in_.count();
    const std::int32_t residues = in_.count();
    for (std::int32_t k = 0; k < atoms; ++k) molecule.atoms.push_back(read_atom(residues));
    for (Atom& atom : molecule.atoms) atom.name = name();
    in_.skip_ints(std::int64_t{2} * atoms);  // The names of the types.
    for (std::int32_t k = 0; k < residues; ++k) {
      molecule.residues.push_back({name(), in_.int32()});
      static_cast<void>(in_.uint8());  // The insertion code.
    }
    read_interactions(molecule, atoms);
    in_.skip_ints(std::int64_t{in_.count()} + 1);  // Charge groups.
    read_exclusions(molecule);
    return molecule;
  }

  void read_interactions(Molecule& molecule, std::int32_t atom_count) {
    for (const Function& function : functions_) {
      const std::int32_t numbers = in_.count();
      if (numbers == 0) continue;
      if (function.atoms == 0 || function.use == Use::lj || numbers % (function.atoms + 1) != 0) {
        in_.damaged("a list of interactions does not fit its function");
      }
      if (!function.section.empty()) molecule.other_sections.insert(function.section);
      if (function.use == Use::none) {
        in_.skip_ints(numbers);
        continue;
      }
      for (std::int32_t n = numbers / (function.atoms + 1); n > 0; --n) {
        molecule.interactions.push_back(read_interaction(function, atom_count));
      }
    }
  }

  Interaction read_interaction(const Function& function, std::int32_t atom_count) {
    const Parameters& entry = parameters_[in_.index(parameters_.size(), "parameter set")];
    if (&functions_[entry.function] != &function) {
      in_.damaged("an interaction has the parameters of another function");
    }
    Interaction line{function.use, function.site, static_cast<std::size_t>(function.atoms)};
    std::copy_n(values_.begin() + entry.first, function.reals, line.parameters.begin());
    for (int k = 0; k < function.atoms; ++k) line.atoms[k] = in_.index(atom_count, "atom");
    const auto [first, second, third, fourth, fifth] = line.atoms;
    if (function.use == Use::settle && (second != first + 1 || third != first + 2)) {
      in_.damaged("the atoms of a rigid water do not follow each other");
    }
    return line;
  }

  void read_exclusions(Molecule& molecule) {
    const std::size_t atoms = molecule.atoms.size();
    if (std::cmp_not_equal(in_.count(), atoms)) in_.damaged("exclusions and atoms differ in count");
    const std::int32_t entries = in_.count();
    // Each is listed from both sides, and each atom excludes itself.
    if (std::cmp_greater(entries, 2 * max_molecule_exclusions + atoms)) {
      in_.where().fail(fmt::format("molecule type {} has more exclusions than the limit of {}",
                                   quote(contents_.names[molecule.name]), max_molecule_exclusions));
    }
    std::vector<std::int32_t> starts(atoms + 1);
    for (std::int32_t& start : starts) start = in_.int32();
    if (starts.front() != 0 || starts.back() != entries ||
        !std::is_sorted(starts.begin(), starts.end())) {
      in_.damaged("the lists of exclusions overlap");
    }
    std::vector<std::int32_t> partners;
    for (std::int32_t i = 0; std::cmp_less(i, atoms); ++i) {
      partners.clear();
      for (std::int32_t k = starts[i]; k < starts[i + 1]; ++k) {
        if (const std::int32_t j = in_.index(atoms, "atom"); j > i) partners.push_back(j);
      }
      std::sort(partners.begin(), partners.end());
      partners.erase(std::unique(partners.begin(), partners.end()), partners.end());
      for (const std::int32_t j : partners) molecule.exclusions.push_back({i, j});
    }
  }

  void read_blocks() {
    std::int64_t atoms = 0;
    for (std::int32_t n = in_.count(); n > 0 && atoms <= contents_.atom_count; --n) {
      const Block block{in_.index(contents_.molecules.size(), "molecule type"), in_.count()};
      in_.skip_ints(1);
      for (int state = 0; state < 2; ++state) {
        in_.skip_reals(std::int64_t{3} * in_.count());  // Where restraints hold the atoms.
      }
      const std::int64_t size =
          block.copies * std::ssize(contents_.molecules[block.molecule].atoms);
      if (size > 0) contents_.blocks.push_back(block);
      atoms += size;
    }
    if (atoms != contents_.atom_count || in_.int32() != atoms) {
      in_.damaged(fmt::format("the molecules do not add up to {} atoms", contents_.atom_count));
    }
  }

  void read_groups() {
    std::array<Groups, 10> kinds;
    for (Groups& groups : kinds) {
      for (std::int32_t n = in_.count(); n > 0; --n) groups.names.push_back(in_.int32());
    }
    std::vector<std::int32_t> names;
    for (std::int32_t n = in_.count(); n > 0; --n) names.push_back(name());
    for (Groups& groups : kinds) {
      for (std::int32_t n = in_.count(); n > 0; --n) groups.of_atom.push_back(in_.uint8());
    }

    const auto checked = [&](Groups groups) {
      for (std::int32_t& number : groups.names) {
        if (number < 0 || number >= std::ssize(names)) in_.damaged("a group has no name");
        number = names[number];
      }
      return groups;
    };
    contents_.thermostat_groups = checked(std::move(kinds[0]));
    contents_.energy_groups = checked(std::move(kinds[1]));
    contents_.motion_groups = checked(std::move(kinds[6]));

    const auto& [energy_names, of_atom] = contents_.energy_groups;
    if (std::ssize(energy_names) > max_groups ||
        (!of_atom.empty() &&
         (std::ssize(of_atom) != contents_.atom_count ||
          *std::max_element(of_atom.begin(), of_atom.end()) >= energy_names.size()))) {
      in_.damaged("the energy groups do not fit the atoms");
    }
  }

  BinaryReader& in_;
  Contents& contents_;
  std::vector<Function> functions_;
  std::vector<Parameters> parameters_;
  std::vector<double> values_;
};

}  // namespace

void read_topology(BinaryReader& in, Contents& contents) { TopologyReader(in, contents).read(); }

}  // namespace nbtwin::gromacs::tpr
