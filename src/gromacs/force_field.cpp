#include "gromacs/force_field.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace nbtwin::gromacs {
namespace {

/// A selector of [ defaults ], given by its number from 1 or by its name. 0 if it is neither.
std::int64_t selector(std::string_view word, const Words& names) {
  const auto named = std::find(names.begin(), names.end(), lower_case(word));
  if (named != names.end()) return named - names.begin() + 1;
  const std::int64_t number = to_integer(word).value_or(0);
  return number >= 1 && number <= std::ssize(names) ? number : 0;
}

/// The bonded type and the atomic number are both optional, so the columns of [ atomtypes ] are
/// counted from the particle type, a single letter.
std::size_t particle_column(const Record& line) {
  for (const std::size_t column : {5, 3, 4}) {
    if (column < line.words.size() && line.words[column].size() == 1 &&
        is_letter(line.words[column][0])) {
      return column;
    }
  }
  line.where.fail(
      "expected an atom type: name, [bonded type], [atomic number], mass, charge, particle type "
      "(a letter) and two LJ parameters");
}

ParticleKind particle_kind(std::string_view letter, const Location& where) {
  const std::string kind = lower_case(letter);
  if (kind == "v" || kind == "d") return ParticleKind::virtual_site;
  if (kind == "s" || kind == "b") return ParticleKind::shell;
  if (kind == "a" || kind == "n") return ParticleKind::atom;
  where.fail(fmt::format("the particle type {} is not A, N, S, B, V or D", quote(letter)));
}

bool opposite(double a, double b) { return (a < 0 && b > 0) || (a > 0 && b < 0); }

}  // namespace

ForceField ForceField::from_table(std::int32_t type_count, std::vector<LjPair> table) {
  ForceField force_field;
  // grompp has merged those that are alike, so each counts as an element of its own.
  for (std::int32_t s = 0; s < type_count; ++s) force_field.types_.push_back({.atomic_number = s});
  force_field.combined_ = std::move(table);
  return force_field;
}

void ForceField::read_defaults(const Record& line, Notes& notes) {
  if (has_defaults_) line.where.fail("a second [ defaults ] line; a topology has one force field");
  has_defaults_ = true;

  const std::int64_t function = selector(line.words[0], {"lj", "buckingham"});
  if (function == 2) line.where.fail("the Buckingham potential (nbfunc 2) is not supported");
  if (function == 0) line.where.fail(fmt::format("nbfunc is {}, not 1", quote(line.words[0])));
  const std::int64_t rule =
      selector(line.word(1, "comb-rule"), {"geometric", "arithmetic", "geomsigeps"});
  if (rule == 0) {
    line.where.fail(fmt::format("comb-rule is {}, not 1, 2 or 3", quote(line.words[1])));
  }
  rule_ = static_cast<CombinationRule>(rule);

  generate_pairs_ = line.words.size() > 2 && lower_case(line.words[2]).starts_with('y');
  if (!line.has_number(3, notes)) return;
  fudge_lj_ = line.real(3, "fudgeLJ");
  if (!line.has_number(4, notes)) return;
  fudge_qq_ = line.real(4, "fudgeQQ");
  if (line.has_number(5, notes) && line.real(5, "the repulsion power") != 12) {
    line.where.fail(
        fmt::format("a repulsion power of {} is not supported, only 12", line.words[5]));
  }
}

LjParameters ForceField::read_lj(const Record& line, std::size_t first) const {
  const bool direct = rule_ == CombinationRule::geometric_c6_c12;
  return {line.real(first, direct ? "c6" : "sigma"),
          line.real(first + 1, direct ? "c12" : "epsilon")};
}

void ForceField::read_atom_type(const Record& line, Notes& notes) {
  const std::size_t column = particle_column(line);
  AtomType type{.name = std::string(line.words[0]),
                .mass = line.real(column - 2, "the mass"),
                .charge = line.real(column - 1, "the charge"),
                .kind = particle_kind(line.words[column], line.where),
                .lj = read_lj(line, column + 1)};
  if (column > 3) type.atomic_number = to_integer(line.words[column - 3]).value_or(-1);

  const auto [entry, is_new] = type_index_.try_emplace(type.name, types_.size());
  if (is_new) {
    types_.push_back(std::move(type));
    return;
  }
  AtomType& old = types_[entry->second];
  if (old.lj != type.lj || old.charge != type.charge || old.mass != type.mass) {
    notes.add(line.where,
              fmt::format("atom type {} is defined again, with other values; these hold",
                          quote(type.name)));
  }
  old = std::move(type);
}

void ForceField::read_override(const Record& line, PairTable& table, Notes& notes) const {
  const std::int32_t s = find_type(line, 0);
  const std::int32_t t = find_type(line, 1);
  const LjParameters parameters = read_lj(line, 3);
  LjParameters& entry = table.try_emplace(std::minmax(s, t), parameters).first->second;
  if (entry != parameters) {
    notes.add(line.where,
              fmt::format("the pair of {} and {} is defined again, with other values; these hold",
                          quote(line.words[0]), quote(line.words[1])));
  }
  entry = parameters;
}

void ForceField::read_nonbond_params(const Record& line, Notes& notes) {
  const std::int64_t function = line.integer(2, "the function type");
  if (function != 1) {
    line.where.fail(fmt::format("function type {}{} is not supported, only 1 (LJ)", function,
                                function == 2 ? " (Buckingham)" : ""));
  }
  if (line.has_number(5, notes)) line.where.fail("an LJ pair takes two parameters, not more");
  read_override(line, nonbond_params_, notes);
}

void ForceField::read_pair_type(const Record& line, Notes& notes) {
  const std::int64_t function = line.integer(2, "the function type");
  if (function == 2 && !generate_pairs_) return;  // grompp takes these, and never looks them up.
  if (function != 1) line.where.fail(fmt::format("a pair type has function 1, not {}", function));
  read_override(line, pair_types_, notes);
}

std::int32_t ForceField::add_type_without_lj() {
  types_.push_back({.name = "decoupled", .atomic_number = 0});
  return static_cast<std::int32_t>(types_.size() - 1);
}

std::int32_t ForceField::find_type(const Record& line, std::size_t index) const {
  const auto entry = type_index_.find(line.word(index, "an atom type"));
  if (entry == type_index_.end()) {
    line.where.fail(fmt::format("atom type {} is not in [ atomtypes ]", quote(line.words[index])));
  }
  return entry->second;
}

LjPair ForceField::convert(const LjParameters& parameters) const {
  if (rule_ == CombinationRule::geometric_c6_c12) return {parameters[0], parameters[1]};
  const auto [sigma, epsilon] = parameters;
  const double sigma6 = std::pow(sigma, 6);
  // A negative sigma stands for pure repulsion.
  return {sigma < 0 ? 0 : 4 * epsilon * sigma6, 4 * epsilon * sigma6 * sigma6};
}

LjPair ForceField::lj_14(std::int32_t s, std::int32_t t, const Location& where) const {
  const auto listed = pair_types_.find(std::minmax(s, t));
  if (listed != pair_types_.end()) return convert(listed->second);
  if (!generate_pairs_) {
    where.fail(
        fmt::format("the 1-4 pair of types {} and {} has no parameters: they are neither "
                    "on this line nor in [ pairtypes ], and gen-pairs is off",
                    quote(types_[s].name), quote(types_[t].name)));
  }
  const LjPair full = lj_table({s, t}, where)[1];
  return {fudge_lj_ * full.c6, fudge_lj_ * full.c12};
}

std::vector<LjPair> ForceField::lj_table(const std::vector<std::int32_t>& types,
                                         const Location& where) const {
  if (!combined_.empty()) {
    std::vector<LjPair> table;
    for (const std::int32_t s : types) {
      for (const std::int32_t t : types) table.push_back(combined_[s * types_.size() + t]);
    }
    return table;
  }
  // grompp takes the root of a product, so two negative values combine as their magnitudes do.
  const bool uses_sigma = rule_ != CombinationRule::geometric_c6_c12;
  std::vector<LjParameters> parameters;
  parameters.reserve(types.size());
  for (const std::int32_t s : types) {
    const auto [first, second] = types_[s].lj;
    parameters.push_back({uses_sigma ? first : std::abs(first), std::abs(second)});
  }
  std::vector<LjPair> table = combine_lj(rule_, parameters);

  auto entry = table.begin();
  for (const std::int32_t s : types) {
    for (const std::int32_t t : types) {
      const LjParameters& a = types_[s].lj;
      const LjParameters& b = types_[t].lj;
      const auto listed = nonbond_params_.find(std::minmax(s, t));
      if (listed != nonbond_params_.end()) {
        *entry = convert(listed->second);
      } else if (opposite(a[1], b[1]) || (!uses_sigma && opposite(a[0], b[0]))) {
        where.fail(
            fmt::format("the LJ parameters of atom types {} and {} differ in sign, so they "
                        "have no geometric mean; give the pair in [ nonbond_params ]",
                        quote(types_[s].name), quote(types_[t].name)));
      }
      ++entry;
    }
  }
  return table;
}

}  // namespace nbtwin::gromacs
