// Works out a step's `StepData` from its box and lambdas, on the host or on the GPU: the terms that
// need no positions, and the channels of the mesh.
#pragma once

#include "layout/geometry_setup.hpp"
#include "layout/step_data.hpp"

namespace nbtwin {

/// The energy of a net charge's background, over that charge squared.
NBTWIN_INLINE double background_factor(const StepConstants& k, double volume) {
  return -k.charge_split.short_range_integral / (2 * volume);
}

NBTWIN_INLINE double background_virial(const StepConstants& k, double volume) {
  return k.gromacs_background_virial ? -1 / volume : -0.5;
}

NBTWIN_INLINE MomentFactors moment_factors(const StepConstants& k, const UprightBox& u) {
  const double volume = volume_of(u.box);
  const double slab = 2 * elementary::pi / volume;
  const double outside = k.epsilon_surface;
  const int normal = u.is_open(0) ? 0 : (u.is_open(1) ? 1 : 2);
  return {background_factor(k, volume),
          outside == 0 ? 0 : slab * k.epsilon_r / (2 * outside + k.epsilon_r),
          k.slab || u.open != 0 ? slab : 0, Double3{u.box.ax, u.box.by, u.box.cz}[normal], normal};
}

/// Charges that can change leave their terms to the `moments` stage.
NBTWIN_INLINE FixedTerms fixed_terms(const StepConstants& k, double volume,
                                     const Lambdas& lambdas = {}, Terms terms = Terms::all) {
  FixedTerms fixed{};
  // `of_state` gives a term in one state, which counts by `lambda`.
  const auto mix = [&](double lambda, const auto& of_state) {
    const double a = of_state(k.in_state[0]);
    const double b = of_state(k.in_state[1]);
    return a == b ? a : (1 - lambda) * a + lambda * b;
  };
  const auto add = [&](Tally term, Tally slope, const auto& of_state) {
    const double value = mix(slope == tally_lj_slope ? lambdas.lj : lambdas.coulomb, of_state);
    fixed.tally[term] += value;
    fixed.tally[slope] += of_state(k.in_state[1]) - of_state(k.in_state[0]);
    return value;
  };

  double virial = 0;
  if (terms != Terms::mesh) {
    add(tally_lj_short, tally_lj_slope,
        [&](const StateSums& s) { return k.lj_self * s.squared_root; });
    add(tally_dispersion_correction, tally_lj_slope,
        [&](const StateSums& s) { return s.dispersion.energy(volume); });
    virial += mix(lambdas.lj, [&](const StateSums& s) { return s.dispersion.virial(volume); });
    if (!k.charges_vary) {
      add(tally_coulomb_short, tally_coulomb_slope,
          [&](const StateSums& s) { return k.coulomb_self * s.squared_charge; });
    }
  }
  if (terms != Terms::short_range && !k.charges_vary) {
    virial += background_virial(k, volume) *
              add(tally_coulomb_reciprocal, tally_coulomb_slope, [&](const StateSums& s) {
                return background_factor(k, volume) * s.net_charge * s.net_charge;
              });
  }
  fixed.tally[tally_xx] = fixed.tally[tally_yy] = fixed.tally[tally_zz] = -2 * virial;
  return fixed;
}

/// For one channel of plain charges.
NBTWIN_INLINE InfluenceParameters coulomb_influence(const StepConstants& k,
                                                    const Geometry& geometry) {
  constexpr double pi = elementary::pi;
  return {geometry.lattice.inverse, static_cast<float>(k.charge_split.decay),
          static_cast<float>(1 / (pi * volume_of(geometry.box))), k.charge_split.kernel};
}

NBTWIN_INLINE InfluenceParameters dispersion_influence(const StepConstants& k,
                                                       const Geometry& geometry) {
  constexpr double pi = elementary::pi;
  const double beta = k.lj_beta;
  const double scale = k.dispersion_scale;
  const double strength = -pi / elementary::inverse_sqrt_pi * beta * beta * beta;
  return {geometry.lattice.inverse, static_cast<float>(pi * pi / (beta * beta)),
          static_cast<float>(strength / volume_of(geometry.box) / scale / scale),
          MeshKernel::dispersion};
}

NBTWIN_INLINE bool has_difference_channel(bool states_differ, double lambda,
                                          const Request& request) {
  return states_differ && (request.totals || (lambda != 0 && lambda != 1));
}

/// Those that a step uses.
NBTWIN_INLINE int channel_count(const StepConstants& k, const Request& request,
                                const Lambdas& lambdas) {
  const auto count = [&](bool has, bool differ, double lambda) {
    if (!has || !request.has_mesh()) return 0;
    return has_difference_channel(differ, lambda, request) ? 2 : 1;
  };
  return count(k.has_charge_mesh, k.charges_differ, lambdas.coulomb) +
         count(k.has_dispersion_mesh, k.roots_differ, lambdas.lj);
}

NBTWIN_INLINE void set_channels(MeshChannels& channels, const StepConstants& k,
                                const Request& request, const Geometry& geometry,
                                const Lambdas& lambdas, const Workspace& w) {
  int count = 0;
  const auto add = [&](const Float2* sources, const float* gain, bool differ, double lambda,
                       InfluenceParameters influence) {
    channels.at[count++] = {sources, 1,    differ ? static_cast<float>(lambda) : 0,
                            differ,  gain, influence};
    // Half the difference is within the range of the grid.
    influence.prefactor *= 4;
    influence.weight = static_cast<float>(lambda * (1 - lambda));
    influence.slope = static_cast<float>(1 - 2 * lambda);
    if (has_difference_channel(differ, lambda, request)) {
      channels.at[count++] = {sources, 0, 0.5F, false, nullptr, influence};
    }
  };
  if (k.has_charge_mesh && request.has_mesh()) {
    add(w.topology.perturbed_count > 0 ? w.topology.charge_sources : nullptr,
        k.charges_vary ? &w.state->grid_gain : nullptr, k.charges_differ, lambdas.coulomb,
        coulomb_influence(k, geometry));
  }
  if (k.has_dispersion_mesh && request.has_mesh()) {
    add(w.topology.dispersion_sources, nullptr, k.roots_differ, lambdas.lj,
        dispersion_influence(k, geometry));
  }
  channels.count = count;
}

/// What may change from step to step, beside the buffers.
struct StepState {
  UprightBox box;
  Lambdas lambdas;
  /// How far a box in device memory may be stretched from `box`: as far as the mesh stays accurate.
  double most_stretch = followed_stretch;
  bool operator==(const StepState&) const = default;
};

/// Writes the part of `data` that the request reads. `geometry` is that of the state's box.
NBTWIN_INLINE void set_up_step(StepData& data, const StepBuffers& buffers, const StepConstants& k,
                               const Request& request, const StepState& state,
                               const Geometry& geometry, const Workspace& w) {
  static_cast<StepBuffers&>(data) = buffers;
  Positions positions = buffers.given;
  if (w.with_sites != nullptr && request.purpose != Purpose::charges) {
    data.site_space = site_space_of(state.box);
    if (request.purpose != Purpose::sites) {
      positions.data = w.with_sites;
      positions.precision = Precision::float64;
      positions.stride = 3;
    }
  }
  data.positions = positions;
  data.geometry = geometry;
  if (request.purpose != Purpose::step) return;
  data.geometry.aging = request.has_pairs() ? 1 : 0;

  const Lambdas lambdas = k.is_perturbed ? state.lambdas : Lambdas{};
  const double volume = volume_of(geometry.box);
  data.lambdas = lambdas;
  data.room = state.box.room;
  if (request.totals) data.fixed = fixed_terms(k, volume, lambdas, request.terms);
  set_channels(data.channels, k, request, geometry, lambdas, w);
  data.moment_factors =
      request.has_mesh() && k.has_charge_mesh ? moment_factors(k, state.box) : MomentFactors{};
  data.background_virial = background_virial(k, volume);
  if (!request.atom_values && !request.atom_virials) return;
  const DispersionTail tail = request.has_pairs() ? k.in_state[0].dispersion : DispersionTail{};
  const double atoms = greater(k.atoms, 1);
  data.tail_per_atom = tail.energy(volume) / atoms;
  data.tail_r_times_f_per_atom = -2 * tail.virial(volume) / atoms;
}

/// Puts a box from device memory in the place of the one that a graph was captured with. If the
/// request and the mesh of that graph do not serve it, the old one stays, with a flaw.
NBTWIN_INLINE Geometry follow_box(StepState& state, const Box& given, const StepConstants& k,
                                  const Request& request) {
  UprightBox now = upright(given, k.box_rules);
  UprightBox& was = state.box;
  if (now.flaw == Flaw::none && now.open != was.open) now.flaw = Flaw::box_outgrown;
  if (now.flaw == Flaw::none) {
    for (int axis = 0; axis < 3; ++axis) {
      if (now.is_open(axis)) now.height(axis) = was.height(axis);
    }
    now.offset = was.offset;
    now.room = was.room;
    const Geometry geometry = make_geometry(k, now);
    const double stretch = request.is_slab ? followed_stretch : state.most_stretch;
    const bool is_served = request.purpose != Purpose::step ||
                           (largest(lengths_of(now.box) - stretch * lengths_of(was.box)) <= 0 &&
                            (request.other_images || !geometry.has_other_images) &&
                            (request.wide_box || !geometry.resolution.box_is_wide));
    now.flaw = is_served || geometry.flaw != Flaw::none ? geometry.flaw : Flaw::box_outgrown;
    if (now.flaw == Flaw::none) {
      was = now;
      return geometry;
    }
  }
  was.flaw = now.flaw;
  return make_geometry(k, was);
}

}  // namespace nbtwin
