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
  std::int32_t escaped;      ///< So many atoms have; see `EscapeRule`.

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
    escaped += other.escaped;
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
  float shortfall;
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
  std::int32_t most_escaped;  ///< From each list; see `EscapeRule`.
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

/// By how much two atoms may together have moved before the list can lack their pair. It is not
/// above 0 if there is no such list.
NBTWIN_INLINE float room_in(const ListOrigin& origin, const Geometry& geometry) {
  if (origin.radius == 0 || origin.shortfall != geometry.shortfall) return 0;
  const float stretch = least_stretch(origin.inverse_box, geometry.lattice.box);
  return origin.radius * stretch - geometry.cutoff - geometry.rounding -
         origin.shortfall * greater(stretch - 1, 0.0F);
}

/// How far the atoms may have moved for one list to stay. It is known before their positions are.
struct ListLimits {
  float room;
  /// With a drift tolerance, a pair's change in distance may have this standard deviation.
  float bearable;
  std::int32_t most_escaped;  ///< 0 where no atom may; see `EscapeRule`.
  float farthest;             ///< That an escaped atom may have moved.

  /// With `scale`, as if the squared displacements were so many times as large.
  [[nodiscard]] NBTWIN_INLINE bool allow(const Movement& moved, bool has_jump, float cutoff,
                                         int scale = 1) const {
    if (!(room > 0)) return false;
    const auto times = static_cast<float>(scale);
    const float largest2 = times * same_bits<float>(moved.largest2);
    if (4 * largest2 <= room * room) return true;  // No pair can have come in.
    if (most_escaped > 0)
      return moved.escaped <= most_escaped / (scale * scale) && largest2 <= farthest * farthest;

    // The estimate is for thermal motion, which carries pairs a short way past the cut-off. It says
    // nothing about an atom that jumps, or that has come deep inside.
    const float deepest = lesser(room + 0.5F * cutoff, 0.75F * cutoff);
    if (has_jump || largest2 > deepest * deepest) return false;

    // <u^4> / <u^2> is 5 sigma^2 for a Gaussian, and in a mixture follows the fastest atoms.
    const float variance = static_cast<float>(moved.sum4) / static_cast<float>(moved.sum2) *
                           (times * cutoff * cutoff / (5 * Movement::quanta_per_cutoff2));
    // 8 sigma is no thermal motion, and light atoms of small weight have half as much again.
    const bool has_outlier = largest2 > 12 * 12 * variance;
    return !has_outlier && 2 * variance <= bearable * bearable;
  }
};

/// A strict list holds every pair of atoms that have each moved by at most half of its room. An
/// atom that has gone further has *escaped*. A few of those renew nothing: the task `EscapedAtoms`
/// finds the pairs that the lists lack for them.
struct EscapeRule {
  float outer_room, inner_room;  ///< Infinite where no atom may escape.
  float farthest;                ///< That an escaped atom may be from where it was sorted.

  enum Verdict { from_outer, from_inner, stayed };
  [[nodiscard]] NBTWIN_INLINE Verdict operator()(float since_search2, float since_prune2) const {
    if (4 * since_search2 > outer_room * outer_room) return from_outer;
    return 4 * since_prune2 > inner_room * inner_room ? from_inner : stayed;
  }
};

enum class Renewal : std::int32_t { none, prune, search };

}  // namespace nbtwin
