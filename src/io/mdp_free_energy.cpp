#include "io/mdp_free_energy.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <vector>

namespace nbtwin::gromacs {
namespace {

constexpr std::array<std::string_view, 7> vector_keys{
    "fep-lambdas",    "mass-lambdas",      "coul-lambdas",       "vdw-lambdas",
    "bonded-lambdas", "restraint-lambdas", "temperature-lambdas"};

/// The lambda vectors, which have one length.
class Schedule {
 public:
  explicit Schedule(const MdpFile& file) : file_(file) {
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

void read_states(const MdpFile& file, const Schedule& schedule, Perturbation& perturbation) {
  const double lambda = file.real("init-lambda", -1);
  const std::int64_t state = file.integer("init-lambda-state", -1);
  const std::int64_t count = schedule.states();
  if ((lambda < 0) == (state < 0)) {
    file.refuse("free-energy", "needs one of init-lambda and init-lambda-state, and not both");
  }
  if (lambda > 1) file.refuse("init-lambda", "must lie between 0 and 1");
  if (state >= count) {
    file.refuse("init-lambda-state",
                fmt::format("does not exist: the lambda vectors have {} states, from 0", count));
  }

  // With lambda vectors, a moving init-lambda is a place along them.
  const bool along_vectors = count > 0 && file.real("delta-lambda", 0) != 0;
  const auto current = [&](const std::vector<double>& values) {
    if (state >= 0) return values[state];
    if (!along_vectors) return lambda;
    const double place = lambda * static_cast<double>(count - 1);
    const auto below = static_cast<std::int64_t>(place);
    const double step = values[std::min(below + 1, count - 1)] - values[below];
    return values[below] + (place - static_cast<double>(below)) * step;
  };
  const std::vector<double> coulomb = schedule.values("coul-lambdas", std::max(lambda, 0.0));
  const std::vector<double> lj = schedule.values("vdw-lambdas", std::max(lambda, 0.0));
  perturbation.settings.lambdas = {current(coulomb), current(lj)};
  perturbation.mass_lambda = current(schedule.values("mass-lambdas", std::max(lambda, 0.0)));

  const std::int64_t reach = file.integer("calc-lambda-neighbors", 1);
  std::vector<Lambdas>& others = perturbation.settings.other_states;
  for (std::int64_t other = 0; other < count; ++other) {
    if (reach < 0 || state < 0 || std::abs(other - state) <= reach) {
      others.push_back({coulomb[other], lj[other]});
    }
  }
  if (others.size() > max_other_states) {
    file.refuse("calc-lambda-neighbors", fmt::format("asks for {} states, above the limit of {}",
                                                     others.size(), max_other_states));
  }
}

void read_soft_core(const MdpFile& file, const Schedule& schedule, FreeEnergySettings& settings) {
  static_cast<void>(file.choice("sc-function", {"beutler"}));
  settings.soft_core_alpha = file.not_negative("sc-alpha", 0);
  if (settings.soft_core_alpha == 0) return;
  if (file.real("sc-r-power", 6) != 6) file.refuse("sc-r-power", "is not supported, only 6");
  const std::int64_t power = file.integer("sc-power", 1);
  if (power != 1 && power != 2) file.refuse("sc-power", "must be 1 or 2");
  settings.soft_core_power = static_cast<int>(power);
  settings.soft_core_sigma = file.not_negative("sc-sigma", 0.3);
  // With one lambda for everything, grompp softens the charges whatever sc-coul says.
  settings.soft_core_coulomb =
      file.choice("sc-coul", {"no", "yes"}) == "yes" || !schedule.has_components();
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

Perturbation read_perturbation(const MdpFile& file) {
  Perturbation perturbation;
  perturbation.is_on =
      file.choice("free-energy", {"no", "yes", "static", "slow-growth", "expanded"}) != "no";
  if (!perturbation.is_on) return perturbation;
  const Schedule schedule(file);
  read_states(file, schedule, perturbation);
  read_soft_core(file, schedule, perturbation.settings);
  perturbation.decoupling = read_decoupling(file);
  return perturbation;
}

}  // namespace nbtwin::gromacs
