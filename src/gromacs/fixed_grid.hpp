// The PME grid of a GROMACS input, which grompp chooses once and mdrun keeps for every box.
#pragma once

#include <string>

#include "nbtwin/settings.hpp"
#include "nbtwin/system.hpp"

namespace nbtwin::gromacs {

[[nodiscard]] inline bool has_mesh(const Settings& settings) {
  return settings.coulomb.method == CoulombMethod::pme || settings.lj.method == LjMethod::pme;
}

/// Gives each edge of 0 the size that grompp takes for this box, if there is a mesh.
void fix_grid(Settings& settings, const Box& box);

/// What to tell the user if a grid that was fixed in one box is much coarser in another; else
/// empty.
[[nodiscard]] std::string stretched_grid_note(const Settings& settings, const Box& fixed_in,
                                              const Box& used_in);

}  // namespace nbtwin::gromacs
