#include "reference/sites.hpp"

#include <fmt/format.h>

#include <Eigen/Geometry>
#include <algorithm>
#include <cmath>
#include <span>

#include "nbtwin/error.hpp"

namespace nbtwin::reference {
namespace {

/// A vector, and its rate of change while one atom moves.
struct Moving {
  Vector at = Vector::Zero();
  Vector rate = Vector::Zero();

  friend Moving operator+(const Moving& u, const Moving& v) {
    return {u.at + v.at, u.rate + v.rate};
  }
  friend Moving operator*(double c, const Moving& v) { return {c * v.at, c * v.rate}; }
  friend Moving operator-(const Moving& u, const Moving& v) { return u + -1 * v; }
};

Moving cross(const Moving& u, const Moving& v) {
  return {u.at.cross(v.at), u.rate.cross(v.at) + u.at.cross(v.rate)};
}

std::span<const std::int32_t> atoms_of(const VirtualSite& site) {
  constexpr std::array<std::size_t, 10> counts{1, 2, 2, 3, 3, 3, 3, 4, 4, 1};
  return std::span(site.from).first(counts.at(static_cast<std::size_t>(site.kind)));
}

/// The places of an entry's atoms, from the first atom of its site.
using Arms = std::array<Moving, 4>;

Arms arms_of(const VirtualSite& entry, const Vector& origin, const std::vector<Vector>& x,
             const Lattice& lattice) {
  Arms arms;
  for (std::size_t n = 0; n < atoms_of(entry).size(); ++n) {
    arms[n].at = lattice.nearest(x[entry.from[n]] - origin);
  }
  return arms;
}

/// What an entry adds to the place of its site, from the same atom.
Moving offset(const VirtualSite& entry, const Arms& arms) {
  // `power` is that of the arms in v. Where it is far shorter than they, rounding has made it.
  const double longest = std::max({arms[1].at.norm(), arms[2].at.norm(), arms[3].at.norm()});
  const auto unit = [&](const Moving& v, int power = 1) -> Moving {
    const double length = v.at.norm();
    if (longest < 1e-6 || length < 1e-4 * std::pow(longest, power)) {
      throw Error(ErrorKind::input,
                  fmt::format("the atoms that construct the virtual site at atom {} coincide or "
                              "lie in a line, and so give it no direction",
                              entry.site));
    }
    const Vector along = v.at / length;
    return {along, (v.rate - along.dot(v.rate) * along) / length};
  };
  const auto& [i, j, k, l] = arms;
  const auto [a, b, c] = entry.parameters;
  switch (entry.kind) {
    case SiteKind::on_atom:
      break;
    case SiteKind::two:
      return a * j;
    case SiteKind::two_fd:
      return a * unit(j);
    case SiteKind::three:
      return a * j + b * k;
    case SiteKind::three_fd:
      return b * unit(j + a * (k - j));
    case SiteKind::three_fad:
      return a * unit(j) + b * unit(cross(cross(unit(j), k), unit(j)));
    case SiteKind::three_out:
      return a * j + b * k + c * cross(j, k);
    case SiteKind::four_fd:
      return c * unit(j + a * (k - j) + b * (l - j));
    case SiteKind::four_fdn:
      return c * unit(cross(a * k - j, b * l - j), 2);
    case SiteKind::weighted:
      return a * i;
  }
  return {};
}

}  // namespace

Sites::Sites(const System& system) : entries_(system.charges.size()) {
  std::vector<std::int32_t> waiting_for(entries_.size());
  std::vector<std::vector<std::int32_t>> made_from(entries_.size());
  for (const VirtualSite& entry : system.sites) entries_[entry.site].push_back(entry);
  for (const VirtualSite& entry : system.sites) {
    for (const std::int32_t atom : atoms_of(entry)) {
      if (!is_site(atom)) continue;
      made_from[atom].push_back(entry.site);
      ++waiting_for[entry.site];
    }
  }
  for (std::int32_t atom = 0; atom < std::ssize(entries_); ++atom) {
    if (is_site(atom) && waiting_for[atom] == 0) order_.push_back(atom);
  }
  for (std::size_t next = 0; next < order_.size(); ++next) {
    for (const std::int32_t site : made_from[order_[next]]) {
      if (--waiting_for[site] == 0) order_.push_back(site);
    }
  }
  for (std::size_t atom = 0; atom < entries_.size(); ++atom) {
    if (waiting_for[atom] == 0) continue;
    throw Error(ErrorKind::input,
                fmt::format("the virtual site at atom {} depends on a circle of sites", atom));
  }
}

void Sites::place(std::vector<Vector>& x, const Lattice& lattice) const {
  for (const std::int32_t site : order_) {
    const Vector origin = x[entries_[site].front().from[0]];
    x[site] = origin;
    for (const VirtualSite& entry : entries_[site]) {
      x[site] += offset(entry, arms_of(entry, origin, x, lattice)).at;
    }
  }
}

// The virial so far lets a site follow a strain as an atom would. Each force that moves takes its
// lever with it, which makes the site follow its atoms.
void Sites::spread(const std::vector<Vector>& x, const Lattice& lattice, Sums& sums) const {
  for (std::size_t left = order_.size(); left > 0; --left) {
    const std::int32_t site = order_[left - 1];
    const std::int32_t first = entries_[site].front().from[0];
    const Vector force = sums.forces[site];
    sums.forces[site].setZero();
    sums.forces[first] += force;
    Matrix virial = (x[site] - x[first]) * force.transpose() / 2;
    for (const VirtualSite& entry : entries_[site]) {
      Arms arms = arms_of(entry, x[first], x, lattice);
      for (std::size_t n = 0; n < atoms_of(entry).size(); ++n) {
        Vector moved;
        for (int axis = 0; axis < 3; ++axis) {
          arms[n].rate = Vector::Unit(axis);
          moved[axis] = force.dot(offset(entry, arms).rate);
        }
        arms[n].rate.setZero();
        sums.forces[entry.from[n]] += moved;
        sums.forces[first] -= moved;
        virial -= arms[n].at * moved.transpose() / 2;
      }
    }
    sums.virial += virial;
    sums.atom_virials[site] += virial;
  }
}

}  // namespace nbtwin::reference
