#include "gromacs/groups.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <optional>

#include "gromacs/default_groups.hpp"
#include "gromacs/line_reader.hpp"

namespace nbtwin::gromacs {
namespace {

constexpr std::int32_t no_group = -1;

class Division {
 public:
  Division(const Words& names, std::int64_t atoms)
      : names_(names), found_(names.size()), groups_(atoms, no_group) {}

  /// A name matches in any case, and the first group of that name counts.
  void read_index(const std::filesystem::path& ndx) {
    LineReader reader(ndx);
    std::optional<std::int32_t> group;
    while (const std::optional<std::string_view> raw = reader.next()) {
      const std::string_view text = without_comment(*raw);
      if (text.starts_with('[')) {
        const Words name = split(text.substr(1, text.find(']') - 1));
        group = name.empty() ? no_group : claim(name[0]);
        continue;
      }
      if (text.empty() || group == no_group) continue;
      const Record line{reader.where(), split(text)};
      if (!group) line.where.fail("expected the name of a group in brackets, such as [ Protein ]");
      for (std::size_t k = 0; k < line.words.size(); ++k) {
        const std::int64_t number = line.integer(k, "an atom number");
        if (number < 1 || number > std::ssize(groups_)) {
          line.where.fail(fmt::format("atom {} is outside 1 to {}", number, groups_.size()));
        }
        assign(number - 1, *group, line.where);
      }
    }
  }

  void take_defaults(const Topology& topology, const Location& where) {
    for (const std::string_view name : names_) {
      const std::int32_t group = claim(name);
      std::vector<std::vector<bool>> members(topology.molecules.size());
      for (const std::size_t m : topology.molecules_in_use()) {
        members[m] = in_default_group(name, topology.molecules[m]);
      }
      topology.for_each_molecule([&](const Molecule& molecule, std::int64_t index) {
        for (const bool member : members[&molecule - topology.molecules.data()]) {
          if (member) assign(index, group, where);
          ++index;
        }
      });
      found_[group] = std::ranges::find(groups_, group) != groups_.end();
    }
  }

  [[nodiscard]] bool is_complete() const {
    return std::ranges::find(groups_, no_group) == groups_.end();
  }

  void finish(const Location& where, std::string_view source, Input& input) {
    for (std::size_t group = 0; group < names_.size(); ++group) {
      if (!found_[group]) {
        where.fail(fmt::format("the energy group {} is not {}", quote(names_[group]), source));
      }
    }
    input.group_names.assign(names_.begin(), names_.end());
    if (!is_complete()) {
      std::ranges::replace(groups_, no_group, static_cast<std::int32_t>(names_.size()));
      input.group_names.emplace_back("rest");
    }
    input.system.groups = std::move(groups_);
    input.system.group_count = static_cast<std::int32_t>(input.group_names.size());
  }

 private:
  std::int32_t claim(std::string_view name) {
    for (std::int32_t group = 0; group < std::ssize(names_); ++group) {
      if (found_[group] || lower_case(names_[group]) != lower_case(name)) continue;
      found_[group] = true;
      return group;
    }
    return no_group;
  }

  void assign(std::int64_t atom, std::int32_t group, const Location& where) {
    if (groups_[atom] != no_group && groups_[atom] != group) {
      where.fail(fmt::format("atom {} is in two energy groups, {} and {}", atom + 1,
                             quote(names_[groups_[atom]]), quote(names_[group])));
    }
    groups_[atom] = group;
  }

  const Words& names_;
  std::vector<bool> found_;
  std::vector<std::int32_t> groups_;
};

std::vector<std::string> names_in_index(const std::filesystem::path& ndx) {
  std::vector<std::string> names;
  LineReader reader(ndx);
  while (const std::optional<std::string_view> raw = reader.next()) {
    const std::string_view text = without_comment(*raw);
    if (!text.starts_with('[')) continue;
    const Words name = split(text.substr(1, text.find(']') - 1));
    if (!name.empty()) names.emplace_back(name[0]);
  }
  return names;
}

/// Empty if they can be energy groups.
std::string objection_to(const Words& names) {
  if (names.size() >= max_groups)
    return fmt::format("has more groups than the limit of {}", max_groups - 1);
  for (auto name = names.begin(); name != names.end(); ++name) {
    const auto same = [&](std::string_view other) {
      return lower_case(other) == lower_case(*name);
    };
    if (std::any_of(names.begin(), name, same)) return fmt::format("names {} twice", quote(*name));
  }
  return {};
}

}  // namespace

void read_energy_groups(const std::filesystem::path& ndx, const std::vector<std::string>& names,
                        Input& input) {
  std::vector<std::string> chosen = names.empty() ? input.group_names : names;
  if (names.empty() && !chosen.empty() && chosen.back() == "rest") chosen.pop_back();
  if (chosen.empty()) chosen = names_in_index(ndx);
  const std::string file = ndx.string();
  const Location where{file};
  if (chosen.empty()) where.fail("the index file has no group");
  const Words words(chosen.begin(), chosen.end());
  if (const std::string objection = objection_to(words); !objection.empty())
    where.fail("the list of energy groups " + objection);
  Division division(words, std::ssize(input.system.charges));
  division.read_index(ndx);
  division.finish(where, "in this file", input);
  input.files.push_back(ndx);
}

void add_energy_groups(const MdpFile& mdp, const std::filesystem::path& ndx,
                       const Topology& topology, Input& input) {
  const Words names = split(mdp.text("energygrps"));
  if (names.empty()) return;
  if (const std::string objection = objection_to(names); !objection.empty())
    mdp.refuse("energygrps", objection);

  const Location where = mdp.where("energygrps");
  Division division(names, topology.atom_count);
  if (ndx.empty()) {
    division.take_defaults(topology, where);
    division.finish(where, "one of this system's default groups; give an index file (-n)", input);
  } else {
    division.read_index(ndx);
    division.finish(where, "in " + ndx.string(), input);
  }
}

void complete_motion_groups(const MdpFile& mdp, const std::filesystem::path& ndx,
                            const Topology& topology, Dynamics& dynamics) {
  if (dynamics.comm_grps.size() != 1 || lower_case(dynamics.comm_grps[0]) == "system") return;
  const Words names{dynamics.comm_grps[0]};
  Division division(names, topology.atom_count);
  try {
    ndx.empty() ? division.take_defaults(topology, mdp.where("comm-grps"))
                : division.read_index(ndx);
  } catch (const Error& error) {
    dynamics.problems.emplace_back(error.what());
  }
  if (!division.is_complete()) dynamics.comm_grps.emplace_back("rest");
}

}  // namespace nbtwin::gromacs
