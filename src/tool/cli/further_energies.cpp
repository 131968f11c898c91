#include "tool/cli/further_energies.hpp"

#include <fmt/format.h>

namespace nbtwin::cli {
namespace {

Json both(const Lambdas& values) { return {{"coulomb", values.coulomb}, {"lj", values.lj}}; }

}  // namespace

FurtherEnergies::FurtherEnergies(const gromacs::Input& input)
    : is_perturbed_(!input.system.perturbed_atoms.empty() || !input.system.perturbed_pairs.empty()),
      settings_(input.settings.free_energy),
      group_names_(input.group_names),
      other_energies_(settings_.other_states.size()),
      group_energies_(group_names_.size() * group_names_.size()) {}

void FurtherEnergies::request(Outputs& outputs) {
  if (!group_energies_.empty()) outputs.group_energies = group_energies_.data();
  if (!is_perturbed_) return;
  outputs.dv_dlambda = &dv_dlambda_;
  if (!other_energies_.empty()) outputs.other_energies = other_energies_.data();
}

template <class Visit>
void FurtherEnergies::for_each_pair(const Visit& visit) const {
  const std::size_t count = group_names_.size();
  for (std::size_t g = 0; g < count; ++g) {
    for (std::size_t h = g; h < count; ++h) {
      visit(group_names_[g], group_names_[h], group_energies_[g * count + h]);
    }
  }
}

void FurtherEnergies::add_to(Json& report) const {
  report["dv_dlambda"] = dv_dlambda_.coulomb + dv_dlambda_.lj;
  if (is_perturbed_ || settings_ != FreeEnergySettings{}) {
    Json others = Json::array();
    for (std::size_t n = 0; n < other_energies_.size(); ++n) {
      others.push_back({{"lambdas", both(settings_.other_states[n])},
                        {"energy_difference", other_energies_[n]}});
    }
    report["free_energy"] = {{"lambdas", both(settings_.lambdas)},
                             {"dv_dlambda", both(dv_dlambda_)},
                             {"other_states", others}};
  }
  for_each_pair([&](const std::string& g, const std::string& h, const GroupEnergies& e) {
    report["group_energies"].push_back({{"groups", Json::array({g, h})},
                                        {"lj_short", e.lj_short},
                                        {"lj_14", e.lj_14},
                                        {"coulomb_short", e.coulomb_short},
                                        {"coulomb_14", e.coulomb_14}});
  });
}

void FurtherEnergies::add_to(trajectory::Row& row) const {
  if (is_perturbed_) {
    row.push_back({"dv_dlambda_coulomb", dv_dlambda_.coulomb});
    row.push_back({"dv_dlambda_lj", dv_dlambda_.lj});
  }
  for (std::size_t n = 0; n < other_energies_.size(); ++n) {
    row.push_back({fmt::format("other_{}", n), other_energies_[n]});
  }
  for_each_pair([&](const std::string& g, const std::string& h, const GroupEnergies& e) {
    const std::string groups = fmt::format(":{}-{}", g, h);
    row.push_back({"lj_short" + groups, e.lj_short});
    row.push_back({"lj_14" + groups, e.lj_14});
    row.push_back({"coulomb_short" + groups, e.coulomb_short});
    row.push_back({"coulomb_14" + groups, e.coulomb_14});
  });
}

void FurtherEnergies::print() const {
  if (is_perturbed_) {
    print_row("", "");
    print_row("Free energy (kJ/mol)",
              fmt::format("{:>16} {:>16} {:>16}", "Coulomb", "LJ", "Total"));
    const Lambdas& now = settings_.lambdas;
    print_row("  Lambda", fmt::format("{:16.4f} {:16.4f}", now.coulomb, now.lj));
    print_row("  dV/dlambda", fmt::format("{:16.4f} {:16.4f} {:16.4f}", dv_dlambda_.coulomb,
                                          dv_dlambda_.lj, dv_dlambda_.coulomb + dv_dlambda_.lj));
    for (std::size_t n = 0; n < other_energies_.size(); ++n) {
      const Lambdas& other = settings_.other_states[n];
      print_row(
          n == 0 ? "  Change to lambda" : "",
          fmt::format("{:16.4f} {:16.4f} {:16.4f}", other.coulomb, other.lj, other_energies_[n]));
    }
  }
  if (group_names_.empty()) return;
  print_row("", "");
  print_row("Groups (kJ/mol)", fmt::format("{:>16} {:>16} {:>16} {:>16}", "LJ, short", "LJ, 1-4",
                                           "Coulomb, short", "Coulomb, 1-4"));
  for_each_pair([](const std::string& g, const std::string& h, const GroupEnergies& e) {
    print_row(printable(fmt::format("  {} - {}", g, h)),
              fmt::format("{:16.4f} {:16.4f} {:16.4f} {:16.4f}", e.lj_short, e.lj_14,
                          e.coulomb_short, e.coulomb_14));
  });
}

}  // namespace nbtwin::cli
