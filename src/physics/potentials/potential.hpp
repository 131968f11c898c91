// What the van der Waals potentials have in common. Each is one type in one file, and is named in
// the list in physics/vdw.hpp. It has:
//
//   planes       how many `Coefficients` a pair of types has; all zeros must mean no interaction
//   Parameters   what the kernels need beside those
//   add          its force and energy for a pair inside the cut-off, on a float or a SIMD pack
//   check        refuses bad input
//   Pairs        on the host, for two of a system's types: whether it `acts`, its coefficients, its
//                `strength` for the drift estimate, and its `tail` for the dispersion correction
#pragma once

#include <cstddef>
#include <functional>
#include <vector>

#include "nbtwin/settings.hpp"
#include "nbtwin/system.hpp"
#include "physics/math.hpp"

namespace nbtwin {

template <class Real>
struct alignas(2 * alignof(Real)) Coefficients {
  Real first, second;
};

template <class Real>
struct Distance {
  Real r2, inverse, inverse2;

  [[nodiscard]] NBTWIN_INLINE Real length() const { return r2 * inverse; }
};

template <class Math, class Real>
NBTWIN_INLINE Distance<Real> distance(const Real& r2) {
  const Real inverse = Math::rsqrt(r2);
  return {r2, inverse, inverse * inverse};
}

/// A potential at one distance. `virial` is r F(r).
template <class Real>
struct VdwTerm {
  Real virial, energy;
};

/// The force on i is `force` * (x_i - x_j).
template <class Real>
struct VdwSum {
  Real force, energy;

  template <class Math>
  NBTWIN_INLINE void add(const VdwTerm<Real>& term, const Distance<Real>& r) {
    force = Math::fma(term.virial, r.inverse2, force);
    energy = energy + term.energy;
  }
};

/// What a modifier adds to one potential: it takes `shift` off the energy, and across a switch it
/// adds two terms of its own to the force, with these factors.
template <class Real>
struct Offsets {
  Real shift, first, second;
};

template <class T>
struct SwitchRange {
  T from, inverse_width;
  T from2, inverse_width2;  ///< The same in r^2.
};

/// A function of the distance, and its first two derivatives.
struct Radial {
  double value = 0, slope = 0, curvature = 0;

  friend Radial operator+(const Radial& f, const Radial& g) {
    return {f.value + g.value, f.slope + g.slope, f.curvature + g.curvature};
  }
  friend Radial operator*(double c, const Radial& f) {
    return {c * f.value, c * f.slope, c * f.curvature};
  }
  friend Radial larger(const Radial& f, const Radial& g) {
    return {greater(f.value, g.value), greater(f.slope, g.slope),
            greater(f.curvature, g.curvature)};
  }
  [[nodiscard]] Radial sizes() const { return {fabs(value), fabs(slope), fabs(curvature)}; }
};

/// r^-power
[[nodiscard]] Radial inverse_power(int power, double r);

/// Of the part d(r) of a potential that the cut-off and the modifier remove.
struct Tail {
  double at_contact = 0;  ///< d(0)
  double energy = 0;      ///< The integral of r^2 d(r), over all r.
  double virial = 0;      ///< That of r^3 d'(r), without a jump at the cut-off.

  friend Tail operator+(const Tail& a, const Tail& b) {
    return {a.at_contact + b.at_contact, a.energy + b.energy, a.virial + b.virial};
  }
  friend Tail operator*(double c, const Tail& a) {
    return {c * a.at_contact, c * a.energy, c * a.virial};
  }
};

/// The settings' cut-off and modifier, applied to any potential on the host.
class Truncation {
 public:
  explicit Truncation(const LjSettings& lj);

  [[nodiscard]] const LjSettings& settings() const { return lj_; }
  [[nodiscard]] double cutoff() const { return lj_.cutoff; }
  /// The place in `Modifiers`.
  [[nodiscard]] int modifier() const;
  [[nodiscard]] const SwitchRange<double>& range() const { return range_; }

  [[nodiscard]] Offsets<double> offsets(const Radial& at_cutoff) const;
  [[nodiscard]] VdwTerm<double> modified(const Radial& bare, const Offsets<double>& offsets,
                                         double r) const;
  /// From the sizes of a potential at the cut-off, those of the modified one.
  [[nodiscard]] Radial residue(const Radial& sizes) const;

  /// Whether the dispersion correction counts more than the r^-6 terms.
  [[nodiscard]] bool counts_repulsion() const;
  /// Below `first` the potential is a straight line, with and without the modifier.
  [[nodiscard]] Tail tail(const std::function<Radial(double)>& potential, double first = 0) const;
  /// That of r^-6.
  [[nodiscard]] const Tail& dispersion_tail() const { return dispersion_tail_; }

 private:
  LjSettings lj_;
  SwitchRange<double> range_{};
  Tail dispersion_tail_;
};

/// This keeps the products and powers that the kernels form inside the range of a float.
inline constexpr double max_coefficient = 1e30;

/// One number of a potential, and the least that it may be.
struct NamedNumber {
  const char* name;
  double value;
  double least = -max_coefficient;
};

/// Refuses a table of the system's unless it has an entry for each pair of types, is symmetric, and
/// has its `numbers(entry)` in range.
void check_type_table(const System& system, const char* table, std::size_t entries,
                      const std::function<std::array<NamedNumber, 3>(std::size_t)>& numbers);

}  // namespace nbtwin
