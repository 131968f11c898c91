// Cuts the box into a brick for each rank.
#pragma once

#include "distributed/group.hpp"
#include "distributed/region.hpp"
#include "layout/slots.hpp"

namespace nbtwin::mpi {

/// Divides the box into a brick for each rank: into slabs along a, each slab into columns along b,
/// and each column along c, so that all bricks start with the same number of atoms.
class Cuts {
 public:
  /// Collective. Only the positions and the box of rank 0 count.
  Cuts(Group& group, const Positions& positions, const Box& box);

  [[nodiscard]] int owner_of(const Double3& position) const;

 private:
  struct Shape {
    Triangular<double> inverse_box;
    std::array<int, 3> parts;
  };

  [[nodiscard]] Place place_of(const Double3& position) const;
  [[nodiscard]] std::size_t first_cut(int axis, int piece) const;
  void cut(std::span<Place> places, int axis, int piece);

  Shape shape_{};
  std::vector<std::uint32_t>
      cuts_;  ///< For each axis, for each piece so far, where its parts start.
};

}  // namespace nbtwin::mpi
