// The run parameters of free energy.
#pragma once

#include <array>
#include <string>

#include "gromacs/mdp_file.hpp"
#include "nbtwin/gromacs.hpp"

namespace nbtwin::gromacs {

/// The couple-* options.
struct Decoupling {
  std::string molecule;                         ///< Empty for none; "system" in any case for all.
  std::array<bool, 2> has_charges{true, true};  ///< In states A and B.
  std::array<bool, 2> has_lj{true, true};
  bool within_molecule = false;
};

/// What the free-energy options mean. With `free-energy = no`, these defaults.
struct Perturbation {
  bool is_on = false;
  FreeEnergySettings settings;
  double mass_lambda = 0;
  LambdaSchedule schedule;
  LambdaVectors vectors;
  Decoupling decoupling;
};

[[nodiscard]] Perturbation read_perturbation(const MdpFile& file);

}  // namespace nbtwin::gromacs
