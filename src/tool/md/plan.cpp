#include "tool/md/plan.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>

#include "base/refusal.hpp"
#include "plan/validation.hpp"

namespace nbtwin::dynamics {
namespace {

constexpr std::int64_t default_interval = 100;
/// Wide of any real value, and narrow enough that the integrator's floats stay in range.
constexpr double least = 1e-9;
constexpr double most = 1e9;

bool in_range(double value, double from = least) { return value >= from && value <= most; }

bool all_equal(const std::vector<double>& values) {
  return std::adjacent_find(values.begin(), values.end(), std::not_equal_to()) == values.end();
}

std::string join(const std::vector<std::string>& words, const char* separator) {
  std::string text;
  for (const std::string& word : words) text.append(text.empty() ? "" : separator).append(word);
  return text;
}

std::optional<std::string> obstacle_in_topology(const gromacs::Input& input) {
  std::vector<std::string> sections = input.other_sections;
  std::erase_if(sections,
                [](const std::string& name) { return name.starts_with("virtual_sites"); });
  if (!sections.empty()) {
    return fmt::format(
        "the topology has [ {} ], but md moves only rigid water ([ settles ]), ions and atomic "
        "fluids",
        join(sections, " ], [ "));
  }
  if (!input.site_problem.empty()) return input.site_problem;
  const std::vector<bool> is_site = site_flags(input);
  for (const std::int32_t atom : input.virtual_sites) {
    if (!is_site[atom])
      return fmt::format("the virtual site at atom {} has no construction", atom + 1);
  }
  for (std::size_t atom = 0; atom < input.masses.size(); ++atom) {
    if (is_site[atom] && input.masses[atom] != 0) {
      return fmt::format("the virtual site at atom {} has mass {}, not 0", atom + 1,
                         input.masses[atom]);
    }
    if (!is_site[atom] && !in_range(input.masses[atom])) {
      return fmt::format("atom {} has mass {}; md needs masses from {} to {}", atom + 1,
                         input.masses[atom], least, most);
    }
  }
  std::vector<bool> taken(input.masses.size());
  for (const auto& [oxygen, d_oh, d_hh] : input.settles) {
    const auto first = static_cast<std::size_t>(oxygen);
    const auto fault = [&](const char* cause) {
      return fmt::format("the [ settles ] water at atom {} {}", first + 1, cause);
    };
    if (oxygen < 0 || first + 3 > taken.size()) return fault("lacks its two hydrogens");
    if (taken[first] || taken[first + 1] || taken[first + 2]) {
      return fault("shares an atom with another");
    }
    taken[first] = taken[first + 1] = taken[first + 2] = true;
    if (is_site[first] || is_site[first + 1] || is_site[first + 2]) {
      return fault("has a virtual site among its three atoms");
    }
    if (input.masses[first + 1] != input.masses[first + 2]) {
      return fault("has hydrogens of different masses");
    }
    if (!in_range(d_oh) || !in_range(d_hh) || d_hh >= 2 * d_oh) {
      return fault("has distances that make no triangle");
    }
  }
  return std::nullopt;
}

std::optional<std::string> obstacle_in_thermostat(const gromacs::Dynamics& mdp) {
  if (mdp.tcoupl == "no") return std::nullopt;
  if (mdp.tcoupl != "v-rescale") {
    return fmt::format("tcoupl = {} is not supported; md has no and v-rescale", mdp.tcoupl);
  }
  if (mdp.tc_grps.empty() || mdp.tau_t.size() != mdp.tc_grps.size() ||
      mdp.ref_t.size() != mdp.tc_grps.size()) {
    return "tcoupl = v-rescale needs tc-grps, and one tau-t and one ref-t for each group";
  }
  if (!all_equal(mdp.tau_t) || !all_equal(mdp.ref_t)) {
    return "the tc-grps differ in tau-t or ref-t; md has one thermostat for the whole system";
  }
  if (!in_range(mdp.ref_t[0], 0) || !in_range(mdp.tau_t[0], -1)) {
    return fmt::format("ref-t = {} or tau-t = {} is out of range", mdp.ref_t[0], mdp.tau_t[0]);
  }
  return std::nullopt;
}

std::optional<std::string> obstacle_in_mdp(const gromacs::Dynamics& mdp) {
  if (!mdp.problems.empty()) return mdp.problems.front();
  if (mdp.integrator != "md") {
    return fmt::format("integrator = {} is not supported; md has only md (leap-frog)",
                       mdp.integrator);
  }
  if (mdp.pcoupl != "no") {
    return fmt::format("pcoupl = {} is not supported; md keeps the box fixed", mdp.pcoupl);
  }
  if (mdp.comm_mode != "linear" && mdp.comm_mode != "none") {
    return fmt::format("comm-mode = {} is not supported; md has linear and none", mdp.comm_mode);
  }
  if (mdp.comm_mode == "linear" && mdp.nstcomm != 0 && mdp.comm_grps.size() > 1) {
    return fmt::format(
        "comm-grps divides the atoms into {}; md removes only the motion of the whole system",
        join(mdp.comm_grps, ", "));
  }
  if (!mdp.other_options.empty()) {
    return fmt::format("md does not support {}", join(mdp.other_options, ", "));
  }
  if (mdp.gen_vel && !in_range(mdp.gen_temp, 0)) {
    return fmt::format("gen-temp = {} is out of range", mdp.gen_temp);
  }
  return obstacle_in_thermostat(mdp);
}

Thermostat plan_thermostat(const gromacs::Dynamics& mdp, std::int64_t start_seed) {
  Thermostat thermostat{.temperature = mdp.ref_t[0],
                        .time_constant = mdp.tau_t[0],
                        .interval = mdp.nsttcouple,
                        .seed = mdp.ld_seed == -1 ? start_seed : mdp.ld_seed};
  if (thermostat.interval <= 0) {
    const double fifth_of_tau = std::round(thermostat.time_constant / mdp.dt) / 5;
    thermostat.interval =
        static_cast<std::int64_t>(std::clamp<double>(fifth_of_tau, 1, default_interval));
  }
  return thermostat;
}

void plan_md(const gromacs::Input& input, Plan& plan) {
  if (const auto obstacle = obstacle_to_md(input)) throw Error(ErrorKind::input, *obstacle);
  const gromacs::Dynamics& mdp = input.dynamics;
  if (mdp.gen_vel) {
    plan.start_temperature = mdp.gen_temp;
  } else if (input.frame.velocities.empty()) {
    plan.notes.emplace_back("the .gro has no velocities and gen-vel is off: atoms start at rest");
  }
  if (mdp.comm_mode == "linear" && mdp.nstcomm != 0) {
    plan.com_interval =
        std::abs(std::max(mdp.nstcomm, -max_steps));  // As grompp takes a negative one.
  }
  if (input.system.group_count > 0) {
    plan.notes.emplace_back("energygrps is ignored: `nbtwin forces` reports their energies");
  }
  // tau-t = -1 turns the thermostat off.
  if (mdp.tcoupl != "no" && mdp.tau_t[0] >= 0) {
    plan.thermostat = plan_thermostat(mdp, plan.start_seed);
    if (mdp.tc_grps.size() > 1) plan.notes.emplace_back("the tc-grps share one thermostat");
  }
}

}  // namespace

std::vector<bool> site_flags(const gromacs::Input& input) {
  std::vector<bool> flags(input.masses.size());
  for (const auto* sites : {&input.site_constructions, &input.system.sites}) {
    for (const VirtualSite& site : *sites) flags.at(site.site) = true;
  }
  return flags;
}

std::optional<std::string> obstacle_to_md(const gromacs::Input& input) {
  if (auto obstacle = obstacle_in_topology(input)) return obstacle;
  return obstacle_in_mdp(input.dynamics);
}

Plan make_plan(const gromacs::Input& input, Motion motion, std::int64_t steps) {
  const gromacs::Dynamics& mdp = input.dynamics;
  const auto require = [](bool holds, const std::string& message) {
    if (!holds) throw Error(ErrorKind::input, message);
  };
  require(!input.masses.empty(), "the system has no atoms to move");
  require(in_range(mdp.dt), fmt::format("dt = {} is out of range; it must be positive", mdp.dt));

  Plan plan{.motion = motion,
            .dt = mdp.dt,
            .steps = steps,
            .start_seed = mdp.gen_seed == -1 ? 0 : mdp.gen_seed,
            .sample_interval = mdp.nstcalcenergy > 0 ? mdp.nstcalcenergy : default_interval,
            .drift_tolerance = std::max(mdp.verlet_buffer_tolerance, 0.0)};
  if (motion == Motion::md) {
    plan_md(input, plan);
  } else {
    const bool has_reference = !mdp.ref_t.empty() && in_range(mdp.ref_t[0]);
    plan.start_temperature = has_reference ? mdp.ref_t[0] : 300;
    plan.notes = mdp.problems;
  }
  require(steps >= 1 && steps <= max_steps,
          fmt::format("nsteps = {}, but a run takes 1 to {} steps; set it with --nsteps", steps,
                      max_steps));
  return plan;
}

void replicate(Plan& plan, const gromacs::Input& input, std::size_t replicas) {
  if (replicas > max_systems || replicas * input.masses.size() > max_atoms) {
    refuse("{} replicas of {} atoms are too many; the limits are {} replicas and {} atoms in all",
           replicas, input.masses.size(), max_systems, max_atoms);
  }
  plan.replicas = replicas;
  if (replicas > 1 && plan.lambdas.empty() && !plan.start_temperature && !plan.thermostat) {
    plan.notes.emplace_back(
        "without gen-vel or a thermostat no seed is used, so the replicas start alike");
  }
}

void plan_every_state(Plan& plan, gromacs::Input& input, std::size_t replicas_each) {
  gromacs::LambdaVectors& vectors = input.lambda_vectors;
  if (!is_perturbed(input.system) || vectors.nonbonded.empty()) {
    refuse(
        "--all-lambdas needs free-energy = yes, atoms or pairs that it perturbs, and a vector of "
        "states such as fep-lambdas");
  }
  input.settings.free_energy.other_states = vectors.nonbonded;
  vectors.first_other = 0;
  if (const std::int64_t wanted = input.dynamics.nstdhdl; wanted > 0)
    plan.sample_interval = std::gcd(plan.sample_interval, wanted);
  for (const Lambdas& state : vectors.nonbonded)
    plan.lambdas.insert(plan.lambdas.end(), replicas_each, state);
  replicate(plan, input, plan.lambdas.size());
}

}  // namespace nbtwin::dynamics
