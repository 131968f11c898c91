// Chooses the size of the PME grid.
#pragma once

#include <array>

#include "nbtwin/settings.hpp"
#include "nbtwin/system.hpp"

namespace nbtwin {

/// `pme.grid` with each 0 replaced by the size that GROMACS's grompp takes for `pme.spacing`.
/// Throws an input error past `max_grid_edge` or `max_grid_points`.
[[nodiscard]] std::array<int, 3> choose_pme_grid(const PmeSettings& pme, const Box& box);

/// The spacing at which the mesh's error is that of 0.12 nm with the default cut-off and
/// tolerance, or less under a tighter tolerance.
[[nodiscard]] double default_spacing(const Settings& settings);

/// Keeps the PME grid in step with the box. A barostat's fluctuations change nothing.
class GridFollower {
 public:
  /// Follows the edges that the settings leave at 0.
  explicit GridFollower(const Settings& settings);
  /// Follows every edge, at the spacing that this grid has in this box.
  GridFollower(const PmeSettings& pme, const Box& box);

  /// The grid of the last call, unless a box vector has outgrown it. Throws as `choose_pme_grid`.
  [[nodiscard]] std::array<int, 3> grid_for(const Box& box);

 private:
  int order_;
  std::array<double, 3> spacing_{};  ///< 0 for an edge that stays.
  std::array<double, 3> lengths_{};  ///< For which `grid_` was chosen.
  std::array<int, 3> grid_;
};

}  // namespace nbtwin
