#pragma once

#include <cmath>

#include "base/vector.hpp"
#include "nbtwin/system.hpp"

// A virtual site's offset from its first atom, as a function of the arms from that atom to the
// others, and the transpose of its derivative, which hands the site's force back.
namespace nbtwin {

struct Arms {
  Double3 j, k, l;
};

struct SiteRule {
  SiteKind kind;
  double a, b, c;
};

/// A weighted site has any number; each is an arm of the kind `two`.
NBTWIN_INLINE constexpr int atoms_of(SiteKind kind) {
  if (kind == SiteKind::on_atom || kind == SiteKind::weighted) return 1;
  if (kind <= SiteKind::two_fd) return 2;
  return kind <= SiteKind::three_out ? 3 : 4;
}

NBTWIN_INLINE Double3 with_length(const Double3& v, double length) {
  return (length / sqrt(norm2(v))) * v;
}
NBTWIN_INLINE Double3 across(const Double3& axis, const Double3& v) {
  return v - (dot(axis, v) / norm2(axis)) * axis;
}
/// The force on `v` from a force on `with_length(v, length)`.
NBTWIN_INLINE Double3 through_length(const Double3& v, double length, const Double3& force) {
  return (length / sqrt(norm2(v))) * across(v, force);
}

NBTWIN_INLINE Double3 site_offset(const SiteRule& rule, const Arms& d) {
  const auto [kind, a, b, c] = rule;
  switch (kind) {
    case SiteKind::two:
      return a * d.j;
    case SiteKind::two_fd:
      return with_length(d.j, a);
    case SiteKind::three:
      return a * d.j + b * d.k;
    case SiteKind::three_fd:
      return with_length(d.j + a * (d.k - d.j), b);
    case SiteKind::three_fad:
      return with_length(d.j, a) + with_length(across(d.j, d.k), b);
    case SiteKind::three_out:
      return a * d.j + b * d.k + c * cross(d.j, d.k);
    case SiteKind::four_fd:
      return with_length(d.j + a * (d.k - d.j) + b * (d.l - d.j), c);
    case SiteKind::four_fdn:
      return with_length(cross(a * d.k - d.j, b * d.l - d.j), c);
    default:
      return {0, 0, 0};
  }
}

/// Whether the atoms coincide or lie in a line, so that rounding would decide the site's direction.
NBTWIN_INLINE bool lacks_direction(const SiteRule& rule, const Arms& d) {
  // A direction must be longer than this share of the arms that it is made of. Positions that
  // were floats are known to about a tenth of that.
  constexpr double least_share = 1e-4;
  constexpr double shortest_arm = 1e-6;
  const auto [kind, a, b, c] = rule;
  const double arms2 = greater(norm2(d.j), greater(norm2(d.k), norm2(d.l)));
  const auto is_lost = [&](const Double3& v, double scale2) {
    return arms2 < shortest_arm * shortest_arm || norm2(v) < least_share * least_share * scale2;
  };
  switch (kind) {
    case SiteKind::two_fd:
      return is_lost(d.j, arms2);
    case SiteKind::three_fd:
      return is_lost(d.j + a * (d.k - d.j), arms2);
    case SiteKind::three_fad:
      return is_lost(d.j, arms2) || is_lost(across(d.j, d.k), arms2);
    case SiteKind::four_fd:
      return is_lost(d.j + a * (d.k - d.j) + b * (d.l - d.j), arms2);
    case SiteKind::four_fdn:
      return is_lost(cross(a * d.k - d.j, b * d.l - d.j), arms2 * arms2);
    default:
      return false;
  }
}

/// The forces on the atoms at the ends of the arms. The first atom takes the rest.
NBTWIN_INLINE Arms site_shares(const SiteRule& rule, const Arms& d, const Double3& f) {
  const auto [kind, a, b, c] = rule;
  switch (kind) {
    case SiteKind::two:
      return {a * f, {}, {}};
    case SiteKind::two_fd:
      return {through_length(d.j, a, f), {}, {}};
    case SiteKind::three:
      return {a * f, b * f, {}};
    case SiteKind::three_fd: {
      const Double3 g = through_length(d.j + a * (d.k - d.j), b, f);
      return {(1 - a) * g, a * g, {}};
    }
    case SiteKind::three_fad: {
      const Double3 g = through_length(across(d.j, d.k), b, f);
      const double along = dot(d.j, d.k) / norm2(d.j);
      return {through_length(d.j, a, f) - along * g -
                  (dot(d.j, g) / norm2(d.j)) * (d.k - (2 * along) * d.j),
              across(d.j, g),
              {}};
    }
    case SiteKind::three_out:
      return {a * f + c * cross(d.k, f), b * f + c * cross(f, d.j), {}};
    case SiteKind::four_fd: {
      const Double3 g = through_length(d.j + a * (d.k - d.j) + b * (d.l - d.j), c, f);
      return {(1 - a - b) * g, a * g, b * g};
    }
    case SiteKind::four_fdn: {
      const Double3 u = a * d.k - d.j;
      const Double3 v = b * d.l - d.j;
      const Double3 g = through_length(cross(u, v), c, f);
      return {-(cross(v, g) + cross(g, u)), a * cross(v, g), b * cross(g, u)};
    }
    default:
      return {};
  }
}

}  // namespace nbtwin
