// The reference's virtual sites.
#pragma once

#include <cstdint>
#include <vector>

#include "reference/sums.hpp"

namespace nbtwin::reference {

/// Places virtual sites, and moves their forces by the chain rule.
class Sites {
 public:
  explicit Sites(const System& system);

  [[nodiscard]] bool is_site(std::size_t atom) const { return !entries_[atom].empty(); }
  /// Throws an input error if a site's atoms give it no direction.
  void place(std::vector<Vector>& x, const Lattice& lattice) const;
  /// Takes the positions that `place` left.
  void spread(const std::vector<Vector>& x, const Lattice& lattice, Sums& sums) const;

 private:
  std::vector<std::vector<VirtualSite>> entries_;  ///< Of each atom. A weighted site has several.
  std::vector<std::int32_t> order_;                ///< Each site after those that it is made from.
};

}  // namespace nbtwin::reference
