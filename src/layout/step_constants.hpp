// What a step's arguments follow from, beside its box and its lambdas. It is plain data, so that a
// GPU can work them out for each system of a batch.
#pragma once

#include "layout/upright_box.hpp"
#include "physics/influence.hpp"
#include "physics/soft_core.hpp"

namespace nbtwin {

/// The dispersion correction of one system, as a function of its volume.
struct DispersionTail {
  double energy_times_volume = 0;
  double virial_times_volume = 0;  ///< Of each diagonal element.
  /// Takes out the shift that the mean field gives an atom with itself.
  double constant_energy = 0;

  [[nodiscard]] NBTWIN_INLINE double energy(double volume) const {
    return energy_times_volume / volume + constant_energy;
  }
  [[nodiscard]] NBTWIN_INLINE double virial(double volume) const {
    return virial_times_volume / volume;
  }
};

/// Sums over the atoms in one state, with the charges that the system was given with.
struct StateSums {
  double net_charge = 0, squared_charge = 0;
  double squared_root = 0;  ///< Of LJ-PME's sources.
  DispersionTail dispersion;
};

/// What the mesh needs to know of the charges' splitting. All 0 without PME.
struct ChargeSplit {
  MeshKernel kernel;
  double decay;                 ///< See `InfluenceParameters`.
  double short_range_integral;  ///< Of the pairs' share of 1/r, over all space.
};

struct StepConstants {
  int atoms;
  BoxRules box_rules;
  double cutoff;     ///< The longer of the two.
  double shortfall;  ///< Of the Coulomb cut-off, from that.
  double inner_buffer, outer_buffer;
  Int3 grid;          ///< All 0 without a mesh.
  bool keeps_origin;  ///< See `Plan`.

  ChargeSplit charge_split;
  double lj_beta;
  double coulomb_self, lj_self;  ///< An atom's self term, over its squared source.
  double epsilon_r, epsilon_surface;
  double dispersion_scale;
  bool slab, gromacs_background_virial;

  // See `Plan` and `Topology`.
  bool has_charge_mesh, has_dispersion_mesh;
  bool charges_vary, is_perturbed, charges_differ, roots_differ;
  StateSums in_state[state_count];
};

}  // namespace nbtwin
