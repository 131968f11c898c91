#pragma once

#include "physics/pair.hpp"

// A pair between the states A and B. Each state's potential counts with its weight, at a distance
// that Beutler's soft core keeps from zero: r_sc^6 = r^6 + alpha sigma^6 (1 - weight)^power.
namespace nbtwin {

inline constexpr int state_count = 2;

/// 1 - lambda and lambda.
struct StateWeights {
  float coulomb[state_count], lj[state_count];
};

struct SoftCore {
  float coulomb_alpha, lj_alpha;
  float sigma6, least_sigma6;
  int power;
};

struct PairStates {
  float qq[state_count];
  LjCoefficients<float> lj[state_count];
};

struct PerturbedTerm {
  PairTerm<float> term;
  float dv_coulomb, dv_lj;  ///< By lambda.
};

/// A seed from the bits, within 4%, and three Newton steps.
NBTWIN_INLINE float inverse_cube_root(float x) {
  auto y = same_bits<float>(0x54A2FA8C - same_bits<std::int32_t>(x) / 3);
  for (int step = 0; step < 3; ++step) y += y * (1 - x * y * y * y) * (1.0F / 3);
  return y;
}

/// Adds one state's share of a potential, whose `LjTerm` at r_sc^2 is `potential(r_sc^2)`.
/// `softness` is alpha sigma^6.
template <class Potential>
NBTWIN_INLINE void add_softened(const float (&weights)[state_count], int state, float softness,
                                int power, float r2, const Potential& potential, float& force,
                                float& energy, float& dv_dlambda) {
  const float weight = weights[state];
  const float absence = weights[1 - state];
  const float core = softness * (power == 2 ? absence * absence : absence);
  const float r6 = core + r2 * r2 * r2;
  const LjTerm<float> term = potential(core > 0 ? 1 / inverse_cube_root(r6) : r2);
  float slope = term.energy;
  // An absent state may overlap without bound.
  if (weight != 0) {
    energy += weight * term.energy;
    force += weight * term.virial * (core > 0 ? r2 * r2 / r6 : 1 / r2);
    if (softness > 0 && term.virial != 0) {
      slope += weight * term.virial / r6 * softness * (power == 2 ? absence / 3 : 1.0F / 6);
    }
  }
  dv_dlambda += state == 0 ? -slope : slope;
}

/// `coulomb(r2)` is for unit charges, and `lj(coefficients, r2)` for the state's.
template <class Coulomb, class Lj>
NBTWIN_INLINE PerturbedTerm perturbed_pair(const SoftCore& p, const StateWeights& weights,
                                           const PairStates& pair, float r2, const Coulomb& coulomb,
                                           const Lj& lj) {
  // Atoms that repel each other in both states never come close.
  const bool is_soft = !(pair.lj[0].repulsion > 0 && pair.lj[1].repulsion > 0);
  PerturbedTerm sum{};
  for (int state = 0; state < state_count; ++state) {
    const LjCoefficients<float> c = pair.lj[state];
    const float qq = pair.qq[state];
    float sigma6 = is_soft ? p.sigma6 : 0;
    if (is_soft && c.dispersion > 0 && c.repulsion > 0) {
      sigma6 = greater(0.5F * c.repulsion / c.dispersion, p.least_sigma6);
    }
    if (qq != 0) {
      const auto charged = [&](float soft2) {
        const LjTerm<float> unit = coulomb(soft2);
        return LjTerm<float>{qq * unit.virial, qq * unit.energy};
      };
      add_softened(weights.coulomb, state, p.coulomb_alpha * sigma6, p.power, r2, charged,
                   sum.term.force, sum.term.coulomb, sum.dv_coulomb);
    }
    if (c.dispersion != 0 || c.repulsion != 0) {
      add_softened(
          weights.lj, state, p.lj_alpha * sigma6, p.power, r2,
          [&](float soft2) { return lj(c, soft2); }, sum.term.force, sum.term.lj, sum.dv_lj);
    }
  }
  return sum;
}

}  // namespace nbtwin
