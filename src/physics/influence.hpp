// The reciprocal-space part of an Ewald sum, one wave at a time.
#pragma once

#include "physics/math.hpp"

namespace nbtwin {

/// What the mesh takes: its share of 1/r by either splitting, or that of -1/r^6.
enum class MeshKernel { gaussian, prolate, dispersion };

/// The prolate function psi(u), by rising power of 2 (u / u0)^2 - 1, where u0 is its first zero.
struct ProlateFit {
  static constexpr int terms = 16;
  float coefficient[terms];
};

inline constexpr int no_stress = -1;

struct InfluenceParameters {
  Triangular<float> inverse;  ///< Of the box.
  float decay;                ///< (pi / beta)^2; or what takes m^2 to 2 (u / u0)^2.
  float prefactor;            ///< 1 / (pi volume), or -pi^1.5 beta^3 / volume.
  MeshKernel kernel = MeshKernel::gaussian;
  float weight = 1;  ///< Of the sum, in the energy and the forces.
  float slope = 0;   ///< Of the sum, in the energy's derivative by lambda.
  /// If it is an element of `Symmetric`, the potential is the one whose half, times a source, is
  /// that source's share of the element of r (x) f.
  int stress = no_stress;
  bool operator==(const InfluenceParameters&) const = default;
};

/// The signed wave number that a transform of `size` points holds at `index`.
NBTWIN_INLINE int wave_number(int index, int size) {
  return index < (size + 1) / 2 ? index : index - size;
}

/// A wave's r (x) f is its energy times 1 - pull m (x) m.
template <class Real>
struct Wave {
  Vector3<Real> m;
  Real influence;  ///< Takes the sources' amplitude to the potential's.
  Real pull;

  [[nodiscard]] NBTWIN_INLINE Symmetric<Real> r_times_f(const Real& energy) const {
    const Vector3<Real> p = (energy * pull) * m;
    return {energy - p.x * m.x, -p.x * m.y, -p.x * m.z,
            energy - p.y * m.y, -p.y * m.z, energy - p.z * m.z};
  }
};

/// With x = pi |m| / beta, LJ-PME's influence goes as exp(-x^2) (1 + 2 x^2 h) / 3, where
/// h = sqrt(pi) x exp(x^2) erfc(x) - 1. Both factors are fitted to 4e-7, in u = 1 / (1 + x / 2).
template <class Real>
NBTWIN_INLINE void dispersion_factors(const Real& x, Real& influence, Real& h) {
  constexpr float of_influence[]{0.37441613F,    0.165590534F,   -0.189032688F,   -0.164292631F,
                                 0.0108359434F,  0.0361618353F,  -0.00550344609F, -0.00688743907F,
                                 0.00195850713F, 0.000786684307F};
  constexpr float of_h[]{-0.498872004F, -0.533808203F,   -0.207926645F,   0.018711403F,
                         0.0310992599F, -0.00397658921F, -0.00468745026F, 0.00154875998F,
                         0.0004982454F, -0.000341864063F};
  const Real u = Real(2.0F) / (Real(2.0F) + x);
  const Real t = Real(2.0F) * u - Real(1.25F);
  influence = h = Real(0.0F);
  NBTWIN_UNROLL
  for (int k = 9; k >= 0; --k) {
    influence = influence * t + Real(of_influence[k]);
    h = h * t + Real(of_h[k]);
  }
  influence = influence * (u * u);
  h = h * (u * u);
}

/// `deconvolution` undoes the splines' smoothing. Coulomb's wave m = 0 has no influence. `Math`
/// must be exact: both modes have the same mesh.
template <class Math, class Real>
NBTWIN_INLINE Wave<Real> wave(const InfluenceParameters& p, const ProlateFit& prolate,
                              const Vector3<Real>& numbers, const Real& deconvolution) {
  const Vector3<Real> m = p.inverse.apply_transposed(numbers);
  const Real m2 = norm2(m);
  const Real x2 = m2 * Real(p.decay);
  const Real zero(0.0F);
  const Real inverse_m2 = Math::select(zero < m2, Real(1.0F) / m2, zero);
  if (p.kernel == MeshKernel::prolate) {
    const Real t = Math::min(x2, Real(2.0F)) - Real(1.0F);
    Real psi(prolate.coefficient[ProlateFit::terms - 1]);
    Real slope = zero;
    NBTWIN_UNROLL
    for (int k = ProlateFit::terms - 2; k >= 0; --k) {
      slope = slope * t + psi;
      psi = psi * t + Real(prolate.coefficient[k]);
    }
    // Near its zero, the fit's rounding may make it negative.
    psi = Math::max(psi, Real(1e-9F));
    return {
        m,
        Math::select(x2 < Real(2.0F), psi * deconvolution, zero) * (inverse_m2 * Real(p.prefactor)),
        Real(2.0F) * (inverse_m2 - Real(p.decay) * slope / psi)};
  }
  const Real gaussian = exp_of_minus<Math>(x2) * deconvolution;
  if (p.kernel == MeshKernel::gaussian) {
    return {m, gaussian * (inverse_m2 * Real(p.prefactor)),
            Real(2.0F) * (inverse_m2 + Real(p.decay))};
  }
  Real shape;
  Real h;
  dispersion_factors(x2 * Math::rsqrt(x2 + Real(1e-20F)), shape, h);
  return {m, gaussian * (shape * Real(p.prefactor)), Real(-2 * p.decay) * h / shape};
}

/// What the `solve` stage multiplies the wave's amplitude by.
template <class Real>
NBTWIN_INLINE Real wave_factor(const InfluenceParameters& p, const Wave<Real>& w) {
  const Real weighted = w.influence * Real(p.weight);
  return p.stress == no_stress ? weighted : w.r_times_f(weighted)[p.stress];
}

template <class Real>
struct WaveSums {
  Real energy, slope;
  Symmetric<Real> r_times_f;
};

/// Only half of the waves along z are stored; all but two also stand for their mirror images.
NBTWIN_INLINE float wave_copies(int index, int size) {
  return index == 0 || 2 * index == size ? 1.0F : 2.0F;
}

template <class Real>
NBTWIN_INLINE WaveSums<Real> wave_sums(const InfluenceParameters& p, const Wave<Real>& w,
                                       const Real& amplitude2, const Real& copies) {
  const Real whole = Real(0.5F) * copies * w.influence * amplitude2;
  const Real energy = whole * Real(p.weight);
  return {energy, whole * Real(p.slope), w.r_times_f(energy)};
}

}  // namespace nbtwin
