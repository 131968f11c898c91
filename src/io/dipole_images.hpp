#pragma once

#include <cstdint>
#include <vector>

#include "nbtwin/gromacs.hpp"

namespace nbtwin::gromacs {

/// Moves atoms to the periodic images whose dipole GROMACS takes. For a slab, each is put into the
/// box. With a surface term, a molecule's first atom is, and the molecule is made whole.
class DipoleImages {
 public:
  explicit DipoleImages(const Input& input);

  /// Does nothing if the settings have no dipole term.
  void choose(const Box& box, std::vector<Vec3>& positions) const;

 private:
  bool has_dipole_;
  /// Each atom's neighbours in its molecule; empty unless molecules are made whole.
  std::vector<std::vector<std::int32_t>> links_;
};

}  // namespace nbtwin::gromacs
