#include "gromacs/assembly.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <set>
#include <utility>

#include "gromacs/expansion.hpp"
#include "gromacs/fixed_grid.hpp"

namespace nbtwin::gromacs {
namespace {

void check_box(const Box& box, const Location& where) {
  const auto& [a, b, c] = box.vectors;
  if (box == Box{}) where.fail("there is no box, but the periodic sums of pbc = xyz need one");
  if (a[0] <= 0 || b[1] <= 0 || c[2] <= 0)
    where.fail("the first three box numbers must be above 0");
  if (a[1] != 0 || a[2] != 0 || b[2] != 0) {
    where.fail("the 4th, 5th and 7th box numbers must be 0: a lies along x, and b in the xy plane");
  }
}

/// The same lattice, with no vector leaning over more than half of an earlier one. grompp does this
/// before it chooses the PME grid, which lies along the vectors.
Box least_skewed(Box box) {
  constexpr double most = 0.5 * 1.0005;
  for (const auto& [leaning, base] : {std::pair{2, 1}, std::pair{2, 0}, std::pair{1, 0}}) {
    const double lean = box.vectors[leaning][base] / box.vectors[base][base];
    if (std::abs(lean) <= most) continue;
    const double steps = std::copysign(std::ceil(std::abs(lean) - most), lean);
    for (int axis = 0; axis < 3; ++axis)
      box.vectors[leaning][axis] -= steps * box.vectors[base][axis];
  }
  return box;
}

/// Names that differ usually mean that [ molecules ] is in another order than the coordinates.
void compare_names(const Topology& topology, const Frame& frame, Location first_atom,
                   std::vector<std::string>& notes) {
  std::int64_t differing = 0;
  std::string first;
  topology.for_each_molecule([&](const Molecule& molecule, std::size_t index) {
    for (const Atom& atom : molecule.atoms) {
      const auto& label = frame.labels[index].atom;
      const std::string_view name = trim({label.data(), label.size()});
      const std::string_view expected = trim(std::string_view(atom.name).substr(0, label.size()));
      if (!name.empty() && name != expected && differing++ == 0) {
        if (first_atom.line > 0) first_atom.line += static_cast<std::int64_t>(index);
        first = first_atom.says(fmt::format("atom {} is {} here and {} in the topology", index + 1,
                                            quote(name), quote(atom.name)));
      }
      ++index;
    }
  });
  if (differing > 0) {
    notes.push_back(fmt::format("{}; in all, names differ on {} of {} lines", first, differing,
                                topology.atom_count));
  }
}

void describe(const Topology& topology, Input& input) {
  std::set<std::string_view> sections = topology.between_molecules.other_sections;
  bool shells = false;
  for (const std::size_t m : topology.molecules_in_use()) {
    const Molecule& molecule = topology.molecules[m];
    sections.insert(molecule.other_sections.begin(), molecule.other_sections.end());
    for (const Atom& atom : molecule.atoms) shells |= atom.kind == ParticleKind::shell;
  }
  input.other_sections.assign(sections.begin(), sections.end());
  if (shells) {
    input.notes.emplace_back("shells count as particles where the coordinates place them");
  }
}

/// Bonded parameters are not read, so any such term may depend on lambda.
void note_missing_lambda_terms(const Topology& topology, Input& input) {
  std::vector<std::string> terms;
  for (const std::string& section : input.other_sections) {
    if (!section.starts_with("virtual_sites")) terms.push_back("[ " + section + " ]");
  }
  if (std::ranges::count(input.dynamics.other_options, "pull") > 0) terms.emplace_back("pull");
  const auto changes_mass = [&](std::size_t m) {
    return std::ranges::any_of(topology.molecules[m].atoms,
                               [](const Atom& atom) { return atom.a.mass != atom.b.mass; });
  };
  if (std::ranges::any_of(topology.molecules_in_use(), changes_mass)) {
    terms.emplace_back("changing masses");
  }
  if (terms.empty()) return;
  input.notes.push_back(
      fmt::format("dV/dlambda and the energies of other states are nonbonded only: they lack the "
                  "bonded and restraint terms that GROMACS adds, here of {}",
                  fmt::join(terms, ", ")));
}

}  // namespace

Input assemble(RunParameters run, const Topology& topology, std::string_view top,
               Coordinates coordinates, std::string_view frame_file, const Notes& notes) {
  Input input;
  input.settings = run.settings;
  input.dynamics = std::move(run.dynamics);
  input.lambda_schedule = run.perturbation.schedule;
  input.lambda_vectors = run.perturbation.vectors;
  input.frame = std::move(coordinates.frame);
  input.notes = notes.lines();

  const std::size_t count = input.frame.positions.size();
  if (std::cmp_not_equal(count, topology.atom_count)) {
    Location{frame_file, coordinates.count_line}.fail(fmt::format(
        "{} atoms, but [ molecules ] of {} adds up to {}", count, top, topology.atom_count));
  }
  const Location box_line{frame_file, coordinates.box_line};
  if (run.is_periodic) check_box(input.frame.box, box_line);
  if (!run.is_periodic) {
    input.frame.box = {};
  } else if (const Box box = least_skewed(input.frame.box); box != input.frame.box) {
    input.frame.box = box;
    input.notes.push_back(
        box_line.says("as in grompp, less skewed vectors of the same lattice replace this box"));
  }
  try {
    fix_grid(input.settings, input.frame.box);
  } catch (const Error& error) {
    box_line.fail(error.what());
  }
  compare_names(topology, input.frame, {frame_file, coordinates.first_atom_line}, input.notes);
  expand(topology, run.perturbation, {top}, input);
  describe(topology, input);
  if (run.perturbation.is_on) note_missing_lambda_terms(topology, input);
  return input;
}

}  // namespace nbtwin::gromacs
