#pragma once

#include <cstdint>

#include "layout/geometry.hpp"

// When a list must be renewed. The decision rests on how far the atoms have really moved, measured
// at every step, and is made where the atoms are, so the host never has to wait for it.
namespace nbtwin {

/// Each atom has a weight: how much energy its missed pairs would lack. This is their mean.
inline constexpr int mean_weight = 16;

/// Displacements u since a list was made, less the box's own strain. The sums are of integers, so
/// their order does not matter.
struct Movement {
  std::uint64_t sum2, sum4;  ///< Of weight times u^2, and times u^4.
  std::uint32_t largest2;    ///< The bits of a float.
  std::uint32_t unused;

  static constexpr float quanta_per_cutoff2 = 1 << 18;

  NBTWIN_INLINE void add(float moved2, std::uint32_t weight, float inverse_cutoff2) {
    const auto quanta = static_cast<std::uint32_t>(
        ceilf(lesser(moved2 * inverse_cutoff2, 1.0F) * quanta_per_cutoff2));
    const std::uint64_t weighted = std::uint64_t{weight} * quanta;
    sum2 += weighted;
    sum4 += weighted * quanta;
    largest2 = greater(largest2, same_bits<std::uint32_t>(moved2));
  }
  NBTWIN_INLINE void merge(const Movement& other) {
    sum2 += other.sum2;
    sum4 += other.sum4;
    largest2 = greater(largest2, other.largest2);
  }
};

/// A step of this share of the cut-off is no thermal motion. It is squared.
inline constexpr float jump_per_cutoff2 = 0.05F * 0.05F;

/// What `load` measures.
struct Motion {
  Movement since_search, since_prune;
  std::uint32_t has_jump;  ///< Whether some atom has jumped since the step before.

  NBTWIN_INLINE void merge(const Motion& other) {
    since_search.merge(other.since_search);
    since_prune.merge(other.since_prune);
    has_jump |= other.has_jump;
  }
};

/// The circumstances in which a list was made.
struct ListOrigin {
  Triangular<float> inverse_box;
  float radius;  ///< 0 before there is a list.
  std::int32_t age;
};

inline constexpr int oldest_age = 1 << 20;

/// How much motion one list bears. The error of missed pairs grows with the density and may grow
/// with the list's age, so the limit depends on age / density alone.
struct Allowance {
  static constexpr int octaves = 32;
  static constexpr int first_octave = -18;

  float buffer;  ///< For which `spread` was worked out.
  /// For each octave of age / density, the largest standard deviation of a pair's change in
  /// distance, over the buffer, that keeps the drift within tolerance. All 0 in strict mode.
  float spread[octaves + 1];

  /// `density` is in atoms per cut-off cubed.
  [[nodiscard]] NBTWIN_INLINE float spread_at(int age, float density) const {
    int exponent = 0;
    const float along = 2 * frexpf(static_cast<float>(age) / density, &exponent) - 1;
    const int octave = exponent - 1 - first_octave;
    if (octave < 0) return 0;
    if (octave >= octaves) return spread[octaves];
    return spread[octave] + along * (spread[octave + 1] - spread[octave]);
  }
};

struct ListPolicy {
  float cutoff;
  float inverse_cutoff2;
  Allowance outer, inner;
};

/// The density that an even system needs to have so many entries for each cluster, if clusters were
/// points. Missed pairs are in proportion to it, in a gas as in a liquid.
template <class Real>
NBTWIN_INLINE Real listed_density(Real entries, Real radius) {
  return entries / (Real(2 * elementary::pi / 3) * radius * radius * radius);
}

/// A lower bound on the factor by which the change of box has scaled any distance.
NBTWIN_INLINE float least_stretch(const Triangular<float>& was, const Triangular<float>& box) {
  const Float3 b = box.apply(Float3{was.bx, was.by, 0});
  const Float3 c = box.apply(Float3{was.cx, was.cy, was.cz});
  return lesser(was.ax * box.ax, lesser(b.y, c.z)) - sqrtf(norm2(Float3{b.x, c.x, c.y}));
}

/// `density` is a `listed_density`, around the atoms by their weights.
NBTWIN_INLINE bool still_good(const ListOrigin& origin, const Movement& moved, float scale,
                              bool has_jump, const Allowance& allowance, float cutoff,
                              float density, const Geometry& geometry) {
  if (origin.radius == 0) return false;
  const float room = origin.radius * least_stretch(origin.inverse_box, geometry.lattice.box) -
                     cutoff - geometry.rounding;
  const float largest2 = scale * same_bits<float>(moved.largest2);
  if (!(room > 0)) return false;
  if (4 * largest2 <= room * room) return true;  // No pair can have come in.

  // The estimate is for thermal motion, which carries pairs a short way past the cut-off. It says
  // nothing about an atom that jumps, or that has come deep inside.
  const float deepest = lesser(room + 0.5F * cutoff, 0.75F * cutoff);
  if (has_jump || largest2 > deepest * deepest) return false;

  // <u^4> / <u^2> is 5 sigma^2 for a Gaussian, and in a mixture follows the fastest atoms.
  const float variance = static_cast<float>(moved.sum4) / static_cast<float>(moved.sum2) *
                         (scale * cutoff * cutoff / (5 * Movement::quanta_per_cutoff2));
  // 8 sigma is no thermal motion, and light atoms of small weight have half as much again.
  const bool has_outlier = largest2 > 12 * 12 * variance;
  const float bearable = allowance.spread_at(origin.age, density * cutoff * cutoff * cutoff) *
                         lesser(room, allowance.buffer);
  return !has_outlier && 2 * variance <= bearable * bearable;
}

enum class Renewal : std::int32_t { none, prune, search };

}  // namespace nbtwin
