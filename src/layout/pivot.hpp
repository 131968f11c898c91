// The point from which the pair loop measures the arms of a cluster's virial.
#pragma once

#include "layout/slots.hpp"

namespace nbtwin {

/// The point of the cluster's bounds that is nearest to the origin. In a liquid every arm is then
/// short. In a gas, whose clusters are wide, an arm still rounds no more than its atom's position.
NBTWIN_INLINE Float3 pivot_of(const Bounds& b) {
  return {clamped(0.0F, b.low.x, b.high.x), clamped(0.0F, b.low.y, b.high.y),
          clamped(0.0F, b.low.z, b.high.z)};
}

}  // namespace nbtwin
