#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "io/conclusion.hpp"
#include "io/coordinates.hpp"
#include "io/limits.hpp"
#include "io/mdp.hpp"
#include "io/tpr_file.hpp"
#include "nbtwin/gromacs.hpp"

namespace nbtwin::gromacs {
namespace {

using tpr::Contents;
using tpr::Use;

class Assembler {
 public:
  Assembler(const Contents& contents, bool perturbed, Input& input)
      : contents_(contents),
        perturbed_(perturbed),
        input_(input),
        system_(input.system),
        renumbered_(contents.type_count, -1) {}

  void assemble(const Location& where) {
    std::int64_t exclusions =
        std::ssize(contents_.exclusion_group) * std::ssize(contents_.exclusion_group) / 2;
    std::int64_t lines = 0;
    for (const auto [m, copies] : contents_.blocks) {
      exclusions += copies * std::ssize(contents_.molecules[m].exclusions);
      lines += copies * std::ssize(contents_.molecules[m].interactions);
      const auto& residues = contents_.molecules[m].residues;
      for (const auto& r : residues)
        if (residues.size() > 1) residue_ = std::max<std::int64_t>(residue_, r.number);
    }
    if (std::max(exclusions, lines) > max_listed_pairs) {
      where.fail(
          fmt::format("the system has {} exclusions and {} 1-4 pairs; the limit for each is {}",
                      exclusions, lines, max_listed_pairs));
    }
    std::set<std::string_view> sections = contents_.between_molecules.other_sections;
    for (const auto [m, copies] : contents_.blocks) {
      const tpr::Molecule& molecule = contents_.molecules[m];
      sections.insert(molecule.other_sections.begin(), molecule.other_sections.end());
      for (std::int32_t copy = 0; copy < copies; ++copy) add(molecule);
    }
    for (const auto& line : contents_.between_molecules.interactions) add(line, 0);
    input_.other_sections.assign(sections.begin(), sections.end());
    system_.type_count = static_cast<std::int32_t>(used_.size());
    for (const std::int32_t s : used_) {
      for (const std::int32_t t : used_)
        system_.lj_table.push_back(contents_.lj_table[s * contents_.type_count + t]);
    }
    const auto& [names, of_atom] = contents_.energy_groups;
    if (names.size() > 1 || (names.size() == 1 && contents_.names[names[0]] != "rest")) {
      for (const std::int32_t name : names) input_.group_names.push_back(contents_.names[name]);
      system_.groups.assign(of_atom.begin(), of_atom.end());
      system_.groups.resize(system_.charges.size());
      system_.group_count = static_cast<std::int32_t>(names.size());
    }
  }

 private:
  std::int32_t type(std::int32_t index) {
    if (renumbered_[index] < 0) {
      renumbered_[index] = static_cast<std::int32_t>(used_.size());
      used_.push_back(index);
    }
    return renumbered_[index];
  }

  void add(const tpr::Molecule& molecule) {
    const auto first = static_cast<std::int32_t>(system_.charges.size());
    const bool renumber = molecule.residues.size() == 1;
    if (renumber) ++residue_;
    for (const tpr::Atom& atom : molecule.atoms) {
      const auto index = static_cast<std::int32_t>(system_.charges.size());
      system_.charges.push_back(atom.charge[0]);
      charges_b_.push_back(atom.charge[1]);
      system_.types.push_back(type(atom.type[0]));
      if (perturbed_ && (atom.charge[0] != atom.charge[1] || atom.type[0] != atom.type[1])) {
        system_.perturbed_atoms.push_back({index, type(atom.type[1]), atom.charge[1]});
      }
      input_.masses.push_back(atom.mass);
      if (atom.particle == 4) input_.virtual_sites.push_back(index);
      const tpr::Residue& residue = molecule.residues[atom.residue];
      input_.frame.labels.push_back(make_label(renumber ? residue_ : residue.number,
                                               contents_.names[residue.name],
                                               contents_.names[atom.name]));
    }
    for (const auto [i, j] : molecule.exclusions)
      system_.exclusions.push_back({first + i, first + j});
    for (const auto& line : molecule.interactions) add(line, first);
  }

  void add(const tpr::Interaction& line, std::int32_t first) {
    const std::int32_t i = first + line.atoms[0];
    const std::int32_t j = first + line.atoms[1];
    const auto& p = line.parameters;
    if (line.use == Use::pair) {
      const double scale = contents_.fudge_qq;
      const ScaledPair pair{
          i, j, scale * system_.charges[i] * system_.charges[j], {p[0], p[1]}, scale};
      const PerturbedPair b{
          std::ssize(system_.pairs), scale * charges_b_[i] * charges_b_[j], {p[2], p[3]}};
      if (perturbed_ && (b.lj != pair.lj || b.charge_product != pair.charge_product))
        system_.perturbed_pairs.push_back(b);
      system_.pairs.push_back(pair);
    } else if (line.use == Use::charged_pair) {
      system_.pairs.push_back({i, j, p[0] * p[1] * p[2], {p[3], p[4]}});
    } else if (line.use == Use::plain_pair) {
      system_.pairs.push_back({i, j, p[0] * p[1], {p[2], p[3]}, 0, true});
    } else if (line.use == Use::settle) {
      input_.settles.push_back({i, p[0], p[1]});
    } else {
      VirtualSite site{i, line.site, {}, {p[0], p[1], p[2]}};
      for (std::size_t k = 0; k + 1 < line.atom_count; ++k)
        site.from[k] = first + line.atoms[k + 1];
      input_.site_constructions.push_back(site);
    }
  }

  const Contents& contents_;
  bool perturbed_;
  Input& input_;
  System& system_;
  std::vector<std::int32_t> renumbered_;
  std::vector<std::int32_t> used_;
  std::vector<double> charges_b_;
  std::int64_t residue_ = 0;
};

}  // namespace

Input load_tpr(const std::filesystem::path& tpr, const std::filesystem::path& coordinates) {
  Contents contents = tpr::read(tpr);
  const std::string name = tpr.string();
  Notes notes;
  const MdpFile mdp(name, contents.options);
  RunParameters run = interpret(mdp, notes);

  Input input;
  input.settings = run.settings;
  input.dynamics = std::move(run.dynamics);
  input.frame = std::move(contents.frame);
  input.frame.title = contents.names[contents.title];
  Assembler(contents, mdp.is_on("free-energy"), input).assemble({name});
  if (!coordinates.empty()) {
    const std::string file = coordinates.string();
    Coordinates other = read_coordinates(coordinates, notes);
    if (other.frame.positions.size() != input.masses.size()) {
      Location{file, other.count_line}.fail(fmt::format(
          "{} atoms, but {} has {}", other.frame.positions.size(), name, input.masses.size()));
    }
    if (run.is_periodic && other.frame.box == Box{})
      Location{file, other.box_line}.fail("there is no box");
    input.frame = std::move(other.frame);
  }
  if (!run.is_periodic) input.frame.box = {};
  input.notes = notes.lines();
  conclude(input);
  return input;
}

}  // namespace nbtwin::gromacs
