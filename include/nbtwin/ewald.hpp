// The Coulomb energies of many small systems, with two derivatives, by a direct Ewald sum. It keeps
// nothing between calls, so each call may bring other structures.
#pragma once

#include <cstddef>
#include <cstdint>

#include "nbtwin/buffers.hpp"
#include "nbtwin/error.hpp"
#include "nbtwin/export.hpp"

namespace nbtwin {

/// An array for each thing that the energies depend on, without gaps.
template <class Void>
struct EwaldVariables {
  Void* positions = nullptr;  ///< Three numbers for each atom.
  Void* charges = nullptr;
  /// Optional: each Gaussian charge's standard deviation, or 0 for a point charge.
  Void* widths = nullptr;
  Void* cells = nullptr;  ///< Nine for each system: any three lattice vectors, as rows.
};

/// Every array has this `precision` and is in this `memory`. Lengths may have any unit.
struct EwaldSum {
  std::int64_t atoms = 0, systems = 1;
  Precision precision = Precision::float64;
  Memory memory = Memory::host;
  EwaldVariables<const void> at;
  const std::int64_t* system_of = nullptr;  ///< For each atom, ascending. Null for one system.
  const bool* is_periodic = nullptr;        ///< For each system. Null if all are.
  /// The RMS force error, over the force between such charges at their mean spacing. Below 1e-5 the
  /// sum is in double precision, whatever the arrays are.
  double accuracy = 1e-4;
  double prefactor = 138.935457644382;  ///< Coulomb's constant.
  int threads = 0;                      ///< In host memory; 0 takes what the process may use.

  void* energies = nullptr;  ///< One for each system.
  /// Of each system's energy. That by the cell is at fixed positions. Each may be null.
  EwaldVariables<void> gradient;
  /// If it has any array, the outputs get their derivatives along this direction in place of their
  /// values, so `gradient` gets the Hessian times it. A null array stands for zeros.
  EwaldVariables<const void> direction;
  /// Without it, a call on the GPU is only queued, and bad input makes the outputs NaN.
  bool waits = true;
};

/// The memory that `compute` needs for its work. It is linear in the atoms and the systems.
[[nodiscard]] NBTWIN_API std::size_t scratch_bytes(const EwaldSum& sum);

/// `scratch` is in the sum's memory, aligned to 32 bytes. Bad input throws an error that names the
/// system, so the call waits for `stream` until the input is checked. In a CUDA capture it cannot;
/// the outputs are then NaN. The rest is queued, and uses all arrays until `stream` has done it.
NBTWIN_API void compute(const EwaldSum& sum, void* scratch, Stream stream = {});

}  // namespace nbtwin
