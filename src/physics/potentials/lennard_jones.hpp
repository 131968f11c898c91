// V = c12 / r^12 - c6 / r^6. See potential.hpp for what a potential has.
#pragma once

#include "physics/potentials/potential.hpp"

namespace nbtwin {

struct LennardJones {
  static constexpr int planes = 1;

  /// The modifier's offsets for a coefficient of 1.
  struct Parameters {
    Offsets<float> dispersion, repulsion;
  };

  /// 6 c6 and 12 c12, as the force wants them.
  static Coefficients<float> coefficients(const LjPair& lj) {
    return {static_cast<float>(6 * lj.c6), static_cast<float>(12 * lj.c12)};
  }

  /// The coefficients enter each product first, so that zeros stay zeros at any distance.
  template <class Math, class Real>
  NBTWIN_INLINE static VdwTerm<Real> bare(const Coefficients<Real>& c, const Distance<Real>& r) {
    const Real inverse3 = r.inverse2 * r.inverse;
    const Real repulsion = c.second * inverse3;
    const Real virial = Math::fms(repulsion, inverse3, c.first);
    const Real energy = Math::fms(repulsion * Real(0.5F), inverse3, c.first) * Real(1.0F / 6);
    return {virial * inverse3 * inverse3, energy * inverse3 * inverse3};
  }

  template <class Math, class Real>
  NBTWIN_INLINE static Offsets<Real> offsets(const Parameters& p, const Coefficients<Real>& c) {
    const Offsets<float>& d = p.dispersion;
    const Offsets<float>& r = p.repulsion;
    return {Math::fms(c.second, Real(r.shift), c.first * Real(d.shift)),
            Math::fms(c.second, Real(r.first), c.first * Real(d.first)),
            Math::fms(c.second, Real(r.second), c.first * Real(d.second))};
  }

  template <class Math, class Pair, class Real>
  NBTWIN_INLINE static void add(const Parameters& p, const Pair& pair, const Distance<Real>& r,
                                VdwSum<Real>& sum) {
    const Coefficients<Real> c = pair.coefficients(0);
    sum.template add<Math>(pair.template modified<Math>(bare<Math>(c, r), offsets<Math>(p, c), r),
                           r);
  }

  // For the soft cores.
  NBTWIN_INLINE static bool repels(const Coefficients<float>& c) { return c.second > 0; }
  /// 0 for a pair that lacks one of the terms.
  NBTWIN_INLINE static float sigma6(const Coefficients<float>& c) {
    return c.first > 0 && c.second > 0 ? 0.5F * c.second / c.first : 0;
  }
  /// V, r V', r^2 V'' and r^3 V'''.
  NBTWIN_INLINE static Float4 derivatives(const Coefficients<float>& c, float r) {
    const float inverse6 = 1 / (r * r * r * r * r * r);
    const float d = c.first * inverse6;
    const float p = c.second * inverse6 * inverse6;
    return {p / 12 - d / 6, d - p, 13 * p - 7 * d, 56 * d - 182 * p};
  }

  static bool is_in_range(const LjPair& lj) {
    const auto fits = [](double c) { return std::isfinite(c) && fabs(c) <= max_coefficient; };
    return fits(lj.c6) && fits(lj.c12);
  }
  static void check(const System& system, const Settings& /*settings*/) {
    check_type_table(system, "lj_table", system.lj_table.size(), [&](std::size_t entry) {
      const LjPair& lj = system.lj_table[entry];
      return std::array<NamedNumber, 3>{{{"c6", lj.c6}, {"c12", lj.c12}}};
    });
  }

  class Pairs {
   public:
    Pairs(const System& system, const Truncation& truncation)
        : system_(system),
          truncation_(truncation),
          dispersion_(inverse_power(6, truncation.cutoff())),
          repulsion_(inverse_power(12, truncation.cutoff())) {
      if (!truncation.counts_repulsion()) return;
      repulsion_tail_ = truncation.tail([](double r) { return inverse_power(12, r); });
    }

    [[nodiscard]] bool acts(int s, int t) const { return of(s, t) != LjPair{}; }
    void write(int s, int t, Coefficients<float>* to) const { to[0] = coefficients(of(s, t)); }
    [[nodiscard]] Radial strength(int s, int t) const {
      return (fabs(of(s, t).c6) * dispersion_ + fabs(of(s, t).c12) * repulsion_).sizes();
    }
    [[nodiscard]] Tail tail(int s, int t) const {
      return -of(s, t).c6 * truncation_.dispersion_tail() + of(s, t).c12 * repulsion_tail_;
    }
    [[nodiscard]] Parameters parameters() const {
      const auto rounded = [&](const Radial& at_cutoff) {
        const auto [shift, first, second] = truncation_.offsets(at_cutoff);
        return Offsets<float>{static_cast<float>(shift), static_cast<float>(first),
                              static_cast<float>(second)};
      };
      return {rounded(1.0 / 6 * dispersion_), rounded(1.0 / 12 * repulsion_)};
    }

   private:
    [[nodiscard]] const LjPair& of(int s, int t) const {
      return system_.lj_table[static_cast<std::size_t>(s) * system_.type_count + t];
    }

    const System& system_;
    const Truncation& truncation_;
    Radial dispersion_, repulsion_;  ///< At the cut-off.
    Tail repulsion_tail_;
  };
};

}  // namespace nbtwin
