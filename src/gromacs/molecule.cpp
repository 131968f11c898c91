#include "gromacs/molecule.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "gromacs/limits.hpp"

namespace nbtwin::gromacs {
namespace {

using Neighbours = std::vector<std::vector<std::int32_t>>;

Neighbours neighbours(const std::vector<Exclusion>& links, std::size_t atom_count) {
  Neighbours result(atom_count);
  for (const auto [i, j] : links) {
    result[i].push_back(j);
    result[j].push_back(i);
  }
  return result;
}

}  // namespace

std::int32_t atom_index(const Record& line, std::size_t index, std::size_t count) {
  const std::int64_t number = line.integer(index, "an atom number");
  if (number < 1 || std::cmp_greater(number, count)) {
    line.where.fail(
        fmt::format("atom {} is outside 1 to {}; is this section under the right [ moleculetype ]?",
                    number, count));
  }
  return static_cast<std::int32_t>(number - 1);
}

std::int64_t function_type(const Record& line, std::size_t index, std::int64_t highest,
                           Notes& notes) {
  if (!line.has_number(index, notes)) return 1;
  const std::int64_t function = line.integer(index, "the function type");
  if (function < 1 || function > highest) {
    line.where.fail(fmt::format("function type {} is outside 1 to {}", function, highest));
  }
  return function;
}

Atom read_atom(const Record& line, std::size_t index, bool with_b, const ForceField& force_field,
               Notes& notes) {
  const std::int64_t number = line.integer(0, "the atom number");
  if (std::cmp_not_equal(number, index + 1)) {
    line.where.fail(fmt::format("expected atom {}, not {}: atoms are numbered 1, 2, 3 and so on",
                                index + 1, number));
  }
  // Returns the column after the last that it has read.
  const auto read_state = [&](std::size_t type_column, std::size_t column, AtomState& state) {
    state.type = force_field.find_type(line, type_column);
    state.charge = force_field.type(state.type).charge;
    state.mass = force_field.type(state.type).mass;
    if (!line.has_number(column, notes)) return column;
    state.charge = line.real(column, "the charge");
    if (!line.has_number(column + 1, notes)) return column + 1;
    state.mass = line.real(column + 1, "the mass");
    return column + 2;
  };
  Atom atom;
  const std::size_t end_of_a = read_state(1, 6, atom.a);
  atom.kind = force_field.type(atom.a.type).kind;
  atom.name = line.word(4, "the atom name");
  atom.residue = line.words[3];
  // Not used; but without this column the charge would be skipped and the mass read in its place.
  static_cast<void>(line.integer(5, "the charge group"));
  atom.b = atom.a;
  if (with_b && end_of_a == 8 && line.words.size() > 8) read_state(8, 9, atom.b);
  return atom;
}

Pair read_pair(const Record& line, const Atom& first, const Atom& second, bool with_b,
               const ForceField& force_field, Notes& notes) {
  const std::int64_t function = function_type(line, 2, 2, notes);
  std::vector<double> values;
  while (line.has_number(3 + values.size(), notes)) {
    values.push_back(line.real(3 + values.size(), "a pair parameter"));
  }

  ScaledPair pair{.charge_product = force_field.fudge_qq() * first.a.charge * second.a.charge};
  if (function == 1) pair.charge_scale = force_field.fudge_qq();
  if (values.empty()) {
    pair.lj = force_field.lj_14(first.a.type, second.a.type, line.where);
    if (function == 1) return {pair, force_field.lj_14(first.b.type, second.b.type, line.where)};
    pair.lj = {};
    notes.add(line.where, "as in grompp, a pair of function 2 without parameters has no LJ");
  } else if (function == 1 && (values.size() == 2 || values.size() == 4)) {
    pair.lj = force_field.convert({values[0], values[1]});
    const bool has_b = with_b && values.size() == 4;
    return {pair, has_b ? force_field.convert({values[2], values[3]}) : pair.lj};
  } else if (function == 2 && values.size() == 5) {
    pair.charge_product = values[0] * values[1] * values[2];
    pair.lj = force_field.convert({values[3], values[4]});
  } else {
    line.where.fail(fmt::format("a pair of function {} takes {} parameters, not {}", function,
                                function == 1 ? "0, 2 or 4" : "0 or 5", values.size()));
  }
  return {pair};
}

Pair read_plain_pair(const Record& line, const ForceField& force_field) {
  if (line.integer(2, "the function type") != 1 || line.words.size() != 7) {
    line.where.fail("expected two atoms, function 1, two charges and two LJ parameters");
  }
  return {{.charge_product = line.real(3, "a charge") * line.real(4, "a charge"),
           .lj = force_field.convert(
               {line.real(5, "an LJ parameter"), line.real(6, "an LJ parameter")}),
           .counts_as_short_range = true}};
}

Settle read_settle(const Record& line, std::size_t atom_count) {
  const std::int32_t oxygen = atom_index(line, 0, atom_count);
  if (std::cmp_greater(oxygen + 3, atom_count)) {
    line.where.fail(fmt::format("[ settles ] needs two more atoms after atom {}", oxygen + 1));
  }
  return {oxygen, line.real(2, "the O-H distance"), line.real(3, "the H-H distance")};
}

void read_exclusions(const Record& line, Molecule& molecule, Notes& notes) {
  if (!line.has_number(0, notes)) return;
  const std::size_t count = molecule.atoms.size();
  const std::int64_t first = line.integer(0, "an atom number");
  if (first < 1 || std::cmp_greater(first, count)) {
    notes.add(
        line.where,
        fmt::format("atom {} is outside 1 to {}; as in grompp, the line is ignored", first, count));
    return;
  }
  for (std::size_t k = 1; line.has_number(k, notes); ++k) {
    molecule.exclusions.push_back(
        {static_cast<std::int32_t>(first - 1), atom_index(line, k, count)});
  }
}

std::vector<Exclusion> all_exclusions(const Molecule& molecule, const Location& where) {
  const std::size_t count = molecule.atoms.size();
  const Neighbours bonded = neighbours(molecule.bonds, count);
  const Neighbours listed = neighbours(molecule.exclusions, count);
  std::vector<Exclusion> exclusions;
  std::vector<std::int32_t> reached_from(count, -1);
  std::vector<std::int32_t> reached;

  const auto find_partners = [&](std::int32_t i) {
    const auto reach = [&](std::int32_t j) {
      if (std::exchange(reached_from[j], i) != i) reached.push_back(j);
    };
    reached.clear();
    reach(i);
    std::size_t next = 0;
    for (std::int64_t depth = 0; depth < molecule.exclusion_depth && next < reached.size();
         ++depth) {
      for (const std::size_t end = reached.size(); next < end; ++next) {
        for (const std::int32_t j : bonded[reached[next]]) reach(j);
      }
    }
    for (const std::int32_t j : listed[i]) reach(j);

    std::erase_if(reached, [&](std::int32_t j) { return j <= i; });
  };

  // They are counted first, so that a refusal takes no memory.
  std::size_t total = 0;
  for (std::int32_t i = 0; std::cmp_less(i, count); ++i) {
    find_partners(i);
    total += reached.size();
    if (total > max_molecule_exclusions) {
      where.fail(fmt::format("molecule type {} has more exclusions than the limit of {}",
                             quote(molecule.name), max_molecule_exclusions));
    }
  }
  exclusions.reserve(total);
  reached_from.assign(count, -1);
  for (std::int32_t i = 0; std::cmp_less(i, count); ++i) {
    find_partners(i);
    std::sort(reached.begin(), reached.end());
    for (const std::int32_t j : reached) exclusions.push_back({i, j});
  }
  return exclusions;
}

}  // namespace nbtwin::gromacs
