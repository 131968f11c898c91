// Virtual sites: their positions before a step, and their forces after it.
#pragma once

#include "backend/tasks/task.hpp"

namespace nbtwin {

/// To `Workspace::with_sites`, as the caller's array is not to be written. An item is an atom.
struct CopyPositions : Task {
  template <class Sums>
  NBTWIN_TASK void operator()(const TaskContext& c, int atom, Sums& /*sums*/) const {
    c.w.with_sites[atom] = read_position(c.step.given, atom);
  }
};

/// An item is a site, from `first` on. None of them is built from another of them. A site without a
/// direction voids a step. Outside one, it becomes NaN.
struct ConstructSites : Task {
  int first;

  template <class Sums>
  NBTWIN_TASK void operator()(const TaskContext& c, int item, Sums& /*sums*/) const {
    const Site site = c.w.topology.sites[first + item];
    const WritablePositions to = writable(c.step.positions);
    const bool is_in_step = c.request.purpose != Purpose::sites;
    if (SiteArms(site, c.w.topology.site_anchors, c.step.site_space, c.step.positions)
            .construct(to))
      return;
    write_force(to, site.atom, is_in_step ? Double3{0, 0, 0} : Double3{NAN, NAN, NAN});
    if (is_in_step) report(c.w, Flaw::site, site.atom);
  }
};

/// Moves the sites' forces to their anchors. Items are as above, and the levels go in reverse.
struct SpreadSites : Task {
  static constexpr bool adds_to_slots = true, takes_from_slots = true;
  int first;

  template <class Sums>
  NBTWIN_TASK void operator()(const TaskContext& c, int item, Sums& sums) const {
    if (c.is_void()) return;
    const Site site = c.w.topology.sites[first + item];
    const SiteAnchor* anchors = c.w.topology.site_anchors + site.first;
    const int slot = c.w.slot_of[site.atom];
    const Double3 f = c.w.sums.take_vector(force_plane, slot);
    const SiteKind kind = site.rule.kind;
    const bool weighted = kind == SiteKind::weighted;
    const Arms d =
        weighted
            ? Arms{}
            : SiteArms(site, c.w.topology.site_anchors, c.step.site_space, c.step.positions).arms();
    const Arms g = site_shares(site.rule, d, f);
    Double3 rest = f;
    for (int k = site.count - 1; k >= 0; --k) {
      const Double3 own = weighted ? anchors[k].weight * f : (k == 1 ? g.j : (k == 2 ? g.k : g.l));
      const Double3 share = k == 0 ? rest : own;
      sums.add(force_plane, c.w.slot_of[anchors[k].atom], with_fourth(share.as<float>()));
      rest = rest - share;
    }

    // A site that is linear in its atoms follows a strain as they do, and changes no virial.
    if (weighted || kind <= SiteKind::two || kind == SiteKind::three) return;
    const Double3 offset = site_offset(site.rule, d);
    const auto at = [&](int a, int b) {
      return d.j[a] * g.j[b] + d.k[a] * g.k[b] + d.l[a] * g.l[b] - offset[a] * f[b];
    };
    const Symmetric<double> v{at(0, 0), at(0, 1), at(0, 2), at(1, 1), at(1, 2), at(2, 2)};
    if (c.request.totals)
      for_each_tally(v, [&](Tally which, double term) { sums.tally(which, term); });
    if (c.request.atom_virials) add_to_atom_virial(sums, slot, v);
  }
};

}  // namespace nbtwin
