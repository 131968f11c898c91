// Any potential, as cubic pieces of its force and energy with the modifier already applied. Each
// octave of r^2 has a power of two of pieces, so the bits of r^2 give the piece and the place in
// it, and a power law is as accurate near as far. See potential.hpp for what a potential has.
#pragma once

#include <map>

#include "physics/potentials/potential.hpp"

namespace nbtwin {

/// The splines through a `PairTable`.
class TableSpline {
 public:
  explicit TableSpline(const PairTable& table);

  /// From the first distance on.
  [[nodiscard]] Radial operator()(double r) const;

 private:
  const PairTable& table_;
  std::vector<double> energy_slopes_, force_slopes_;  ///< At the points.
};

struct Tabulated {
  /// The least r^2 of the table; and, as bits, 32 times an offset into the pieces plus how many of
  /// the leading bits of r^2 number them. Piece 0 is all zeros.
  static constexpr int planes = 1;

  struct Parameters {
    float last2;
    int energy_pieces;  ///< Where they start, after those of the forces.
  };

  template <class Math, class Pair, class Real>
  NBTWIN_INLINE static void add(const Parameters& p, const Pair& pair, const Distance<Real>& r,
                                VdwSum<Real>& sum) {
    const auto [first2, locator] = pair.coefficients(0);
    if (Math::skips_all(Real(0.0F) < first2)) return;
    const Real r2 = Math::min(Math::max(r.r2, first2), Real(p.last2));
    const Real piece = Math::on_bits(r2, locator, [](auto bits, auto where) NBTWIN_LAMBDA {
      return ((bits >> (~where & 31U) << 5U) + where) >> 5U;
    });
    const Real place = Math::on_bits(r2, locator, [](auto bits, auto where) NBTWIN_LAMBDA {
      return (bits << (where & 31U) >> 8U & 0x7FFFFFU) | 0x3F800000U;
    });
    const Real t = place - Real(1.5F);
    const auto cubic = [&](const Float4* pieces) NBTWIN_LAMBDA {
      const auto c = Math::gather(pieces, piece);
      return Math::fma(Math::fma(Math::fma(c.w, t, c.z), t, c.y), t, c.x);
    };
    const Real force = cubic(pair.pieces());
    const Real below =
        Math::select(r.r2 < first2, distance<Math>(first2).length() - r.length(), Real(0.0F));
    sum = {Math::fma(force, r.inverse, sum.force),
           sum.energy + Math::fma(force, below, cubic(pair.pieces() + p.energy_pieces))};
  }

  static void check(const System& system, const Settings& settings);

  class Pairs {
   public:
    Pairs(const System& system, const Truncation& truncation);

    [[nodiscard]] bool acts(int s, int t) const { return tables_.contains(key(s, t)); }
    /// Cuts the table into pieces, the first time.
    void write(int s, int t, Coefficients<float>* to);
    [[nodiscard]] Radial strength(int s, int t) const { return of(s, t).strength; }
    [[nodiscard]] Tail tail(int s, int t) const;
    /// These two are for when all coefficients have been written.
    [[nodiscard]] Parameters parameters() const;
    [[nodiscard]] std::vector<Float4> pieces() const;

   private:
    struct Entry {
      const PairTable& table;
      TableSpline spline;
      double first;
      Radial strength{};
      Coefficients<float> coefficients{};
    };
    static std::pair<int, int> key(int s, int t) { return {lesser(s, t), greater(s, t)}; }
    [[nodiscard]] const Entry& of(int s, int t) const { return entries_[tables_.at(key(s, t))]; }

    const Truncation& truncation_;
    std::vector<Entry> entries_;  ///< Equal tables share one, and so their place in the cache.
    std::map<std::pair<int, int>, std::size_t> tables_;
    std::vector<Float4> forces_ = {Float4{}}, energies_ = {Float4{}};
  };
};

}  // namespace nbtwin
