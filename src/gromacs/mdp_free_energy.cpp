#include "gromacs/mdp_free_energy.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <vector>

namespace nbtwin::gromacs {
namespace {

constexpr std::array<std::string_view, 7> vector_keys{
    "fep-lambdas",    "mass-lambdas",      "coul-lambdas",       "vdw-lambdas",
    "bonded-lambdas", "restraint-lambdas", "temperature-lambdas"};

/// The lambda vectors, which have one length.
class Vectors {
 public:
  explicit Vectors(const MdpFile& file) : file_(file) {
    std::string_view first;
    for (const std::string_view key : vector_keys) {
      const std::vector<double> values = file.reals(key);
      if (values.empty()) continue;
      if (std::ranges::any_of(values, [](double v) { return v < 0 || v > 1; })) {
        file.refuse(key, "must lie between 0 and 1");
      }
      if (first.empty()) {
        first = key;
        states_ = std::ssize(values);
      } else if (std::ssize(values) != states_) {
        file.refuse(key,
                    fmt::format("has {} values, but {} has {}", values.size(), first, states_));
      }
      has_components_ |= key != vector_keys[0];
    }
  }

  [[nodiscard]] std::int64_t states() const { return states_; }
  /// Whether there is a vector besides fep-lambdas.
  [[nodiscard]] bool has_components() const { return has_components_; }
  /// A vector that is not given is fep-lambdas, or else `constant` throughout.
  [[nodiscard]] std::vector<double> values(std::string_view key, double constant) const {
    std::vector<double> values = file_.reals(key);
    if (values.empty()) values = file_.reals(vector_keys[0]);
    values.resize(states_, constant);
    return values;
  }

 private:
  const MdpFile& file_;
  std::int64_t states_ = 0;
  bool has_components_ = false;
};

void read_states(const MdpFile& file, const Vectors& vectors, Perturbation& perturbation) {
  const double lambda = file.real("init-lambda", -1);
  const std::int64_t state = file.integer("init-lambda-state", -1);
  const std::int64_t count = vectors.states();
  if ((lambda < 0) == (state < 0)) {
    file.refuse("free-energy", "needs one of init-lambda and init-lambda-state, and not both");
  }
  if (lambda > 1) file.refuse("init-lambda", "must lie between 0 and 1");
  if (state >= count) {
    file.refuse("init-lambda-state",
                fmt::format("does not exist: the lambda vectors have {} states, from 0", count));
  }

  const auto values = [&](std::string_view key) {
    return vectors.values(key, std::max(lambda, 0.0));
  };
  const std::vector<double> coulomb = values("coul-lambdas");
  const std::vector<double> lj = values("vdw-lambdas");
  const std::vector<double> mass = values("mass-lambdas");
  const std::vector<double> fep = values("fep-lambdas");
  const auto state_at = [&](std::int64_t k) {
    return LambdaState{{coulomb[k], lj[k]}, mass[k], fep[k]};
  };

  LambdaSchedule& schedule = perturbation.schedule;
  schedule = {.start = std::max(lambda, 0.0), .per_step = file.real("delta-lambda", 0)};
  if (schedule.per_step != 0) {
    for (std::int64_t k = 0; k < count; ++k) schedule.states.push_back(state_at(k));
    if (state > 0) schedule.start = static_cast<double>(state) / static_cast<double>(count - 1);
  } else if (state >= 0) {
    schedule.states = {state_at(state)};
  }
  const LambdaState first = schedule.at(schedule.per_step != 0 ? file.integer("init-step", 0) : 0);
  if (first.fep > 1) {
    file.refuse("init-step",
                fmt::format("and delta-lambda take lambda to {:.7g}, past 1", first.fep));
  }
  perturbation.settings.lambdas = first.nonbonded;
  perturbation.mass_lambda = first.mass;

  LambdaVectors& table = perturbation.vectors;
  table.state = state;
  table.values.resize(count);
  const auto add_component = [&](std::string_view key) {
    table.components.emplace_back(key.substr(0, key.find('-')));
    const std::vector<double> given = values(key);
    for (std::size_t k = 0; k < given.size(); ++k) table.values[k].push_back(given[k]);
  };
  for (const std::string_view key : vector_keys) {
    if (file.reals(key).empty() || key == "temperature-lambdas") continue;
    add_component(key);
  }
  if (table.components.empty()) add_component(vector_keys[0]);

  const std::int64_t reach = file.integer("calc-lambda-neighbors", 1);
  std::vector<Lambdas>& others = perturbation.settings.other_states;
  for (std::int64_t other = 0; other < count; ++other) {
    table.nonbonded.push_back({coulomb[other], lj[other]});
    if (reach < 0 || state < 0 || std::abs(other - state) <= reach) {
      if (others.empty()) table.first_other = other;
      others.push_back({coulomb[other], lj[other]});
    }
  }
  if (others.size() > max_other_states) {
    file.refuse("calc-lambda-neighbors", fmt::format("asks for {} states, above the limit of {}",
                                                     others.size(), max_other_states));
  }
}

void read_soft_core(const MdpFile& file, const Vectors& vectors, FreeEnergySettings& settings) {
  if (file.choice("sc-function", {"beutler", "gapsys"}) == "gapsys") {
    settings.soft_core = SoftCore::gapsys;
    settings.gapsys_lj_scale = file.not_negative("sc-gapsys-scale-linpoint-lj", 0.85);
    if (settings.gapsys_lj_scale >= 1)
      file.refuse("sc-gapsys-scale-linpoint-lj", "must be below 1");
    settings.gapsys_coulomb_scale = file.not_negative("sc-gapsys-scale-linpoint-q", 0.3);
    settings.soft_core_sigma = file.not_negative("sc-gapsys-sigma-lj", 0.3);
    return;
  }
  settings.soft_core_alpha = file.not_negative("sc-alpha", 0);
  if (settings.soft_core_alpha == 0) return;
  if (file.real("sc-r-power", 6) != 6) file.refuse("sc-r-power", "is not supported, only 6");
  const std::int64_t power = file.integer("sc-power", 1);
  if (power != 1 && power != 2) file.refuse("sc-power", "must be 1 or 2");
  settings.soft_core_power = static_cast<int>(power);
  settings.soft_core_sigma = file.not_negative("sc-sigma", 0.3);
  // With one lambda for everything, grompp softens the charges whatever sc-coul says.
  settings.soft_core_coulomb =
      file.choice("sc-coul", {"no", "yes"}) == "yes" || !vectors.has_components();
  if (settings.soft_core_coulomb) settings.soft_core_least_sigma = settings.soft_core_sigma;
}

Decoupling read_decoupling(const MdpFile& file) {
  Decoupling decoupling{.molecule = std::string(file.text("couple-moltype"))};
  if (decoupling.molecule.empty()) return decoupling;
  for (int state = 0; state < 2; ++state) {
    const std::string_view kept =
        file.choice(fmt::format("couple-lambda{}", state), {"vdw-q", "vdw", "q", "none"});
    decoupling.has_charges[state] = kept.ends_with('q');
    decoupling.has_lj[state] = kept.starts_with("vdw");
  }
  decoupling.within_molecule = file.choice("couple-intramol", {"no", "yes"}) == "yes";
  return decoupling;
}

}  // namespace

LambdaState LambdaSchedule::at(std::int64_t step) const {
  double place = std::max(start + static_cast<double>(step) * per_step, 0.0);
  if (states.empty()) {
    // A .tpr file may hold `per_step` in single precision, and its last step must still give 1.
    if (place < 1 + 1e-6) place = std::min(place, 1.0);
    return {{place, place}, place, place};
  }
  const std::size_t last = states.size() - 1;
  place = std::min(place, 1.0) * static_cast<double>(last);
  const auto below = static_cast<std::size_t>(place);
  const LambdaState& a = states[below];
  const LambdaState& b = states[std::min(below + 1, last)];
  const auto mix = [share = place - static_cast<double>(below)](double from, double to) {
    return std::lerp(from, to, share);
  };
  return {{mix(a.nonbonded.coulomb, b.nonbonded.coulomb), mix(a.nonbonded.lj, b.nonbonded.lj)},
          mix(a.mass, b.mass),
          mix(a.fep, b.fep)};
}

Perturbation read_perturbation(const MdpFile& file) {
  Perturbation perturbation;
  perturbation.is_on =
      file.choice("free-energy", {"no", "yes", "static", "slow-growth", "expanded"}) != "no";
  if (!perturbation.is_on) return perturbation;
  const Vectors vectors(file);
  read_states(file, vectors, perturbation);
  read_soft_core(file, vectors, perturbation.settings);
  perturbation.decoupling = read_decoupling(file);
  return perturbation;
}

}  // namespace nbtwin::gromacs
