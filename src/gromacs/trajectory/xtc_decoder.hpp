// The positions of one frame of an .xtc file, which packs them as integers into a stream of bits.
#pragma once

#include <array>
#include <cstdint>
#include <span>

#include "gromacs/binary_reader.hpp"
#include "nbtwin/system.hpp"

namespace nbtwin::trajectory {

/// A frame of up to this many atoms holds plain floats instead.
inline constexpr std::int64_t most_unpacked_xtc_atoms = 9;

/// What precedes the packed positions.
struct XtcPacking {
  float precision = 0;                    ///< Integer steps in one nm.
  std::array<std::int64_t, 3> lowest{};   ///< Of all atoms, along each axis.
  std::array<std::int64_t, 3> highest{};  ///< The same.
  int offset_bits = 0;                    ///< The first width of one atom's offset from another.
  std::int64_t bytes = 0;                 ///< Of the stream.

  [[nodiscard]] std::int64_t padded_bytes() const { return (bytes + 3) / 4 * 4; }
};

/// Fails unless every value is in its range.
[[nodiscard]] XtcPacking read_xtc_packing(gromacs::BinaryReader& in);

/// Reads the stream that follows `packing`. The format has no checksum, so this fails on whatever
/// no writer would have written.
void unpack_xtc(gromacs::BinaryReader& in, const XtcPacking& packing, std::span<Vec3> positions);

}  // namespace nbtwin::trajectory
