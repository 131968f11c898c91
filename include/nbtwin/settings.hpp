// How to compute: methods, cut-offs, accuracy and the backend.
#pragma once

#include <array>
#include <string>
#include <vector>

namespace nbtwin {

enum class BackendKind {
  automatic,  ///< A working GPU, else the CPU; `EngineInfo::note` then says why.
  cuda,       ///< Never falls back.
  cpu,        ///< The SIMD twin of the CUDA backend.
  reference,  ///< Double precision, all pairs and a direct Ewald sum; for small systems.
};

enum class Simd { automatic, sse2, avx2, avx512, neon };

enum class CoulombMethod { cutoff, reaction_field, pme };

/// `pme` sums the r^-6 term over all distances, on the grid and at the order of `PmeSettings`. Past
/// the cut-off, c6 of two types is the geometric mean of each type's with itself.
enum class LjMethod { cutoff, pme };

/// What ends LJ, Buckingham and the tables at the cut-off. `force_switch` is GROMACS's. The last
/// two are CHARMM's switches of the energy and of the force: LAMMPS's lj/charmm and lj/charmmfsw.
enum class LjModifier {
  none,
  potential_shift,
  force_switch,
  potential_switch,
  charmm_switch,
  charmm_force_switch,
};

/// The mean-field share of the pair potentials that the cut-off and the modifier remove. A table
/// counts whole in each kind.
enum class DispersionCorrection {
  none,
  energy,                   ///< The c6 term, in the energy.
  energy_and_pressure,      ///< The c6 term, in energy and virial.
  all_energy,               ///< The repulsion too, in the energy.
  all_energy_and_pressure,  ///< The repulsion too, in energy and virial.
};

/// The most PME grid points along one lattice vector, and in all.
inline constexpr int max_grid_edge = 16'384;
inline constexpr long long max_grid_points = 1LL << 30;

/// How 1/r is split between the pairs and the mesh: by Ewald's Gaussian, or by a prolate spheroidal
/// function, which needs about a quarter of the grid points for the same accuracy.
enum class Splitting { gaussian, prolate };

struct PmeSettings {
  /// For the Gaussian, erfc(beta * cutoff), which sets the splitting parameter beta. For the
  /// prolate function, its height at the cut-off; 2.5e-4 is as accurate as a Gaussian at 5e-5.
  double tolerance = 1e-5;
  int order = 4;  ///< Of the B-splines: 4, 5 or 6.
  /// Points along a, b and c. A 0 is chosen from `spacing`, and again when the box has changed by
  /// more than 7%.
  std::array<int, 3> grid{};
  /// The widest grid spacing, in nm. With 0 it follows from the cut-off and the tolerance, and is
  /// 0.12 for their defaults.
  double spacing = 0;
  /// With a net charge, GROMACS adds -E/V to the virial's diagonal for the neutralising background,
  /// where the derivative of its energy E gives -E/2; and the two terms below add nothing to its
  /// virial. Set this to reproduce GROMACS's numbers.
  bool gromacs_background_virial = false;
  /// These two act on the dipole of the positions as they are given, which must not be wrapped.
  bool slab = false;           ///< The correction for a slab in the xy plane.
  double epsilon_surface = 0;  ///< Of the medium around the infinite lattice; 0 means infinity.
  Splitting splitting = Splitting::gaussian;
  bool operator==(const PmeSettings&) const = default;
};

struct CoulombSettings {
  CoulombMethod method = CoulombMethod::pme;
  double cutoff = 1.0;
  bool potential_shift = true;  ///< Zero potential at the cut-off. Reaction field needs it.
  double epsilon_r = 1;         ///< 0 means infinity: no electrostatics.
  double epsilon_rf = 0;        ///< Reaction field only. 0 means infinity.
  PmeSettings pme;
  bool operator==(const CoulombSettings&) const = default;
};

struct LjSettings {
  double cutoff = 1.0;
  LjModifier modifier = LjModifier::potential_shift;
  double switch_from = 0;  ///< Where a switch begins; 0 without one.
  DispersionCorrection dispersion_correction = DispersionCorrection::none;
  LjMethod method = LjMethod::cutoff;  ///< With `pme`, the modifier is no switch.
  double pme_tolerance = 1e-3;  ///< The share of r^-6 that is left to the pairs at the cut-off.
  bool operator==(const LjSettings&) const = default;
};

/// A number for the charges and one for LJ. As a state, 0 is A and 1 is B.
struct Lambdas {
  double coulomb = 0;
  double lj = 0;
  bool operator==(const Lambdas&) const = default;
};

/// The most states in `FreeEnergySettings::other_states`.
inline constexpr int max_other_states = 1024;

/// How a vanishing atom's core is softened, as GROMACS has both: by a longer distance, or by a
/// force that is linear below some distance.
enum class SoftCore { beutler, gapsys };

/// For a system with perturbed atoms or pairs.
struct FreeEnergySettings {
  Lambdas lambdas;
  std::vector<Lambdas> other_states;  ///< For `Outputs::other_energies`.
  double soft_core_alpha = 0;         ///< Beutler's; 0 interpolates linearly.
  int soft_core_power = 1;            ///< Of lambda: 1 or 2.
  double soft_core_sigma = 0.3;       ///< nm, for a pair that lacks c6 or c12.
  double soft_core_least_sigma = 0;   ///< nm, for the other pairs.
  bool soft_core_coulomb = false;
  /// Gapsys's takes `soft_core_sigma` and the two scales below, and none of the other numbers.
  SoftCore soft_core = SoftCore::beutler;
  double gapsys_lj_scale = 0.85;
  double gapsys_coulomb_scale = 0.3;  ///< nm/e^2; 0 leaves the charges hard.
  bool operator==(const FreeEnergySettings&) const = default;
};

/// The engine searches for an outer pair list, prunes it to an inner one, and renews each when the
/// atoms have moved too far for its buffer.
struct ListSettings {
  /// The energy drift that missed pairs may cause, in kJ/mol/ps for each atom. With 0, no pair
  /// inside the cut-off is ever missed.
  double drift_tolerance = 0;
  double time_step = 0;     ///< ps between two calls of `compute`; needed with a drift tolerance.
  double inner_buffer = 0;  ///< nm beyond the cut-off; 0 lets the engine choose.
  double outer_buffer = 0;  ///< The same.
  bool operator==(const ListSettings&) const = default;
};

/// Aids for finding a fault. The environment can switch each on for an unchanged program.
struct DebugSettings {
  /// Run one stage at a time, on poisoned buffers; wait for it, and check the indices that it
  /// wrote. Also `NBTWIN_DEBUG`.
  bool checks = false;
  /// Compare every Nth step with the CPU twin; 0 never does. Also `NBTWIN_CHECK_EVERY`.
  int check_every = 0;
  /// The file that gets a step which differs from the twin's or faults the device, for
  /// `nbtwin replay`. With `check_every` it has a default. Also `NBTWIN_CAPTURE`.
  std::string capture;
  bool operator==(const DebugSettings&) const = default;
};

struct Settings {
  CoulombSettings coulomb;
  LjSettings lj;
  ListSettings list;
  BackendKind backend = BackendKind::automatic;
  int threads = 0;              ///< On the CPU; 0 takes what the process may use.
  Simd simd = Simd::automatic;  ///< On the CPU; `automatic` takes the widest that it has.
  /// The same bits from CUDA and the CPU, at any thread count and SIMD level, on every run.
  bool exact = false;
  /// Trade the Coulomb cut-off, the splitting, the order and the grid for speed. The cut-off may
  /// end up below LJ's, and the splitting is mostly the prolate one. The engine chooses at the
  /// first step, and again when the box, the charges or the forces outgrow the choice.
  bool tune = false;
  /// With `tune`: the RMS force error to keep within, over the RMS force. With 0 it is the error of
  /// the given settings.
  double force_error = 0;
  /// The GPU: its CUDA number, "smi:" and its nvidia-smi number, its bus id or its UUID. By default
  /// the one that the calling thread already uses, or else the best usable one.
  std::string device;
  DebugSettings debug;
  FreeEnergySettings free_energy;
  bool operator==(const Settings&) const = default;
};

/// The longer of the two cut-offs.
[[nodiscard]] inline double longest_cutoff(const Settings& settings) {
  return settings.lj.cutoff > settings.coulomb.cutoff ? settings.lj.cutoff
                                                      : settings.coulomb.cutoff;
}

}  // namespace nbtwin
