// Arrays for all that a step can give.
#pragma once

#include <vector>

#include "step/staging.hpp"

namespace nbtwin::verify {

/// What a step asks for beside the forces.
struct Wanted {
  /// Energies, the virial, and what the system has of groups and states.
  bool totals = true;
  /// Potentials, fields, energies and virials. A system with a `charge_limit` gives them with its
  /// totals.
  bool atom_values = false;
  Terms terms = Terms::all;
};

/// All that a step can give. Those arrays are empty that it was not asked for.
struct Results {
  std::vector<Vec3> forces;
  Energies energies;
  Virial virial{};
  std::vector<double> potentials, atom_energies;
  std::vector<Vec3> fields;
  std::vector<Virial> atom_virials;
  std::vector<GroupEnergies> groups;
  std::vector<Lambdas> dv_dlambda;
  std::vector<double> other_energies;

  /// Sizes the arrays, and keeps what they hold.
  [[nodiscard]] Outputs outputs(const Plan& plan, const Wanted& wanted = {});
  /// The same, to stand in for a caller's.
  [[nodiscard]] Outputs outputs_like(const Plan& plan, const Outputs& given);
  /// Takes what the caller's buffers hold now. `device` is needed for device memory.
  void read(const Plan& plan, const Step& step, DeviceMemory* device);
  /// As the caller's buffers would.
  void round_like(const Outputs& given);
};

}  // namespace nbtwin::verify
