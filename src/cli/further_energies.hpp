#pragma once

#include <string>
#include <vector>

#include "cli/report.hpp"
#include "nbtwin/gromacs.hpp"
#include "trajectory/energy_table.hpp"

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
