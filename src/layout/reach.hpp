// The distance test of `list` and `prune`: whether a j-atom is within the radius of some atom of a
// cluster. It is written for a float on the GPU, and for a SIMD pack on the CPU.
#pragma once

#include "layout/slots.hpp"
#include "physics/math.hpp"

namespace nbtwin {

/// The squared distance to the cluster's nearest atom, less the squared radius.
template <class Real>
struct Excess {
  Real of_charge;  ///< With the Coulomb radius.
  Real of_vdw;     ///< With the other, and of the atoms that may have a van der Waals part.
};

/// `exactly` is the rule. About the cluster's first atom, |i - j|^2 = |i|^2 - 2 i.j + |j|^2 takes
/// half the operations. That rounds differently, so it decides only where it is not in `doubt`.
class ClusterReach {
 public:
  NBTWIN_INLINE ClusterReach(const Float4* xq, const std::int32_t* types, float radius,
                             float shortfall)
      : xq_(xq),
        origin_(xq->xyz()),
        charge_radius2_((radius - shortfall) * (radius - shortfall)),
        // Those atoms come first, and the pair loop takes four of them or all.
        vdw_radius2_(types[0] != 0 ? radius * radius : -radius * radius),
        vdw_places_(types[half] == 0 ? half : cluster_size) {
    float extent2 = 0;
    NBTWIN_UNROLL
    for (int place = 1; place < cluster_size; ++place) {
      const Float4 own = xq[place];
      const Float3 i = is_empty(own) ? Float3{} : own.xyz() - origin_;
      terms_[place - 1] = {-2 * i.x, -2 * i.y, -2 * i.z, norm2(i)};
      extent2 = greater(extent2, norm2(i));
    }
    // A j-atom near the radius has |i| + |j| below radius + 2 extent. Both forms together round
    // by less than 16 * 2^-24 of that squared.
    doubt = 0x1p-19F * (radius * radius + 4 * extent2);
  }

  template <class Math, class Real>
  [[nodiscard]] NBTWIN_INLINE Excess<Real> quickly(const Vector3<Real>& at) const {
    const Vector3<Real> j = at - origin_.as<Real>();
    const auto dot = [&](const Vector3<Real>& with, float more) NBTWIN_LAMBDA {
      return Math::fma(j.x, with.x, Math::fma(j.y, with.y, Math::fma(j.z, with.z, Real(more))));
    };
    Real of_half(0.0F);
    Real of_all = of_half;
    NBTWIN_UNROLL
    for (int place = 1; place < cluster_size; ++place) {
      const Float4& term = terms_[place - 1];
      of_all = Math::min(of_all, dot(term.xyz().as<Real>(), term.w));
      if (place == half - 1) of_half = of_all;
    }
    const Real j2 = dot(j, 0);
    return {of_all + (j2 - Real(charge_radius2_)),
            (vdw_places_ == half ? of_half : of_all) + (j2 - Real(vdw_radius2_))};
  }

  /// It is rare, and as a loop it needs no more registers.
  template <class Math, class Real>
  [[nodiscard]] NBTWIN_INLINE Excess<Real> exactly(const Vector3<Real>& at) const {
    Real of_all(FLT_MAX);
    Real of_vdw = of_all;
    NBTWIN_KEEP_LOOP
    for (int place = 0; place < cluster_size; ++place) {
      of_all = Math::min(of_all, norm2(xq_[place].xyz().as<Real>() - at));
      if (place < vdw_places_) of_vdw = of_all;
    }
    return {of_all - Real(charge_radius2_), of_vdw - Real(vdw_radius2_)};
  }

  float doubt;

 private:
  static constexpr int half = cluster_size / 2;

  const Float4* xq_;
  Float3 origin_;
  Float4 terms_[cluster_size - 1];
  float charge_radius2_, vdw_radius2_;
  int vdw_places_;
};

}  // namespace nbtwin
