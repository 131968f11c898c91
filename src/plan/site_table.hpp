// Checks and orders a system's virtual sites.
#pragma once

#include <string>
#include <vector>

#include "layout/sites.hpp"

namespace nbtwin {

/// A system's virtual sites, in the order in which they can be built.
struct SiteTable {
  /// Throws an input error that names the site at fault.
  explicit SiteTable(const System& system);

  /// In host memory.
  void construct(const WritablePositions& positions, const Box& box) const;

  std::vector<Site> sites;
  std::vector<int> level_start;  ///< A site is built from atoms, and from sites of earlier levels.
  std::vector<SiteAnchor> anchors;
};

/// The message for `Flaw::site`.
[[nodiscard]] std::string site_without_direction(std::int32_t atom);

}  // namespace nbtwin
