// A pair between the states A and B. Each state's potential counts with its weight, and a soft core
// keeps it finite where a vanishing atom overlaps another.
//
// A `Form` says what acts between the two atoms, given the bare potentials, which a soft core may
// replace: `coulomb(r, bare)` for unit charges, `vdw(state, r, bare LJ)`, and `fade(r)`, the factor
// by which a switch multiplies LJ.
#pragma once

#include "physics/pair.hpp"

namespace nbtwin {

inline constexpr int state_count = 2;

/// 1 - lambda and lambda.
struct StateWeights {
  float coulomb[state_count], vdw[state_count];

  NBTWIN_INLINE static StateWeights of(const Lambdas& l) {
    return {{static_cast<float>(1 - l.coulomb), static_cast<float>(l.coulomb)},
            {static_cast<float>(1 - l.lj), static_cast<float>(l.lj)}};
  }
};

struct SoftCoreParameters {
  SoftCore kind;
  float coulomb_scale, vdw_scale;  ///< Beutler's alpha, or Gapsys's scales; 0 for a hard core.
  float sigma6, least_sigma6;
  int power;
  float per_charge_product;  ///< Takes the kernels' charges to e^2.
  float cutoff;
};

/// Two atoms in one state.
struct Coupling {
  float qq;
  Coefficients<float> lj;
  bool has_other_vdw;
};

/// One of the two potentials, summed over the states.
struct Mixture {
  float force, energy, dv_dlambda;

  /// `by_absence` is the energy's derivative by the other state's weight.
  NBTWIN_INLINE void add(const float (&weights)[state_count], int state, const VdwSum<float>& own,
                         float by_absence) {
    float slope = own.energy;
    // An absent state may overlap without bound.
    if (const float weight = weights[state]; weight != 0) {
      force += weight * own.force;
      energy += weight * own.energy;
      slope -= weight * by_absence;
    }
    dv_dlambda += state == 0 ? -slope : slope;
  }
};

struct PerturbedTerm {
  Mixture coulomb, vdw;
};

/// A seed from the bits, within 4%, and three Newton steps.
NBTWIN_INLINE float inverse_cube_root(float x) {
  auto y = same_bits<float>(0x54A2FA8C - same_bits<std::int32_t>(x) / 3);
  for (int step = 0; step < 3; ++step) y += y * (1 - x * y * y * y) * (1.0F / 3);
  return y;
}

template <class Math>
NBTWIN_INLINE float sixth_root(float x) {
  return x > 0 ? Math::rsqrt(inverse_cube_root(x)) : 0;
}

/// Beutler: `potential` is taken at r_sc^6 = r^6 + softness absence^power.
template <class Math, class Potential>
NBTWIN_INLINE void add_beutler(const float (&weights)[state_count], int state, float softness,
                               int power, float r2, const Potential& potential, Mixture& sum) {
  const float absence = weights[1 - state];
  const float core = softness * (power == 2 ? absence * absence : absence);
  const float r6 = core + r2 * r2 * r2;
  const VdwTerm<float> term = potential(distance<Math>(core > 0 ? 1 / inverse_cube_root(r6) : r2));
  const bool moves = softness > 0 && term.virial != 0;
  sum.add(weights, state, {term.virial * (core > 0 ? r2 * r2 / r6 : 1 / r2), term.energy},
          moves ? -term.virial / r6 * softness * (power == 2 ? absence / 3 : 1.0F / 6) : 0);
}

/// Gapsys: below `knot`, the bare potential is its parabola about there. `v` has V, r V', r^2 V''
/// and r^3 V''' at the knot, which grows as absence^(1/6). Sets `by_absence`.
NBTWIN_INLINE VdwTerm<float> gapsys_parabola(const Float4& v, float r, float knot, float absence,
                                             float& by_absence) {
  const float u = r / knot - 1;
  by_absence = v.w * u * u / (12 * absence);
  return {-(u + 1) * (v.y + v.z * u), v.x + u * (v.y + 0.5F * v.z * u)};
}

template <class Math, class Form>
NBTWIN_INLINE void add_gapsys(const SoftCoreParameters& p, const StateWeights& weights, int state,
                              const Coupling& c, float sigma6, float r2, const Form& form,
                              PerturbedTerm& sum) {
  const Distance<float> r = distance<Math>(r2);
  if (c.qq != 0) {
    const float absence = weights.coulomb[1 - state];
    const float wanted = (sigma6 < 0 ? 0 : p.coulomb_scale) * sixth_root<Math>(absence) *
                         (1 + fabsf(c.qq) * p.per_charge_product);
    const float knot = lesser(wanted, p.cutoff);
    float by_absence = 0;
    VdwTerm<float> bare{r.inverse, r.inverse};
    if (r.length() < knot) {
      bare = gapsys_parabola({1 / knot, -1 / knot, 2 / knot, -6 / knot}, r.length(), knot, absence,
                             by_absence);
    }
    const VdwTerm<float> unit = form.coulomb(r, bare);
    sum.coulomb.add(weights.coulomb, state, {c.qq * unit.virial * r.inverse2, c.qq * unit.energy},
                    wanted < p.cutoff ? c.qq * by_absence : 0);
  }
  if (c.lj.first == 0 && c.lj.second == 0) return;
  const float absence = weights.vdw[1 - state];
  const float knot = p.vdw_scale * sixth_root<Math>(26.0F / 7 * sigma6 * absence);
  float by_absence = 0;
  const VdwTerm<float> term =
      form.vdw(state, r,
               r.length() < knot ? gapsys_parabola(LennardJones::derivatives(c.lj, knot),
                                                   r.length(), knot, absence, by_absence)
                                 : LennardJones::bare<Math>(c.lj, r));
  sum.vdw.add(weights.vdw, state, {term.virial * r.inverse2, term.energy},
              by_absence * form.fade(r));
}

template <class Math, class Form>
NBTWIN_INLINE PerturbedTerm perturbed_pair(const SoftCoreParameters& p, const StateWeights& weights,
                                           const Coupling (&states)[state_count], float r2,
                                           const Form& form) {
  const auto repels = [](const Coupling& c) {
    return LennardJones::repels(c.lj) || c.has_other_vdw;
  };
  // Atoms that repel each other in both states never come close.
  const bool is_soft = !(repels(states[0]) && repels(states[1]));
  PerturbedTerm sum{};
  NBTWIN_UNROLL
  for (int state = 0; state < state_count; ++state) {
    const Coupling& c = states[state];
    const float own_sigma6 = LennardJones::sigma6(c.lj);
    const float sigma6 = own_sigma6 > 0 ? greater(own_sigma6, p.least_sigma6) : p.sigma6;
    if (p.kind == SoftCore::gapsys) {
      add_gapsys<Math>(p, weights, state, c, is_soft ? sigma6 : -1, r2, form, sum);
      continue;
    }
    const float softness = is_soft ? sigma6 : 0;
    if (c.qq != 0) {
      const auto charged = [&](const Distance<float>& r) {
        const VdwTerm<float> unit = form.coulomb(r, {r.inverse, r.inverse});
        return VdwTerm<float>{c.qq * unit.virial, c.qq * unit.energy};
      };
      add_beutler<Math>(weights.coulomb, state, p.coulomb_scale * softness, p.power, r2, charged,
                        sum.coulomb);
    }
    if (c.lj.first != 0 || c.lj.second != 0 || c.has_other_vdw) {
      const auto vdw = [&](const Distance<float>& r) {
        return form.vdw(state, r, LennardJones::bare<Math>(c.lj, r));
      };
      add_beutler<Math>(weights.vdw, state, p.vdw_scale * softness, p.power, r2, vdw, sum.vdw);
    }
  }
  return sum;
}

}  // namespace nbtwin
