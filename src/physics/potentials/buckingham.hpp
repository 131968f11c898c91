// V = a exp(-b r) - c6 / r^6. See potential.hpp for what a potential has.
#pragma once

#include "nbtwin/error.hpp"
#include "physics/elementary.hpp"
#include "physics/potentials/potential.hpp"

namespace nbtwin {

struct Buckingham {
  /// a and b; c6 and the shift; the force switch's two offsets.
  static constexpr int planes = 3;

  struct Parameters {};

  template <class Math, class Pair, class Real>
  NBTWIN_INLINE static void add(const Parameters& /*p*/, const Pair& pair, const Distance<Real>& r,
                                VdwSum<Real>& sum) {
    const auto [a, b] = pair.coefficients(0);
    const auto [c6, shift] = pair.coefficients(1);
    const auto [first, second] = pair.coefficients(2);
    const Real inverse3 = r.inverse2 * r.inverse;
    const Real dispersion = c6 * inverse3 * inverse3;
    const Real decay = b * r.length();
    const Real repulsion = a * exp_of_minus<Math>(decay);
    const VdwTerm<Real> bare{Math::fms(repulsion, decay, Real(6.0F) * dispersion),
                             repulsion - dispersion};
    sum.template add<Math>(
        pair.template modified<Math>(bare, Offsets<Real>{shift, first, second}, r), r);
  }

  static void check(const System& system, const Settings& settings) {
    const std::vector<BuckinghamPair>& table = system.buckingham_table;
    if (table.empty()) return;
    check_type_table(system, "buckingham_table", table.size(), [&](std::size_t entry) {
      const auto [a, b, c6] = table[entry];
      return std::array<NamedNumber, 3>{{{"a", a}, {"b", b, a != 0 ? 1e-3 : 0}, {"c6", c6}}};
    });
    if (settings.lj.method == LjMethod::pme) {
      throw Error(ErrorKind::input,
                  "LJ-PME does not take the c6 of buckingham_table; give it in lj_table");
    }
  }

  class Pairs {
   public:
    Pairs(const System& system, const Truncation& truncation)
        : system_(system), truncation_(truncation) {}

    [[nodiscard]] bool acts(int s, int t) const {
      return !system_.buckingham_table.empty() && (of(s, t).a != 0 || of(s, t).c6 != 0);
    }
    void write(int s, int t, Coefficients<float>* to) const {
      const BuckinghamPair& p = of(s, t);
      const double end = truncation_.cutoff();
      const Offsets<double> o = truncation_.offsets(repulsion(p, end) + dispersion(p, end));
      const auto f = [](double value) { return static_cast<float>(value); };
      to[0] = {f(p.a), f(p.b)};
      to[1] = {f(p.c6), f(o.shift)};
      to[2] = {f(o.first), f(o.second)};
    }
    [[nodiscard]] Radial strength(int s, int t) const {
      const double end = truncation_.cutoff();
      return repulsion(of(s, t), end).sizes() + dispersion(of(s, t), end).sizes();
    }
    [[nodiscard]] Tail tail(int s, int t) const {
      const Tail attraction = -of(s, t).c6 * truncation_.dispersion_tail();
      if (!truncation_.counts_repulsion()) return attraction;
      return attraction + truncation_.tail([&](double r) { return repulsion(of(s, t), r); });
    }
    [[nodiscard]] static Parameters parameters() { return {}; }

   private:
    static Radial repulsion(const BuckinghamPair& p, double r) {
      return p.a * elementary::exp_of_minus(p.b * r) * Radial{1, -p.b, p.b * p.b};
    }
    static Radial dispersion(const BuckinghamPair& p, double r) {
      return -p.c6 * inverse_power(6, r);
    }
    [[nodiscard]] const BuckinghamPair& of(int s, int t) const {
      return system_.buckingham_table[static_cast<std::size_t>(s) * system_.type_count + t];
    }

    const System& system_;
    const Truncation& truncation_;
  };
};

}  // namespace nbtwin
