#include "gromacs/topology.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <utility>

#include "gromacs/site_line.hpp"

namespace nbtwin::gromacs {
namespace {

enum class Role {
  // Before the first molecule type.
  defaults,
  atom_types,
  nonbond_params,
  pair_types,
  bonded_types,
  // Anywhere after it.
  molecule_type,
  system,
  molecules,
  intermolecular,
  // Inside one.
  atoms,
  bonds,
  constraints,
  polarization,
  pairs,
  plain_pairs,
  exclusions,
  settles,
  virtual_sites,
  other_bonded,
};

struct Section {
  std::string_view name;
  Role role;
  std::size_t atoms = 0;  ///< Atom numbers at the start of each line.
};

constexpr auto known_sections = std::to_array<Section>({
    {"defaults", Role::defaults},
    {"atomtypes", Role::atom_types},
    {"nonbond_params", Role::nonbond_params},
    {"pairtypes", Role::pair_types},
    {"bondtypes", Role::bonded_types},
    {"constrainttypes", Role::bonded_types},
    {"angletypes", Role::bonded_types},
    {"dihedraltypes", Role::bonded_types},
    {"cmaptypes", Role::bonded_types},
    {"implicit_genborn_params", Role::bonded_types},
    {"implicit_surface_params", Role::bonded_types},
    {"moleculetype", Role::molecule_type},
    {"system", Role::system},
    {"molecules", Role::molecules},
    {"intermolecular_interactions", Role::intermolecular},
    {"atoms", Role::atoms},
    {"bonds", Role::bonds, 2},
    {"constraints", Role::constraints, 2},
    {"polarization", Role::polarization, 2},
    {"pairs", Role::pairs, 2},
    {"pairs_nb", Role::plain_pairs, 2},
    {"exclusions", Role::exclusions},
    {"settles", Role::settles, 1},
    {"virtual_sites1", Role::virtual_sites, 2},
    {"virtual_sites2", Role::virtual_sites, 3},
    {"virtual_sites3", Role::virtual_sites, 4},
    {"virtual_sites4", Role::virtual_sites, 5},
    {"virtual_sitesn", Role::virtual_sites, 1},
    {"angles", Role::other_bonded, 3},
    {"dihedrals", Role::other_bonded, 4},
    {"cmap", Role::other_bonded, 5},
    {"water_polarization", Role::other_bonded, 5},
    {"thole_polarization", Role::other_bonded, 4},
    {"position_restraints", Role::other_bonded, 1},
    {"angle_restraints", Role::other_bonded, 4},
    {"angle_restraints_z", Role::other_bonded, 2},
    {"distance_restraints", Role::other_bonded, 2},
    {"orientation_restraints", Role::other_bonded, 2},
    {"dihedral_restraints", Role::other_bonded, 4},
});

const Section& find_section(std::string_view header, const Location& where) {
  const std::string_view name = trim(header.substr(1, header.find(']') - 1));
  std::string key = folded(name);
  constexpr std::string_view old_prefix = "dummies";
  if (key.starts_with(old_prefix)) key.replace(0, old_prefix.size(), "virtualsites");
  for (const Section& section : known_sections) {
    if (folded(section.name) == key) return section;
  }
  where.fail(fmt::format("{} is not a section of a topology", quote(name)));
}

/// Whether a line of two atoms counts as a chemical bond for nrexcl.
bool excludes(Role role, const Record& line, Notes& notes) {
  if (role == Role::polarization) return true;
  if (role == Role::constraints) return function_type(line, 2, 2, notes) == 1;
  // Not the harmonic potential (6), the table without exclusions (9) or the restraint (10).
  const std::int64_t function = function_type(line, 2, 10, notes);
  return function != 6 && function < 9;
}

class Parser {
 public:
  Parser(bool with_b, Notes& notes) : with_b_(with_b), notes_(notes) {}

  void read(std::string_view text, const Location& where) {
    if (text.starts_with('[')) {
      enter(find_section(text, where), where);
    } else if (section_ != nullptr) {
      read_line({where, split(text)});
    }
  }

  Topology finish(const Location& where) {
    if (!has_molecules_) where.fail("the topology ends without a line in [ molecules ]");
    return std::move(topology_);
  }

 private:
  void enter(const Section& section, const Location& where) {
    const auto misplaced = [&](std::string_view rule) {
      where.fail(fmt::format("[ {} ] must come {}", section.name, rule));
    };
    if (section.role < Role::molecule_type) {
      if (!topology_.molecules.empty()) misplaced("before the first [ moleculetype ]");
      if (section.role != Role::defaults && !topology_.force_field.has_defaults()) {
        misplaced("after [ defaults ]; is the force field included first?");
      }
    } else if (section.role == Role::intermolecular) {
      if (!has_molecules_) misplaced("after [ molecules ]");
      intermolecular_ = true;
    } else if (section.role >= Role::atoms && topology_.molecules.empty()) {
      misplaced("after a [ moleculetype ] line");
    } else if (intermolecular_ && (section.role <= Role::atoms || section.role == Role::settles ||
                                   section.role == Role::virtual_sites)) {
      misplaced("before [ intermolecular_interactions ]");
    }
    section_ = &section;
  }

  void read_line(const Record& line) {
    ForceField& force_field = topology_.force_field;
    switch (section_->role) {
      case Role::defaults:
        return force_field.read_defaults(line, notes_);
      case Role::atom_types:
        return force_field.read_atom_type(line, notes_);
      case Role::nonbond_params:
        return force_field.read_nonbond_params(line, notes_);
      case Role::pair_types:
        return force_field.read_pair_type(line, notes_);
      case Role::bonded_types:
      case Role::system:
        return;
      case Role::molecule_type:
        return add_molecule(line);
      case Role::molecules:
        return add_block(line);
      case Role::intermolecular:
        line.where.fail("expected a section, such as [ bonds ], for this line to belong to");
      case Role::atoms:
        return add_atom(line);
      case Role::exclusions:
        if (may_exclude(line)) read_exclusions(line, molecule(), notes_);
        return;
      default:
        return add_interaction(line);
    }
  }

  void add_molecule(const Record& line) {
    current_ = topology_.molecules.size();
    const std::string name(line.words[0]);
    if (!molecule_index_.try_emplace(name, current_).second) {
      line.where.fail(fmt::format("molecule type {} is defined twice", quote(name)));
    }
    const std::int64_t depth = line.integer(1, "nrexcl");
    if (depth < 0) line.where.fail(fmt::format("nrexcl is {}, below 0", depth));
    topology_.molecules.push_back({.name = name, .exclusion_depth = depth});
    listed_ = false;
  }

  void add_atom(const Record& line) {
    if (listed_) line.where.fail("these atoms need a [ moleculetype ] line before them");
    std::vector<Atom>& atoms = molecule().atoms;
    atoms.push_back(read_atom(line, atoms.size(), with_b_, topology_.force_field, notes_));
  }

  void add_interaction(const Record& line) {
    Molecule& owner = molecule();
    const std::size_t count = intermolecular_ ? topology_.atom_count : owner.atoms.size();
    std::array<std::int32_t, 5> atoms{};
    for (std::size_t k = 0; k < section_->atoms; ++k) atoms[k] = atom_index(line, k, count);
    const std::int32_t i = atoms[0];
    const std::int32_t j = atoms[1];
    if (section_->atoms == 2 && i == j) {
      line.where.fail(fmt::format("atom {} is paired with itself", i + 1));
    }

    const Role role = section_->role;
    if (role == Role::pairs || role == Role::plain_pairs) {
      const ForceField& force_field = topology_.force_field;
      Pair pair = role == Role::pairs
                      ? read_pair(line, atom(i), atom(j), with_b_, force_field, notes_)
                      : read_plain_pair(line, force_field);
      pair.in_a.i = i;
      pair.in_a.j = j;
      return owner.pairs.push_back(pair);
    }
    if (role == Role::settles) return owner.settles.push_back(read_settle(line, count));

    owner.other_sections.insert(section_->name);
    if (role == Role::virtual_sites) {
      read_site(line, section_->atoms - 1, owner, notes_);
    } else if (role != Role::other_bonded && excludes(role, line, notes_) && may_exclude(line)) {
      owner.bonds.push_back({i, j});
    }
  }

  /// grompp fixes a molecule's exclusions when [ molecules ] names it.
  bool may_exclude(const Record& line) {
    if (intermolecular_ && section_->role != Role::exclusions) {
      line.where.fail("a bond that excludes cannot join molecules; bonds of function 6 can");
    }
    if (listed_) notes_.add(line.where, "as in grompp, this excludes nothing after [ molecules ]");
    return !listed_;
  }

  void add_block(const Record& line) {
    current_ = find_molecule(line);
    has_molecules_ = listed_ = true;
    const Molecule& type = molecule();
    const std::int64_t size = std::ssize(type.atoms);
    if (size == 0) line.where.fail(fmt::format("molecule type {} has no atoms", quote(type.name)));
    const std::int64_t copies = line.integer(1, "the number of molecules");
    if (copies < 0) line.where.fail(fmt::format("the number of molecules is {}, below 0", copies));
    if (copies > (max_atoms - topology_.atom_count) / size) {
      line.where.fail(fmt::format("{} molecules of {} take the system past the limit of {} atoms",
                                  copies, quote(type.name), max_atoms));
    }
    if (copies > 0) topology_.blocks.push_back({current_, copies, topology_.atom_count});
    topology_.atom_count += copies * size;
  }

  /// By its exact name, or else in any case if only one fits.
  std::size_t find_molecule(const Record& line) const {
    const std::string_view name = line.words[0];
    const auto exact = molecule_index_.find(name);
    if (exact != molecule_index_.end()) return exact->second;
    std::vector<std::size_t> alike;
    for (const auto& [other, index] : molecule_index_) {
      if (lower_case(other) == lower_case(name)) alike.push_back(index);
    }
    if (alike.size() == 1) return alike[0];
    line.where.fail(fmt::format("no [ moleculetype ] is named {}{}", quote(name),
                                alike.empty() ? "" : ", and several differ from it only in case"));
  }

  Molecule& molecule() {
    return intermolecular_ ? topology_.between_molecules : topology_.molecules[current_];
  }

  [[nodiscard]] const Atom& atom(std::int32_t index) const {
    if (!intermolecular_) return topology_.molecules[current_].atoms[index];
    const Block& block = *std::prev(
        std::partition_point(topology_.blocks.begin(), topology_.blocks.end(),
                             [&](const Block& other) { return other.first_atom <= index; }));
    const std::vector<Atom>& atoms = topology_.molecules[block.molecule].atoms;
    return atoms[(index - block.first_atom) % atoms.size()];
  }

  bool with_b_;
  Notes& notes_;
  Topology topology_;
  std::map<std::string, std::size_t, std::less<>> molecule_index_;
  const Section* section_ = nullptr;
  std::size_t current_ = 0;  ///< The molecule type last defined or listed: sections add to it.
  bool listed_ = false;      ///< It was listed.
  bool has_molecules_ = false;
  bool intermolecular_ = false;
};

}  // namespace

std::vector<std::size_t> Topology::molecules_in_use() const {
  std::vector<std::size_t> used;
  std::vector<bool> seen(molecules.size());
  for (const Block& block : blocks) {
    if (!seen[block.molecule]) used.push_back(block.molecule);
    seen[block.molecule] = true;
  }
  return used;
}

Topology read_topology(Preprocessor& source, bool with_b, Notes& notes) {
  Parser parser(with_b, notes);
  while (const std::optional<std::string_view> text = source.next()) {
    parser.read(*text, source.where());
  }
  return parser.finish(source.where());
}

}  // namespace nbtwin::gromacs
