#include "plan/site_table.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

#include "base/refusal.hpp"
#include "plan/box.hpp"

namespace nbtwin {
namespace {

constexpr int deepest_nesting = 16;
constexpr double largest_parameter = 1e6;

void check(const VirtualSite& site, std::size_t atoms) {
  const auto exists = [&](std::int32_t atom) { return static_cast<std::size_t>(atom) < atoms; };
  if (!exists(site.site)) {
    refuse("a virtual site is atom {}, but the system has {} atoms, numbered from 0", site.site,
           atoms);
  }
  if (site.kind < SiteKind::on_atom || site.kind > SiteKind::weighted) {
    refuse("the site at atom {} has the unknown kind {}", site.site, static_cast<int>(site.kind));
  }
  for (int k = 0; k < atoms_of(site.kind); ++k) {
    if (exists(site.from[k])) continue;
    refuse(
        "the site at atom {} is built from atom {}, but the system has {} atoms, numbered from 0",
        site.site, site.from[k], atoms);
  }
  for (const double parameter : site.parameters) {
    if (fits(parameter, largest_parameter)) continue;
    refuse("the site at atom {} has the parameter {}; it must be finite and at most {} in size",
           site.site, parameter, largest_parameter);
  }
}

void check_weights(const Site& site, const std::vector<SiteAnchor>& anchors) {
  if (site.rule.kind != SiteKind::weighted) return;
  double sum = 0;
  for (int k = 0; k < site.count; ++k) sum += anchors[site.first + k].weight;
  if (std::abs(sum - 1) > 1e-4) {
    refuse("the weights of the site at atom {} add up to {}, not to 1", site.atom, sum);
  }
}

/// For each atom: 0, or for a site one more than the highest of its anchors.
std::vector<int> levels_of(const SiteTable& table, std::size_t atoms) {
  std::vector<int> level(atoms);
  for (bool changed = true; std::exchange(changed, false);) {
    for (const Site& site : table.sites) {
      for (int k = 0; k < site.count; ++k) {
        const int least = level[table.anchors[site.first + k].atom] + 1;
        if (least <= level[site.atom]) continue;
        if (least > deepest_nesting) {
          refuse("the site at atom {} is built from itself, or from sites that nest over {} deep",
                 site.atom, deepest_nesting);
        }
        level[site.atom] = least;
        changed = true;
      }
    }
  }
  return level;
}

}  // namespace

SiteTable::SiteTable(const System& system) {
  if (system.sites.empty()) return;
  const std::size_t atoms = system.charges.size();
  if (system.sites.size() > max_atoms) {
    refuse("the system has {} site constructions; the limit is {}", system.sites.size(), max_atoms);
  }
  std::vector<VirtualSite> given = system.sites;
  std::ranges::stable_sort(given, {}, &VirtualSite::site);

  for (const VirtualSite& one : given) {
    check(one, atoms);
    const auto [a, b, c] = one.parameters;
    if (sites.empty() || sites.back().atom != one.site) {
      sites.push_back(
          {{one.kind, a, b, c}, one.site, static_cast<std::int32_t>(anchors.size()), 0});
    } else if (one.kind != SiteKind::weighted || sites.back().rule.kind != SiteKind::weighted) {
      refuse("the site at atom {} has two constructions", one.site);
    }
    for (int k = 0; k < atoms_of(one.kind); ++k) anchors.push_back({a, one.from[k]});
    sites.back().count += atoms_of(one.kind);
  }
  for (const Site& site : sites) check_weights(site, anchors);

  const std::vector<int> level = levels_of(*this, atoms);
  std::ranges::stable_sort(sites, {}, [&](const Site& site) { return level[site.atom]; });
  level_start.resize(level[sites.back().atom] + 1);
  for (const Site& site : sites) ++level_start[level[site.atom]];
  std::partial_sum(level_start.begin(), level_start.end(), level_start.begin());
}

void SiteTable::construct(const WritablePositions& positions, const Box& box) const {
  const SiteSpace space = site_space_of(checked_upright(box));
  const Positions from = readable(positions);
  for (const Site& site : sites) {
    if (SiteArms(site, anchors.data(), space, from).construct(positions)) continue;
    refuse("{}", site_without_direction(site.atom));
  }
}

std::string site_without_direction(std::int32_t atom) {
  return fmt::format(
      "the atoms that construct the virtual site at atom {} coincide or lie in a line, and so give "
      "it no direction",
      atom);
}

}  // namespace nbtwin
