// One channel of the mesh as the CPU works on it: each thread spreads to a padded grid of its own,
// and all gather from one padded potential.
#pragma once

#include <atomic>
#include <optional>
#include <vector>

#include "cpu/pme/library_fft.hpp"
#include "cpu/pme/padded_grid.hpp"
#include "cpu/pme/wave_lines.hpp"

namespace nbtwin::cpu {

struct alignas(64) PartGrid {
  std::int32_t* charge = nullptr;
  std::vector<PaddedGrid::Bands> touched_bands;  ///< For each plane.
  alignas(64) std::atomic<int> next_to_spread =
      0;  ///< A slot of the part's; any thread may take it.
};

struct Grid {
  Grid(const Plan& plan, const MeshView& channel, int part_count, Arena& arena)
      : mesh(channel),
        padded(mesh),
        potential(arena.zeros<float>(padded.points())),
        lines(plan, mesh.spectrum, 0, mesh.size.y),
        parts(part_count) {
    for (PartGrid& part : parts) {
      part.charge = arena.zeros<std::int32_t>(padded.points());
      part.touched_bands.resize(padded.planes);
    }
    if (!mesh.has_shared_fft()) library_fft.emplace(mesh);
  }

  MeshView mesh;  ///< With the unit of this step's counts.
  PaddedGrid padded;
  float* potential;
  WaveLines lines;
  std::vector<PartGrid> parts;
  std::optional<LibraryFft> library_fft;
};

}  // namespace nbtwin::cpu
