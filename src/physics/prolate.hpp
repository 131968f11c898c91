// The prolate splitting of 1/r (Liang, Lu, Barnett, Greengard and Jiang, arXiv 2505.09727).
//
// Ewald's Gaussian becomes psi, the prolate spheroidal function of order 0 and bandwidth c. Of all
// functions that end at the cut-off, it has the least in the waves past k = c / cutoff. The mesh
// takes phi(r) / r, where phi is the integral of psi, scaled to reach 1 at the cut-off. psi is its
// own Fourier transform, so the influence of a wave is 4 pi psi(k / c) / k^2.
#pragma once

#include <array>

#include "physics/elementary.hpp"

namespace nbtwin {

/// On the host, with the same bits on every machine. Lengths are in units of the cut-off.
class Prolate {
 public:
  explicit Prolate(double bandwidth);

  /// The c for which psi(1) / psi(0) is about `tolerance`.
  [[nodiscard]] static double bandwidth_for(double tolerance);

  [[nodiscard]] double bandwidth() const { return bandwidth_; }
  /// psi(u) / psi(0), of u^2.
  [[nodiscard]] double operator()(double u2) const;
  /// The u^2, just past 1, at which psi first reaches 0. The mesh takes the waves up to there, so
  /// that the energy does not jump when a change of the box brings in another wave.
  [[nodiscard]] double first_zero() const;

  /// phi(r) / r, at any distance.
  [[nodiscard]] elementary::Screening screening(double r2) const;
  /// Of (1 - phi) / r over all space.
  [[nodiscard]] double short_range_integral() const;

 private:
  static constexpr int terms = 50;

  double bandwidth_;
  std::array<double, terms> series_{};  ///< By rising power of u^2.
  double integral_ = 0;                 ///< Of psi, from 0 to 1.
};

}  // namespace nbtwin
