// A dhdl.xvg file as mdrun writes it, for `gmx bar` and alchemlyb. It has the nonbonded terms
// alone.
#pragma once

#include <iosfwd>
#include <span>

#include "nbtwin/gromacs.hpp"

namespace nbtwin::trajectory {

class DhdlTable {
 public:
  /// Throws an input error unless the input stays in one state of a perturbation.
  explicit DhdlTable(const gromacs::Input& input);

  void write_header(std::ostream& out) const;
  /// `others` are the energies of the input's `other_states`, less this state's.
  void write_row(std::ostream& out, double time, const Lambdas& dv_dlambda,
                 std::span<const double> others) const;

  /// What the file lacks of mdrun's; empty if nothing.
  [[nodiscard]] const std::string& note() const { return note_; }

 private:
  gromacs::LambdaVectors vectors_;
  std::vector<double> own_;  ///< A value for each component.
  std::size_t other_count_;
  double temperature_ = 0;
  std::string note_;
};

}  // namespace nbtwin::trajectory
