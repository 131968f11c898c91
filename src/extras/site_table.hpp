#pragma once

#include <string>
#include <vector>

#include "extras/site_jobs.hpp"

namespace nbtwin::extras {

/// The arrays behind a `SiteView`.
struct SiteTable {
  /// Throws an input error that names the site at fault.
  explicit SiteTable(const System& system);

  /// `place(vector)` returns where the jobs find that array.
  template <class Place>
  [[nodiscard]] SiteView view(const Place& place) const {
    return {place(sites), place(anchors), place(use_start), place(use), place(is_site)};
  }
  /// In host memory.
  void construct(const WritablePositions& positions, const Box& box) const;

  std::vector<Site> sites;
  std::vector<int> level_start;  ///< A site is built from atoms, and from sites of earlier levels.
  std::vector<SiteAnchor> anchors;
  std::vector<std::int32_t> use_start, use;
  std::vector<std::uint8_t> is_site;
};

/// The message for `Flaw::site`.
[[nodiscard]] std::string site_without_direction(std::int32_t atom);

[[nodiscard]] Geometry geometry_of(const Positions& positions, const Box& box);
[[nodiscard]] Positions readable(const WritablePositions& positions);

}  // namespace nbtwin::extras
