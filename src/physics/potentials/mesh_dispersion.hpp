// LJ-PME's share of a near pair. The mesh carries -c_i c_j s(r), the smooth part of r^-6, between
// all atoms, where c is the root of an atom's c6 with itself. Inside the cut-off, and for excluded
// pairs, it is taken out again, which leaves plain LJ there. See potential.hpp for what a potential
// has.
#pragma once

#include "physics/coulomb.hpp"
#include "physics/elementary.hpp"
#include "physics/potentials/potential.hpp"

namespace nbtwin {

struct MeshDispersion {
  /// c_i c_j, and a spare.
  static constexpr int planes = 1;

  struct Parameters {
    ScreeningFit smooth;  ///< s
    float smooth_shift;   ///< s at the cut-off, with the potential shift.
    double beta;          ///< 0 without LJ-PME.
  };

  template <class Math, class Pair, class Real>
  NBTWIN_INLINE static void add(const Parameters& p, const Pair& pair, const Distance<Real>& r,
                                VdwSum<Real>& sum) {
    const Real product = pair.coefficients(0).first;
    const Real s = Fit::screening_potential<Math>(p.smooth, r.r2);
    sum = {Math::fma(product, Fit::screening_force<Math>(p.smooth, r.r2), sum.force),
           Math::fma(product, s - Real(p.smooth_shift), sum.energy)};
  }

  /// For an excluded pair with a product of 1, at any distance.
  template <class Math>
  NBTWIN_INLINE static VdwSum<float> excluded(const Parameters& p, float r2) {
    if (!(r2 * p.smooth.scale < 2)) return far_excluded(p.beta, r2);
    return {Fit::screening_force<Math>(p.smooth, r2), Fit::screening_potential<Math>(p.smooth, r2)};
  }

  /// An atom's self term, over its c6.
  NBTWIN_INLINE static double self_factor(const Parameters& p) {
    return p.beta * p.beta * p.beta * p.beta * p.beta * p.beta / 12;
  }

  /// The splitting parameter that the tolerance asks for.
  [[nodiscard]] static double beta_for(const LjSettings& lj);
  static void check(const System& system, const Settings& settings);

  class Pairs {
   public:
    Pairs(const System& system, const Truncation& truncation)
        : system_(system), truncation_(truncation) {}

    /// c; 0 without LJ-PME.
    [[nodiscard]] double root(int type) const {
      if (truncation_.settings().method != LjMethod::pme) return 0;
      return sqrt(system_.lj_table[static_cast<std::size_t>(type) * (system_.type_count + 1)].c6);
    }

    [[nodiscard]] bool acts(int s, int t) const { return root(s) * root(t) != 0; }
    void write(int s, int t, Coefficients<float>* to) const {
      to[0] = {static_cast<float>(root(s)) * static_cast<float>(root(t)), 0};
    }
    /// It cancels most of LJ at the cut-off, so LJ's own strength covers it.
    [[nodiscard]] static Radial strength(int /*s*/, int /*t*/) { return {}; }
    [[nodiscard]] Tail tail(int s, int t) const {
      return root(s) * root(t) * truncation_.dispersion_tail();
    }
    [[nodiscard]] Parameters parameters() const;

   private:
    const System& system_;
    const Truncation& truncation_;
  };

 private:
  using Fit = ScreenedCoulomb<max_screening_degree>;

  NBTWIN_COLD static VdwSum<float> far_excluded(double beta, float r2) {
    const double b2 = beta * beta;
    const elementary::Screening s = elementary::dispersion_screening(b2 * r2);
    return {static_cast<float>(b2 * b2 * b2 * b2 * s.force),
            static_cast<float>(b2 * b2 * b2 * s.potential)};
  }
};

}  // namespace nbtwin
