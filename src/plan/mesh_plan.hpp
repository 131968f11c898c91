// The tables of the FFT and the splines, and the unit of the grid's integers.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "plan/topology.hpp"

namespace nbtwin {

/// The tables behind a `MeshView`.
struct MeshPlan {
  struct Axis {
    std::vector<Complex<float>> twiddle;
    std::vector<std::int32_t> position;
    std::vector<float> deconvolution;
  };
  MeshView view{};  ///< Without its pointers.
  std::array<Axis, 3> axes;
};

/// The fewest radices of the shared FFT whose product is `size`; none if there are no such.
[[nodiscard]] std::vector<int> fft_factors(int size);

[[nodiscard]] MeshPlan make_mesh_plan(const Topology& topology, const PmeSettings& pme);

/// The unit of the grid's integers, for so many atoms whose sources are up to `largest`.
void choose_charge_unit(MeshView& view, double largest, double atoms);

}  // namespace nbtwin
