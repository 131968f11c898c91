#include "plan/step_terms.hpp"

namespace nbtwin {
namespace {

using elementary::pi;

double volume_of(const Geometry& geometry) {
  return geometry.box.ax * geometry.box.by * geometry.box.cz;
}

/// The energy of a net charge's background, over that charge squared.
double background_factor(const Plan& plan, double volume) {
  const double beta = plan.pairs.exclusion.beta;
  return beta > 0 ? -pi / (2 * volume * beta * beta) : 0;
}

double background_virial(const Plan& plan, double volume) {
  return -1 / (plan.settings.coulomb.pme.gromacs_background_virial ? volume : 2);
}

MomentFactors moment_factors(const Plan& plan, const Geometry& geometry) {
  const CoulombSettings& coulomb = plan.settings.coulomb;
  const double slab = 2 * pi / volume_of(geometry);
  const double outside = coulomb.pme.epsilon_surface;
  return {background_factor(plan, volume_of(geometry)),
          outside == 0 ? 0 : slab * coulomb.epsilon_r / (2 * outside + coulomb.epsilon_r),
          coulomb.pme.slab ? slab : 0, geometry.box.cz};
}

InfluenceParameters dispersion_influence(const Plan& plan, const Geometry& geometry) {
  const double beta = plan.pairs.pair.vdw.beta;
  const double scale = plan.topology->dispersion_scale;
  const double strength = -pi / elementary::inverse_sqrt_pi * beta * beta * beta;
  return {geometry.lattice.inverse, static_cast<float>(pi * pi / (beta * beta)),
          static_cast<float>(strength / volume_of(geometry) / scale / scale),
          Splitting::dispersion};
}

bool has_difference_channel(bool states_differ, double lambda, const Request& request) {
  return states_differ && (request.totals || (lambda != 0 && lambda != 1));
}

MeshChannels channels_for(const Plan& plan, const Request& request, const StepData& data,
                          const Workspace& w) {
  MeshChannels channels{};
  const auto add = [&](const Float2* sources, const float* gain, bool differ, double lambda,
                       InfluenceParameters influence) {
    channels.at[channels.count++] = {sources, 1,    differ ? static_cast<float>(lambda) : 0,
                                     differ,  gain, influence};
    // Half the difference is within the range of the grid.
    influence.prefactor *= 4;
    influence.weight = static_cast<float>(lambda * (1 - lambda));
    influence.slope = static_cast<float>(1 - 2 * lambda);
    if (has_difference_channel(differ, lambda, request)) {
      channels.at[channels.count++] = {sources, 0, 0.5F, false, nullptr, influence};
    }
  };
  const Topology& t = *plan.topology;
  if (plan.has_charge_mesh()) {
    add(t.has_perturbed_atoms() ? w.topology.charge_sources : nullptr,
        t.charge_limit > 0 ? &w.state->grid_gain : nullptr, t.charges_differ, data.lambdas.coulomb,
        coulomb_influence(plan, data.geometry));
  }
  if (plan.has_dispersion_mesh()) {
    add(w.topology.dispersion_sources, nullptr, t.roots_differ, data.lambdas.lj,
        dispersion_influence(plan, data.geometry));
  }
  return channels;
}

}  // namespace

FixedTerms fixed_terms(const Plan& plan, double volume, const Lambdas& lambdas, Terms terms) {
  const Topology& t = *plan.topology;
  FixedTerms fixed{};
  // `of_state` gives a term in one state, which counts by `lambda`.
  const auto mix = [&](double lambda, const auto& of_state) {
    const double a = of_state(t.in_state[0]);
    const double b = of_state(t.in_state[1]);
    return std::pair(a == b ? a : (1 - lambda) * a + lambda * b, b - a);
  };
  const auto add = [&](Tally term, Tally slope, const auto& of_state) {
    const auto [value, difference] =
        mix(slope == tally_lj_slope ? lambdas.lj : lambdas.coulomb, of_state);
    fixed.tally[term] += value;
    fixed.tally[slope] += difference;
    return value;
  };

  double virial = 0;
  const bool charges_are_fixed = t.charge_limit == 0;
  if (terms != Terms::mesh) {
    add(tally_lj_short, tally_lj_slope, [&](const StateSums& s) {
      return MeshDispersion::self_factor(plan.pairs.pair.vdw) * s.squared_root;
    });
    add(tally_dispersion_correction, tally_lj_slope,
        [&](const StateSums& s) { return s.dispersion.energy(volume); });
    virial +=
        mix(lambdas.lj, [&](const StateSums& s) { return s.dispersion.virial(volume); }).first;
    if (charges_are_fixed) {
      add(tally_coulomb_short, tally_coulomb_slope,
          [&](const StateSums& s) { return plan.pairs.self_factor * s.squared_charge; });
    }
  }
  if (terms != Terms::short_range && charges_are_fixed) {
    virial += background_virial(plan, volume) *
              add(tally_coulomb_reciprocal, tally_coulomb_slope, [&](const StateSums& s) {
                return background_factor(plan, volume) * s.net_charge * s.net_charge;
              });
  }
  fixed.tally[tally_xx] = fixed.tally[tally_yy] = fixed.tally[tally_zz] = -2 * virial;
  return fixed;
}

InfluenceParameters coulomb_influence(const Plan& plan, const Geometry& geometry) {
  const double beta = plan.pairs.exclusion.beta;
  return {geometry.lattice.inverse, static_cast<float>(pi * pi / (beta * beta)),
          static_cast<float>(1 / (pi * volume_of(geometry)))};
}

int channel_count(const Plan& plan, const Request& request, const Lambdas& lambdas) {
  const auto count = [&](bool has, bool differ, double lambda) {
    if (!has || !request.has_mesh()) return 0;
    return has_difference_channel(differ, lambda, request) ? 2 : 1;
  };
  return count(plan.has_charge_mesh(), plan.topology->charges_differ, lambdas.coulomb) +
         count(plan.has_dispersion_mesh(), plan.topology->roots_differ, lambdas.lj);
}

void complete(StepData& data, const Plan& plan, const Request& request, const Workspace& w) {
  const double volume = volume_of(data.geometry);
  if (request.totals) data.fixed = fixed_terms(plan, volume, data.lambdas, request.terms);
  if (request.has_mesh()) data.channels = channels_for(plan, request, data, w);
  if (request.has_mesh() && plan.has_charge_mesh())
    data.moment_factors = moment_factors(plan, data.geometry);
  data.background_virial = background_virial(plan, volume);
  if (request.has_pairs()) {
    const DispersionTail& tail = plan.topology->in_state[0].dispersion;
    const double atoms = greater(plan.topology->atom_count(), 1);
    data.tail_per_atom = tail.energy(volume) / atoms;
    data.tail_r_times_f_per_atom = -2 * tail.virial(volume) / atoms;
  }
}

}  // namespace nbtwin
