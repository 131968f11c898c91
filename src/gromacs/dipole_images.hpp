// Chooses the periodic images that the dipole terms take.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "nbtwin/gromacs.hpp"

namespace nbtwin::gromacs {

inline constexpr std::string_view joined_slab_note =
    "the slab crosses z = 0 and is kept in one piece; GROMACS would cut it there, and take another "
    "dipole";

/// Moves atoms to the periodic images whose dipole counts. For a slab, each is put into the box,
/// unless that would cut the slab. With a surface term, a molecule's first atom is, and the
/// molecule is made whole.
class DipoleImages {
 public:
  explicit DipoleImages(const Input& input);

  /// Does nothing if the settings have no dipole term. Returns whether it joined the parts of a
  /// slab, which is where the images are not GROMACS's.
  bool choose(const Box& box, std::vector<Vec3>& positions) const;

 private:
  bool has_dipole_;
  double cutoff_;
  /// Each atom's neighbours in its molecule; empty unless molecules are made whole.
  std::vector<std::vector<std::int32_t>> links_;
};

}  // namespace nbtwin::gromacs
