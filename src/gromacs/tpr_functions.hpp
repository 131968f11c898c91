// The interaction functions that a .tpr file numbers.
#pragma once

#include <string_view>
#include <vector>

#include "gromacs/tpr_file.hpp"

namespace nbtwin::gromacs::tpr {

enum class Use { none, lj, pair, charged_pair, plain_pair, settle, site };

/// One of GROMACS's interaction functions. Some only name an energy term, and have no atoms.
struct Function {
  std::string_view section;  ///< Of the topology, if `Input::other_sections` lists it.
  int atoms = 0;
  int reals = 0;
  int ints = 0;  ///< Where a function is used, they come before its reals.
  Use use = Use::none;
  SiteKind site = SiteKind::on_atom;
};

/// The function of the Buckingham potential, in every format.
inline constexpr int buckingham = 38;

/// As a file of this format numbers them.
[[nodiscard]] std::vector<Function> functions_of(int format);

}  // namespace nbtwin::gromacs::tpr
