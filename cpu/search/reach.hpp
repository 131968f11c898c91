// The distance test of `list` and `prune`.
#pragma once

#include "cpu/simd/tile.hpp"

namespace nbtwin::cpu::NBTWIN_SIMD_LEVEL {

/// Tells which j-atoms are within a radius of some atom of a cluster, exactly as the GPU does.
///
/// About the cluster's first atom, |i - j|^2 = |i|^2 - 2 i.j + |j|^2 takes under half the
/// operations. It rounds differently, so it decides only when no lane is near the radius.
class Reach {
 public:
  NBTWIN_INLINE Reach(const Float4* cluster, float radius)
      : cluster_(cluster), radius2_(radius * radius) {
    float extent2 = 0;
    for (int place = 1; place < cluster_size; ++place) {
      const Float3 i = cluster[place].xyz() - cluster->xyz();
      terms_[place] = {-2 * i.x, -2 * i.y, -2 * i.z, norm2(i)};
      extent2 = greater(extent2, norm2(i));
    }
    // A j-atom near the radius has |i| + |j| below radius + 2 extent. Both forms together round
    // by less than 16 * 2^-24 of that squared.
    doubt_ = 0x1p-19F * (radius2_ + 4 * extent2);
  }

  /// A bit for each lane.
  [[nodiscard]] NBTWIN_INLINE unsigned operator()(const Vector3<Lanes>& at) const {
    using Math = PackMath<false>;
    const Vector3<Lanes> j = at - cluster_->xyz().as<Lanes>();
    const auto dot = [&](const Vector3<Lanes>& with, float more) NBTWIN_LAMBDA {
      return Math::fma(j.x, with.x, Math::fma(j.y, with.y, Math::fma(j.z, with.z, Lanes(more))))
          .part[0];
    };
    Batch least(0.0F);
    NBTWIN_UNROLL
    for (int place = 1; place < cluster_size; ++place) {
      least = xsimd::min(least, dot(terms_[place].xyz().as<Lanes>(), terms_[place].w));
    }
    const Batch past = least + dot(j, -radius2_);
    if (xsimd::all(Batch(doubt_) < xsimd::abs(past))) return lane_bits(past < Batch(0.0F));

    Batch nearest2(radius2_);
    for (int place = 0; place < cluster_size; ++place) {
      nearest2 = xsimd::min(nearest2, norm2(cluster_[place].xyz().as<Lanes>() - at).part[0]);
    }
    return lane_bits(nearest2 < Batch(radius2_));
  }

 private:
  const Float4* cluster_;
  float radius2_;
  float doubt_;
  Float4 terms_[cluster_size];
};

/// The bits of the first `count` lanes, for any count.
NBTWIN_INLINE unsigned lanes_below(int count) { return (1U << clamped(count, 0, width)) - 1; }

}  // namespace nbtwin::cpu::NBTWIN_SIMD_LEVEL
