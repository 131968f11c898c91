// The PME grid. It has a channel for each kind of source, and the stages take all channels
// together.
#pragma once

#include <cstddef>
#include <cstdint>

#include "layout/slots.hpp"
#include "physics/fft.hpp"
#include "physics/influence.hpp"

namespace nbtwin {

/// Charges and LJ-PME's dispersion, each as the mixture of the states A and B and as their
/// difference.
inline constexpr int max_channels = 4;

/// What one channel carries in a step.
///
/// The mesh's energy E is quadratic in the sources, so (1 - l) E(A) + l E(B) is that of the mixed
/// sources plus l (1 - l) E(B - A). Only the perturbed atoms are in the second channel, and at
/// either end of lambda a step for forces does without it.
struct MeshChannel {
  /// For each atom, A and B - A. If it is null, the source is the charge in `xq`.
  const Float2* sources;
  float of_a, of_difference;
  /// Whether B - A times this channel's potential counts in the derivative by lambda.
  bool is_mixture;
  const float* grid_gain;  ///< The state's; null where it is always 1.
  InfluenceParameters influence;
  bool operator==(const MeshChannel&) const = default;

  [[nodiscard]] NBTWIN_INLINE float source(float charge, std::int32_t atom) const {
    if (sources == nullptr) return charge;
    if (atom == no_atom) return 0;
    const Float2 own = sources[atom];
    return of_a * own.x + of_difference * own.y;
  }
  [[nodiscard]] NBTWIN_INLINE float gain() const { return grid_gain != nullptr ? *grid_gain : 1; }
};

struct MeshChannels {
  int count;
  MeshChannel at[max_channels];
  bool operator==(const MeshChannels&) const = default;
};

/// Up to so many atoms, a GPU's fast steps take each straight to the grid and back.
inline constexpr int most_direct_atoms = 8192;

/// Whether a grid is small enough for cuda/pme/band.cu to be quicker than an FFT.
NBTWIN_INLINE bool suits_band_kernels(const Int3& size) {
  return size.x <= 64 && size.y <= 64 && size.z <= 64 && size.y * size.z <= 36 * 36;
}

struct MeshView {
  Int3 size;  ///< All 0 without PME.
  int order;
  int channels;                            ///< For which the three arrays have room.
  float to_grid_charge, from_grid_charge;  ///< Powers of two.
  FftLine line[3];
  MeshKernel kernel;  ///< Of the charges.
  ProlateFit prolate;
  const float* deconvolution[3];
  std::int32_t* charge;      ///< [x][y][z]; `fft` leaves it zero for the next step.
  Complex<float>* spectrum;  ///< [x][y][z / 2 + 1]
  float* potential;          ///< [x][y][z]

  [[nodiscard]] NBTWIN_INLINE int waves_z() const { return size.z / 2 + 1; }
  [[nodiscard]] NBTWIN_INLINE std::size_t rows() const {
    return static_cast<std::size_t>(size.x) * static_cast<std::size_t>(size.y);
  }
  [[nodiscard]] NBTWIN_INLINE std::size_t points() const {
    return rows() * static_cast<std::size_t>(size.z);
  }
  [[nodiscard]] NBTWIN_INLINE std::size_t waves() const {
    return rows() * static_cast<std::size_t>(waves_z());
  }
  /// From one channel to the next, in `charge` and `potential`, and in `spectrum`.
  [[nodiscard]] NBTWIN_INLINE std::size_t point_pitch() const {
    return round_up<std::size_t>(points(), 32);
  }
  [[nodiscard]] NBTWIN_INLINE std::size_t wave_pitch() const {
    return round_up<std::size_t>(waves(), 32);
  }
  [[nodiscard]] MeshView of_channel(int channel) const {
    MeshView one = *this;
    one.channels = 1;
    one.charge += channel * point_pitch();
    one.spectrum += channel * wave_pitch();
    one.potential += channel * point_pitch();
    return one;
  }
  [[nodiscard]] NBTWIN_INLINE bool has_shared_fft() const {
    return line[0].pass_count > 0 && line[1].pass_count > 0 && line[2].pass_count > 0;
  }
};

}  // namespace nbtwin
