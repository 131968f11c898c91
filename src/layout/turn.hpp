// The rotation between the caller's axes and those of the stages, in which the box is triangular.
#pragma once

#include "base/vector.hpp"

namespace nbtwin {

struct Turn {
  bool is_turned = false;  ///< Without that, both have the same axes, and the rest is unused.
  Double3 x{}, y{}, z{};   ///< The stages' axes, as the caller has them.
  bool operator==(const Turn&) const = default;

  [[nodiscard]] NBTWIN_INLINE Double3 from_caller(const Double3& v) const {
    return is_turned ? Double3{dot(x, v), dot(y, v), dot(z, v)} : v;
  }
  [[nodiscard]] NBTWIN_INLINE Double3 to_caller(const Double3& v) const {
    return is_turned ? v.x * x + v.y * y + v.z * z : v;
  }
  [[nodiscard]] NBTWIN_INLINE Symmetric<double> to_caller(const Symmetric<double>& t) const {
    if (!is_turned) return t;
    const Double3 p = to_caller(Double3{t.xx, t.xy, t.xz});
    const Double3 q = to_caller(Double3{t.xy, t.yy, t.yz});
    const Double3 r = to_caller(Double3{t.xz, t.yz, t.zz});
    const Double3 first = to_caller(Double3{p.x, q.x, r.x});
    const Double3 second = to_caller(Double3{p.y, q.y, r.y});
    return {first.x, first.y, first.z, second.y, second.z, to_caller(Double3{p.z, q.z, r.z}).z};
  }
};

}  // namespace nbtwin
