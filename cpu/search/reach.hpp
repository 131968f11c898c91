// The distance test of `list` and `prune`, for a batch of j-atoms.
#pragma once

#include "cpu/simd/tile.hpp"
#include "layout/reach.hpp"

namespace nbtwin::cpu::NBTWIN_SIMD_LEVEL {

/// A bit for each lane; see `Excess`.
struct Within {
  unsigned of_charge, of_vdw;
};

class Reach {
 public:
  NBTWIN_INLINE Reach(const Workspace& w, std::ptrdiff_t cluster, float radius, float shortfall)
      : reach_(w.xq + cluster * cluster_size, w.type + cluster * cluster_size, radius, shortfall) {}

  [[nodiscard]] NBTWIN_INLINE Within operator()(const Vector3<Lanes>& at) const {
    Excess<Lanes> excess = reach_.quickly<PackMath<false>>(at);
    const Batch closest =
        xsimd::min(xsimd::abs(excess.of_charge.part[0]), xsimd::abs(excess.of_vdw.part[0]));
    if (!xsimd::all(Batch(reach_.doubt) < closest)) [[unlikely]]
      excess = reach_.exactly<PackMath<false>>(at);
    return {lane_bits(excess.of_charge.part[0] < Batch(0.0F)),
            lane_bits(excess.of_vdw.part[0] < Batch(0.0F))};
  }

 private:
  ClusterReach reach_;
};

/// The bits of the first `count` lanes, for any count.
NBTWIN_INLINE unsigned lanes_below(int count) { return (1U << clamped(count, 0, width)) - 1; }

}  // namespace nbtwin::cpu::NBTWIN_SIMD_LEVEL
