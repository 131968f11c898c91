// Virtual sites as the stages take them; physics/sites.hpp has the formulas.
#pragma once

#include "layout/slots.hpp"
#include "layout/upright_box.hpp"
#include "physics/sites.hpp"

namespace nbtwin {

struct Site {
  SiteRule rule;
  std::int32_t atom;
  std::int32_t first, count;  ///< Its anchors.
};

/// One of the atoms that a site is built from.
struct SiteAnchor {
  double weight;
  std::int32_t atom;
};

/// The box in double precision.
struct SiteSpace {
  Triangular<double> box, inverse;
  double unique2;  ///< See `Lattice`.
  Basis<double> shortest;
  Turn turn;
  bool operator==(const SiteSpace&) const = default;
};

NBTWIN_INLINE SiteSpace site_space_of(UprightBox u) {
  // Sites are constructed before the atoms' extent is known.
  for (int axis = 0; axis < 3; ++axis) {
    if (u.is_open(axis)) u.height(axis) = 1e12;
  }
  const Triangular<double> inverse = invert(u.box);
  const double inverse_width = largest(inverse_widths(inverse));
  return {u.box, inverse, 0.25 / (inverse_width * inverse_width), shortest_basis(basis_of(u.box)),
          u.turn};
}

/// The nearest images of a site's anchors, as seen from the first, along the stages' axes.
class SiteArms {
 public:
  NBTWIN_INLINE SiteArms(const Site& site, const SiteAnchor* anchors, const SiteSpace& space,
                         const Positions& positions)
      : site_(site),
        anchors_(anchors + site.first),
        space_(space),
        positions_(positions),
        base_(read_position(positions, anchors_[0].atom)) {}

  /// For any kind but `weighted`.
  [[nodiscard]] NBTWIN_INLINE Arms arms() const {
    return {site_.count > 1 ? arm(1) : Double3{}, site_.count > 2 ? arm(2) : Double3{},
            site_.count > 3 ? arm(3) : Double3{}};
  }

  /// Returns false, and writes nothing, if the site has no direction.
  [[nodiscard]] NBTWIN_INLINE bool construct(const WritablePositions& to) const {
    Double3 offset{0, 0, 0};
    if (site_.rule.kind == SiteKind::weighted) {
      for (int k = 1; k < site_.count; ++k) offset = offset + anchors_[k].weight * arm(k);
    } else {
      const Arms d = arms();
      if (lacks_direction(site_.rule, d)) return false;
      offset = site_offset(site_.rule, d);
    }
    write_force(to, site_.atom, base_ + space_.turn.to_caller(offset));
    return true;
  }

 private:
  [[nodiscard]] NBTWIN_INLINE Double3 arm(int anchor) const {
    const Double3 d =
        space_.turn.from_caller(read_position(positions_, anchors_[anchor].atom) - base_);
    const Double3 s = space_.inverse.apply(d);
    const Double3 central = d - space_.box.apply(Double3{rint(s.x), rint(s.y), rint(s.z)});
    return norm2(central) > space_.unique2 ? nearest_of_images(space_.shortest, central) : central;
  }

  Site site_;
  const SiteAnchor* anchors_;
  const SiteSpace& space_;
  const Positions& positions_;
  Double3 base_;
};

}  // namespace nbtwin
