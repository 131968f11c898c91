// The shape of the grids that the CPU spreads to and gathers from.
#pragma once

#include <cstddef>
#include <cstdint>

#include "layout/workspace.hpp"

namespace nbtwin::cpu {

/// The shape of a grid that runs on past its three far faces, so that no spline has to wrap around.
/// Its rows are read and written four points at a time.
struct PaddedGrid {
  /// A plane's rows are in up to so many bands, with a bit for each.
  static constexpr int bands = 64;
  using Bands = std::uint64_t;

  explicit PaddedGrid(const MeshView& mesh)
      : planes(mesh.size.x + mesh.order - 1),
        rows(mesh.size.y + mesh.order - 1),
        row_pitch(pitch_for(mesh.size.z + round_up(mesh.order, 4))),
        plane_pitch(rows * row_pitch) {
    while ((rows - 1) >> band_shift >= bands) ++band_shift;
  }

  [[nodiscard]] std::size_t points() const { return planes * plane_pitch; }
  [[nodiscard]] Bands band_of(int row) const { return Bands{1} << (row >> band_shift); }

  int planes, rows;
  std::ptrdiff_t row_pitch, plane_pitch;
  int band_shift = 0;

 private:
  /// Rows that are an even number of cache lines apart would crowd into some of the cache's sets.
  static int pitch_for(int points) { return points % 32 == 0 ? points + 4 : points; }
};

}  // namespace nbtwin::cpu
