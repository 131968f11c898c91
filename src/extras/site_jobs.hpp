#pragma once

#include "extras/sums.hpp"
#include "physics/sites.hpp"

namespace nbtwin::extras {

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

struct SiteView {
  const Site* sites;  ///< Each after those that it is built from.
  const SiteAnchor* anchors;
  const std::int32_t* use_start;  ///< For each atom, the anchors that it is, as ranges of `use`.
  const std::int32_t* use;
  const std::uint8_t* is_site;
};

/// Positions with their box. Both matrices are zero without one.
struct Geometry {
  Positions positions;
  Triangular<double> box, inverse;
  double unique2;  ///< See `Lattice`.
  ShortestBasis<double> shortest;

  [[nodiscard]] NBTWIN_JOB Double3 arm(const Double3& from, std::int32_t atom) const {
    const Double3 d = read_position(positions, atom) - from;
    const Double3 s = inverse.apply(d);
    const Double3 central = d - box.apply(Double3{rint(s.x), rint(s.y), rint(s.z)});
    return norm2(central) > unique2 ? nearest_of_images(shortest, central) : central;
  }
  [[nodiscard]] NBTWIN_JOB Arms arms(const Double3& from, const SiteAnchor* anchors,
                                     int count) const {
    return {count > 1 ? arm(from, anchors[1].atom) : Double3{},
            count > 2 ? arm(from, anchors[2].atom) : Double3{},
            count > 3 ? arm(from, anchors[3].atom) : Double3{}};
  }
};

/// An item is a site, from `first` on. None of them is built from another of them.
struct ConstructSites {
  SiteView view;
  int first;
  Geometry geometry;
  WritablePositions to;
  /// A site without a direction voids this workspace's step. Outside a step the workspace is empty,
  /// and such a site becomes NaN.
  Workspace faulted;

  NBTWIN_JOB void operator()(int item, int /*worker*/) const {
    if (construct(item)) return;
    const std::int32_t atom = view.sites[first + item].atom;
    if (faulted.state == nullptr) return write_force(to, atom, Double3{NAN, NAN, NAN});
    write_force(to, atom, Double3{0, 0, 0});
    report(faulted, Flaw::site, atom);
  }

  /// Returns false, and writes nothing, if the site has no direction.
  [[nodiscard]] NBTWIN_JOB bool construct(int item) const {
    const Site site = view.sites[first + item];
    const SiteAnchor* anchors = view.anchors + site.first;
    const Double3 base = read_position(geometry.positions, anchors[0].atom);
    Double3 offset{0, 0, 0};
    if (site.rule.kind == SiteKind::weighted) {
      for (int k = 1; k < site.count; ++k) {
        offset = offset + anchors[k].weight * geometry.arm(base, anchors[k].atom);
      }
    } else {
      const Arms arms = geometry.arms(base, anchors, site.count);
      if (lacks_direction(site.rule, arms)) return false;
      offset = site_offset(site.rule, arms);
    }
    write_force(to, site.atom, base + offset);
    return true;
  }
};

/// The forces of a step, and what sites have handed to their anchors.
struct SiteForces {
  SiteView view;
  const Double3* direct;
  Double3* shares;

  [[nodiscard]] NBTWIN_JOB Double3 on(std::int32_t atom) const {
    Double3 force = direct[atom];
    for (int k = view.use_start[atom]; k < view.use_start[atom + 1]; ++k) {
      force = force + shares[view.use[k]];
    }
    return force;
  }
};

/// Items as for `ConstructSites`, which it follows in reverse.
struct SpreadSites {
  SiteForces forces;
  int first;
  Geometry geometry;
  WideSums r_times_f;  ///< Without data unless the virial is wanted.

  NBTWIN_JOB void operator()(int item, int worker) const {
    const Site site = forces.view.sites[first + item];
    const SiteAnchor* anchors = forces.view.anchors + site.first;
    Double3* shares = forces.shares + site.first;
    const Double3 f = forces.on(site.atom);
    const bool weighted = site.rule.kind == SiteKind::weighted;
    const Double3 base = read_position(geometry.positions, anchors[0].atom);
    const Arms d = geometry.arms(base, anchors, weighted ? 0 : site.count);
    const Arms g = site_shares(site.rule, d, f);
    Double3 rest = f;
    for (int k = 1; k < site.count; ++k) {
      shares[k] = weighted ? anchors[k].weight * f : (k == 1 ? g.j : (k == 2 ? g.k : g.l));
      rest = rest - shares[k];
    }
    shares[0] = rest;

    // A site that is linear in its atoms follows a strain as they do, and changes no virial.
    const SiteKind kind = site.rule.kind;
    if (r_times_f.data == nullptr || weighted || kind <= SiteKind::two || kind == SiteKind::three)
      return;
    const Double3 offset = site_offset(site.rule, d);
    for (int a = 0, index = 0; a < 3; ++a) {
      for (int b = a; b < 3; ++b, ++index) {
        r_times_f.add(worker, index,
                      d.j[a] * g.j[b] + d.k[a] * g.k[b] + d.l[a] * g.l[b] - offset[a] * f[b]);
      }
    }
  }
};

/// An item is an atom.
struct DeliverSpreadForces {
  SiteForces forces;
  Forces to;
  bool add;

  NBTWIN_JOB void operator()(int atom, int /*worker*/) const {
    write_force(to, atom, forces.view.is_site[atom] != 0 ? Double3{0, 0, 0} : forces.on(atom), add);
  }
};

}  // namespace nbtwin::extras
