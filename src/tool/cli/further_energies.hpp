// The energies of other states and of groups, in reports.
#pragma once

#include <string>
#include <vector>

#include "gromacs/trajectory/energy_table.hpp"
#include "nbtwin/gromacs.hpp"
#include "tool/cli/report.hpp"

namespace nbtwin::cli {

/// What an input's free-energy options and energy groups add to a step's results.
class FurtherEnergies {
 public:
  explicit FurtherEnergies(const gromacs::Input& input);

  /// Points `outputs` at this object, for those results that the input has.
  void request(Outputs& outputs);
  void add_to(Json& report) const;
  void add_to(trajectory::Row& row) const;
  void print() const;

  [[nodiscard]] const Lambdas& dv_dlambda() const { return dv_dlambda_; }
  [[nodiscard]] const std::vector<double>& other_energies() const { return other_energies_; }

 private:
  /// Calls `visit(name, name, energies)` once for each pair of groups.
  template <class Visit>
  void for_each_pair(const Visit& visit) const;

  bool is_perturbed_;
  FreeEnergySettings settings_;
  std::vector<std::string> group_names_;
  Lambdas dv_dlambda_;
  std::vector<double> other_energies_;
  std::vector<GroupEnergies> group_energies_;
};

}  // namespace nbtwin::cli
