// Reads the topology in a .tpr file.
#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "gromacs/limits.hpp"
#include "gromacs/tpr_file.hpp"
#include "gromacs/tpr_functions.hpp"

namespace nbtwin::gromacs::tpr {
namespace {

/// Every atom may refer to one name, and keeps a copy.
constexpr std::size_t longest_name = 200;

class TopologyReader {
 public:
  TopologyReader(BinaryReader& in, Contents& contents)
      : in_(in),
        contents_(contents),
        topology_(contents.topology),
        functions_(functions_of(contents.format)) {}

  void read() {
    for (std::int32_t n = in_.count(); n > 0; --n)
      names_.push_back(in_.string().substr(0, longest_name));
    contents_.frame.title = name();
    read_force_field();
    for (std::int32_t n = in_.count(); n > 0; --n) topology_.molecules.push_back(read_molecule());
    read_blocks();
    if (in_.flag()) read_interactions(topology_.between_molecules, topology_.atom_count);
    if (contents_.format < since::no_atomic_numbers) in_.skip_ints(in_.count());
    const std::int32_t maps = in_.count();
    const std::int64_t map_edge = in_.int32();
    for (std::int64_t k = 0; k < 4 * std::int64_t{maps} && map_edge != 0; ++k) {
      in_.skip_reals(map_edge * map_edge);
    }
    read_groups();
    if (contents_.format >= since::exclusion_group) {
      for (std::int64_t n = in_.int64(); n > 0; --n) {
        contents_.exclusion_group.push_back(in_.index(topology_.atom_count, "atom"));
      }
    }
  }

 private:
  /// The parameters of one function.
  struct Parameters {
    std::int32_t function = 0;
    std::int32_t first = 0;  ///< In `values_`, if the function is used.
  };

  const std::string& name() { return names_[in_.index(names_.size(), "name")]; }

  void read_force_field() {
    const std::int32_t type_count = in_.count();
    if (std::cmp_greater(type_count, max_types_in_use)) {
      in_.where().fail(fmt::format("{} atom types are in use, above the limit of {}", type_count,
                                   max_types_in_use));
    }
    for (std::int32_t n = in_.count(); n > 0; --n) {
      parameters_.push_back({in_.index(functions_.size(), "function")});
    }
    if (const double power = in_.float64(); power != 12) {
      in_.where().fail(fmt::format("a repulsion power of {} is not supported, only 12", power));
    }
    fudge_qq_ = in_.decimal();

    // The table of type pairs comes first.
    std::vector<LjPair> table;
    const std::int64_t table_size = std::int64_t{type_count} * type_count;
    for (Parameters& entry : parameters_) {
      if (entry.function == buckingham) {
        in_.where().fail("the Buckingham potential (nbfunc 2) is not supported");
      }
      const Function& function = functions_[entry.function];
      if (function.atoms == 0 || (function.use == Use::lj) != (std::ssize(table) < table_size)) {
        in_.damaged(fmt::format("function {} is out of place", entry.function));
      }
      in_.skip_ints(function.ints);
      if (function.use == Use::none) {
        in_.skip_reals(function.reals);
      } else if (function.use == Use::lj) {
        table.push_back({in_.decimal(), in_.decimal()});
      } else {
        entry.first = static_cast<std::int32_t>(values_.size());
        for (int k = 0; k < function.reals; ++k) values_.push_back(in_.decimal());
        if (std::ssize(values_) > max_listed_pairs) in_.damaged("there are too many parameters");
      }
    }
    if (std::ssize(table) < table_size) in_.damaged("the LJ table is incomplete");
    topology_.force_field = ForceField::from_table(type_count, std::move(table));
  }

  AtomState read_state() {
    const double mass = in_.decimal();
    return {.charge = in_.decimal(), .mass = mass};
  }

  Atom read_atom() {
    Atom atom{.a = read_state(), .b = read_state()};
    for (AtomState* state : {&atom.a, &atom.b}) {
      state->type = in_.uint16();
      if (std::cmp_greater_equal(state->type, topology_.force_field.type_count())) {
        in_.damaged(fmt::format("there is no atom type {}", state->type));
      }
    }
    constexpr std::array kinds{ParticleKind::atom, ParticleKind::atom, ParticleKind::shell,
                               ParticleKind::shell, ParticleKind::virtual_site};
    atom.kind = kinds[in_.index(kinds.size(), "kind of particle")];
    return atom;
  }

  Molecule read_molecule() {
    Molecule molecule{.name = name()};
    const std::int32_t atom_count = in_.count();
    const std::int32_t residue_count = in_.count();
    std::vector<std::int32_t> residue_of;
    for (std::int32_t k = 0; k < atom_count; ++k) {
      molecule.atoms.push_back(read_atom());
      residue_of.push_back(in_.index(residue_count, "residue"));
      in_.skip_ints(1);  // The atomic number.
    }
    for (Atom& atom : molecule.atoms) atom.name = name();
    in_.skip_ints(std::int64_t{2} * atom_count);  // The names of the types.

    std::vector<std::pair<std::string, std::int32_t>> residues;
    for (std::int32_t k = 0; k < residue_count; ++k) {
      residues.emplace_back(name(), 0);
      residues.back().second = in_.int32();
      static_cast<void>(in_.uint8());  // The insertion code.
    }
    std::vector<std::int32_t>& numbers = contents_.residue_numbers.emplace_back();
    for (std::int32_t k = 0; k < atom_count; ++k) {
      molecule.atoms[k].residue = residues[residue_of[k]].first;
      if (residue_count > 1) numbers.push_back(residues[residue_of[k]].second);
    }
    read_interactions(molecule, atom_count);
    in_.skip_ints(std::int64_t{in_.count()} + 1);  // Charge groups.
    read_exclusions(molecule);
    return molecule;
  }

  void read_interactions(Molecule& molecule, std::size_t atom_count) {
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
        add_interaction(function, atom_count, molecule);
      }
    }
  }

  void add_interaction(const Function& function, std::size_t atom_count, Molecule& molecule) {
    const Parameters& entry = parameters_[in_.index(parameters_.size(), "parameter set")];
    if (&functions_[entry.function] != &function) {
      in_.damaged("an interaction has the parameters of another function");
    }
    std::array<double, 5> p{};
    std::copy_n(values_.begin() + entry.first, function.reals, p.begin());
    std::array<std::int32_t, 5> atoms{};
    for (int k = 0; k < function.atoms; ++k) atoms[k] = in_.index(atom_count, "atom");
    const auto [i, j, k, l, m] = atoms;

    if (function.use == Use::pair) {
      molecule.pairs.push_back({{i, j, 0, {p[0], p[1]}, fudge_qq_}, LjPair{p[2], p[3]}});
    } else if (function.use == Use::charged_pair) {
      molecule.pairs.push_back({{i, j, p[0] * p[1] * p[2], {p[3], p[4]}}});
    } else if (function.use == Use::plain_pair) {
      molecule.pairs.push_back({{i, j, p[0] * p[1], {p[2], p[3]}, 0, true}});
    } else if (function.use == Use::site) {
      molecule.sites.push_back({i, function.site, {j, k, l, m}, {p[0], p[1], p[2]}});
    } else if (j == i + 1 && k == i + 2) {
      molecule.settles.push_back({i, p[0], p[1]});
    } else {
      in_.damaged("the atoms of a rigid water do not follow each other");
    }
  }

  void read_exclusions(Molecule& molecule) {
    const std::size_t atoms = molecule.atoms.size();
    if (std::cmp_not_equal(in_.count(), atoms)) in_.damaged("exclusions and atoms differ in count");
    const std::int32_t entries = in_.count();
    // Each is listed from both sides, and each atom excludes itself.
    if (std::cmp_greater(entries, 2 * max_molecule_exclusions + atoms)) {
      in_.where().fail(fmt::format("molecule type {} has more exclusions than the limit of {}",
                                   quote(molecule.name), max_molecule_exclusions));
    }
    std::vector<std::int32_t> starts(atoms + 1);
    for (std::int32_t& start : starts) start = in_.int32();
    if (starts.front() != 0 || starts.back() != entries ||
        !std::is_sorted(starts.begin(), starts.end())) {
      in_.damaged("the lists of exclusions overlap");
    }
    for (std::int32_t i = 0; std::cmp_less(i, atoms); ++i) {
      for (std::int32_t k = starts[i]; k < starts[i + 1]; ++k) {
        const std::int32_t j = in_.index(atoms, "atom");
        if (j > i) molecule.exclusions.push_back({i, j});
      }
    }
  }

  void read_blocks() {
    std::int64_t atoms = 0;
    for (std::int32_t n = in_.count(); n > 0 && atoms <= topology_.atom_count; --n) {
      const std::size_t molecule = in_.index(topology_.molecules.size(), "molecule type");
      const std::int64_t copies = in_.count();
      in_.skip_ints(1);
      for (int state = 0; state < 2; ++state) {
        in_.skip_reals(std::int64_t{3} * in_.count());  // Where restraints hold the atoms.
      }
      const std::int64_t size = copies * std::ssize(topology_.molecules[molecule].atoms);
      if (size > 0) topology_.blocks.push_back({molecule, copies, atoms});
      atoms += size;
    }
    if (atoms != topology_.atom_count || in_.int32() != atoms) {
      in_.damaged(fmt::format("the molecules do not add up to {} atoms", topology_.atom_count));
    }
  }

  void read_groups() {
    constexpr std::size_t kind_count = 10;
    std::array<std::vector<std::int32_t>, kind_count> members;
    for (std::vector<std::int32_t>& numbers : members) {
      for (std::int32_t n = in_.count(); n > 0; --n) numbers.push_back(in_.int32());
    }
    std::vector<std::string> names;
    for (std::int32_t n = in_.count(); n > 0; --n) names.push_back(name());
    std::array<Groups, kind_count> kinds;
    for (Groups& groups : kinds) {
      for (std::int32_t n = in_.count(); n > 0; --n) groups.of_atom.push_back(in_.uint8());
    }

    const auto named = [&](std::size_t kind) {
      for (const std::int32_t number : members[kind]) {
        if (number < 0 || number >= std::ssize(names)) in_.damaged("a group has no name");
        kinds[kind].names.push_back(names[number]);
      }
      return std::move(kinds[kind]);
    };
    contents_.thermostat_groups = named(0);
    contents_.energy_groups = named(1);
    contents_.motion_groups = named(6);
    contents_.quantum_groups = named(9);
    std::erase(contents_.quantum_groups.names, "rest");

    const auto& [energy_names, of_atom] = contents_.energy_groups;
    if (std::ssize(energy_names) > max_groups ||
        (!of_atom.empty() &&
         (std::ssize(of_atom) != topology_.atom_count ||
          *std::max_element(of_atom.begin(), of_atom.end()) >= energy_names.size()))) {
      in_.damaged("the energy groups do not fit the atoms");
    }
  }

  BinaryReader& in_;
  Contents& contents_;
  Topology& topology_;
  std::vector<Function> functions_;
  std::vector<std::string> names_;
  double fudge_qq_ = 1;
  std::vector<Parameters> parameters_;
  std::vector<double> values_;
};

}  // namespace

void read_topology(BinaryReader& in, Contents& contents) { TopologyReader(in, contents).read(); }

}  // namespace nbtwin::gromacs::tpr
