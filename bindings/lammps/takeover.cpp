#include "takeover.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cstdlib>

namespace nbtwin::lammps {
namespace {

// A name that ends in * stands for all that start so. Any other style might call the pair style, or
// change it or the bonds, so LAMMPS computes a run that has one.
constexpr const char* plain_fixes =
    "addforce ave/* aveforce balance box/relax cmap colvars controller deform drag efield "
    "enforce2d "
    "external halt heat indent langevin lineforce momentum momentum/chunk move nph npt nve "
    "nve/limit "
    "nve/noforce nvt planeforce press/berendsen press/langevin print property/atom rattle recenter "
    "restrain rigid* setforce shake smd spring* store/state temp/* vector viscosity viscous "
    "thermal/conductivity";
constexpr const char* plain_computes =
    "angle angle/local angmom/chunk bond bond/local chunk/* com com/chunk count/type dihedral "
    "dihedral/local dipole dipole/chunk displace/atom fragment/atom global/atom gyration* improper "
    "improper/local inertia/chunk ke ke/* momentum msd* omega/chunk pe pressure property/atom "
    "property/chunk reduce* slice temp temp/* torque/chunk vacf* vcm/chunk";
constexpr const char* neighbour_computes =
    "adf aggregate/atom centro/atom cluster/atom cna/atom coord/atom hexorder/atom "
    "orientorder/atom rdf";
// These fixes neither read nor change the forces or the virial until all forces are complete.
constexpr const char* fixes_in_any_order = "cmap momentum nve nve/limit nvt property/atom temp/*";
// What `run every` may do without changing the force field or the bonds.
constexpr const char* plain_commands = "NULL displace_atoms print variable velocity write_dump";

bool is_among(const std::string& name, const char* list) {
  return std::ranges::any_of(split(list), [&](std::string_view entry) {
    return entry.ends_with('*') ? name.starts_with(entry.substr(0, entry.size() - 1))
                                : name == entry;
  });
}

/// The word after the last `keyword`; empty without one.
std::string value_of(const Words& words, const char* keyword) {
  const auto found = std::find(words.rbegin(), words.rend(), keyword);
  return found == words.rend() || found == words.rbegin() ? "" : *(found - 1);
}

/// Whether `compute pe` or `compute pressure` tells apart the terms that nbtwin gives as one fix.
bool splits_terms(const Words& compute) {
  const auto names = [&](const char* terms) {
    const std::size_t first = std::min<std::size_t>(compute[3] == "pe" ? 4 : 5, compute.size());
    return std::any_of(compute.begin() + static_cast<std::ptrdiff_t>(first), compute.end(),
                       [&](const std::string& word) { return is_among(word, terms); });
  };
  return is_among(compute[3], "pe pressure") && !names("virial") && names("pair* kspace fix") &&
         !(names("pair") && names("kspace") && names("fix"));
}

/// The names of the commands after `every N`.
Words commands_of(const Words& run) {
  Words names;
  const auto every = std::ranges::find(run, "every") - run.begin();
  for (auto k = every + 2; k < std::ssize(run); ++k) {
    if (const Words command = split(unquoted(run[k])); !command.empty())
      names.push_back(command[0]);
  }
  return names;
}

}  // namespace

void Takeover::carry(const std::string& name, const std::string& line) {
  if (!is_among(name,
                "run minimize fix compute kspace_* pair_style pair_modify neigh_modify run_style "
                "replicate clear")) {
    return lammps_.command(line);
  }
  const Words words = split(lammps_.expand(join(split(line))));
  const bool has_box = lammps_.setting("box_exist") != 0;
  if (has_box && (name == "run" || name == "minimize")) return run(words);
  // Constraints and thermostats must find all forces, so this fix comes before the script's.
  if (has_box && name == "fix") add_fix();
  if (name == "replicate" && lammps_.has("fix", fix_id))
    lammps_.command(std::string("unfix ") + fix_id);
  lammps_.command(join(words));
  note(words);
}

void Takeover::note(const Words& words) {
  const std::string& name = words[0];
  if (name == "clear") notes_ = {};
  if (name == "fix" || name == "compute") notes_.styles[{name, words[1]}] = words[3];
  if (name == "compute" && splits_terms(words)) notes_.styles[{name, words[1]}] += " by term";
  if (name == "kspace_style") notes_.kspace.clear();
  if (name.starts_with("kspace_")) notes_.kspace.push_back(words);
  if (name == "run_style") notes_.is_verlet = words[1] == "verlet";
  if (name == "pair_modify" && !value_of(words, "compute").empty()) {
    notes_.pairs_are_off = !is_among(value_of(words, "compute"), "yes on true 1");
  }
  for (auto& [keyword, value] : notes_.reneighbouring) {
    const std::string given = name == "neigh_modify" ? value_of(words, keyword.c_str()) : "";
    if (!given.empty()) value = given;
  }
  if (name == "neigh_modify" && !value_of(words, "exclude").empty()) {
    notes_.excludes = value_of(words, "exclude") != "none";
  }
}

void Takeover::add_fix() {
  if (lammps_.has("fix", fix_id)) return;
  lammps_.command(std::string("fix ") + fix_id + " all external pf/callback 1 1");
  lammps_.command(std::string("fix_modify ") + fix_id + " energy yes virial yes");
  lammps_set_fix_external_callback(lammps_.handle(), fix_id, call_back, this);
  lammps_fix_external_set_vector_length(lammps_.handle(), fix_id, 2);
}

void Takeover::call_back(void* self, std::int64_t step, int atoms, int* ids, double** positions,
                         double** forces) {
  const auto& takeover = *static_cast<Takeover*>(self);
  if (takeover.provider_) {
    return takeover.provider_->provide(step, {ids, static_cast<std::size_t>(atoms)}, positions,
                                       forces);
  }
  void* handle = takeover.lammps_.handle();
  for (int atom = 0; atom < atoms; ++atom) std::fill_n(forces[atom], 3, 0.0);
  lammps_fix_external_set_energy_global(handle, fix_id, 0);
  lammps_fix_external_set_virial_global(handle, fix_id, std::array<double, 6>{}.data());
  for (const int term : {1, 2}) lammps_fix_external_set_vector(handle, fix_id, term, 0);
}

void Takeover::check_run(const Words& words) const {
  const auto require = [](bool holds, const std::string& otherwise) {
    if (!holds) throw Obstacle(otherwise);
  };
  const std::string pair = lammps_.text("pair_style");
  const std::string kspace = lammps_.text("kspace_style");
  require(pair == pair_style, "the pair style is " + pair + ", not " + pair_style);
  require(is_among(kspace, "pppm ewald") && !notes_.kspace.empty(),
          "the kspace style is " + kspace + ", not pppm or ewald");
  const auto* periodic = lammps_.global<int>("periodicity");
  require(lammps_.setting("dimension") == 3 && std::count(periodic, periodic + 3, 1) == 3,
          "the box is not periodic in three dimensions");
  require(notes_.is_verlet, "the run style is not verlet");
  require(!notes_.pairs_are_off, "of pair_modify compute");
  require(!notes_.excludes, "of neigh_modify exclude");
  require(lammps_.setting("molecule_flag") == 0 || lammps_.text("atom_style") != "template",
          "the atom style is template");
  for (const std::string& command : commands_of(words)) {
    require(is_among(command, plain_commands), "it has the command " + command);
  }
  require(!notes_.are_incomplete, "an earlier run every may have changed styles or fixes");
  // `replicate` makes nbtwin's fix the last.
  std::array<char, 256> id{};
  for (int k = 0; lammps_id_name(lammps_.handle(), "fix", k, id.data(), id.size()) != 0 &&
                  id.data() != std::string_view(fix_id);
       ++k) {
    const auto earlier = notes_.styles.find({"fix", id.data()});
    require(earlier == notes_.styles.end() || is_among(earlier->second, fixes_in_any_order),
            std::string("fix ") + id.data() + " was defined before replicate");
  }
}

Accuracy Takeover::accuracy() const {
  Accuracy accuracy{std::abs(std::strtod(notes_.kspace[0].back().c_str(), nullptr))};
  for (const Words& words : notes_.kspace) {
    for (const char* keyword : {"slab", "compute"}) {
      if (!value_of(words, keyword).empty())
        throw Obstacle(std::string("of kspace_modify ") + keyword);
    }
    if (const std::string force = value_of(words, "force"); !force.empty()) {
      accuracy.absolute = std::strtod(force.c_str(), nullptr);
    }
  }
  return accuracy;
}

bool Takeover::needs_neighbours() const {
  bool needs = false;
  for (const auto& [key, style] : notes_.styles) {
    const auto& [kind, id] = key;
    if (!lammps_.has(kind.c_str(), id)) continue;
    if (is_among(style, kind == "fix" ? plain_fixes : plain_computes)) continue;
    if (kind == "fix" || !is_among(style, neighbour_computes))
      throw Obstacle(join({"of", kind, style}));
    needs = true;
  }
  return needs;
}

void Takeover::run(Words words) {
  add_fix();
  // The styles are exchanged around each run, so LAMMPS must always set itself up again.
  for (std::size_t k = 1; k + 1 < words.size(); ++k) {
    if (words[k] == "pre") words[k + 1] = "yes";
  }
  bool keeps_lists = false;
  try {
    check_run(words);
    keeps_lists = needs_neighbours();
    provider_ = std::make_unique<Provider>(lammps_, ForceField(lammps_, accuracy(), where_));
  } catch (const Obstacle& obstacle) {
    lammps_.say(std::string("LAMMPS computes this run itself, because ") + obstacle.what());
    notes_.are_incomplete |= std::ranges::any_of(commands_of(words), [](const std::string& name) {
      return is_among(name,
                      "$* if include jump fix compute kspace_* pair_modify neigh_modify run_style");
    });
    return lammps_.command(join(words));
  }

  // The pair style stays, for its tail correction and for restart files. It needs some kspace
  // style, and this one takes no time to follow a changing box.
  lammps_.command("pair_modify compute no");
  lammps_.command("kspace_style ewald 1");
  const double beta = 3 / *lammps_.of_pair_style<double>("cut_coul");
  lammps_.command(fmt::format("kspace_modify compute no kmax/ewald 1 1 1 gewald {}", beta));
  // With its lists unread, LAMMPS need only hand atoms on before they leave its ghosts behind.
  if (!keeps_lists) lammps_.command("neigh_modify exclude group all all every 50 delay 0 check no");
  lammps_.command(join(words));
  report();
  provider_.reset();
  Words restored{"neigh_modify", "exclude", "none"};
  for (const auto& [keyword, value] : notes_.reneighbouring)
    restored.insert(restored.end(), {keyword, value});
  lammps_.command(join(restored));
  lammps_.command("pair_modify compute yes");
  for (const Words& line : notes_.kspace) lammps_.command(join(line));
}

void Takeover::report() const {
  const mpi::Engine& engine = provider_->engine();
  const PmeSettings& pme = engine.settings().coulomb.pme;
  const EngineStatistics counts = engine.statistics().engine;
  lammps_.say(fmt::format(
      "computed {} steps with {} searches on {} ({}); PME grid {} x {} x {}, order {}, "
      "tolerance {:.1e}. Their energy is in pe, and not in epair, evdwl, ecoul or elong",
      counts.steps, counts.searches, name(engine.info().backend), engine.info().device, pme.grid[0],
      pme.grid[1], pme.grid[2], pme.order, pme.tolerance));
}

}  // namespace nbtwin::lammps
