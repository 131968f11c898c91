// The meaning of the run parameters.
#pragma once

#include <filesystem>
#include <vector>

#include "gromacs/mdp_file.hpp"
#include "gromacs/mdp_free_energy.hpp"
#include "gromacs/preprocessor.hpp"
#include "nbtwin/gromacs.hpp"

namespace nbtwin::gromacs {

/// What an .mdp file means.
struct RunParameters {
  Settings settings;
  bool is_periodic = true;
  Perturbation perturbation;
  Dynamics dynamics;
  std::vector<Define> defines;
  std::vector<std::filesystem::path> include_directories;
};

[[nodiscard]] RunParameters interpret(const MdpFile& file, Notes& notes);

}  // namespace nbtwin::gromacs
