#pragma once

#include <optional>

#include "distributed/region.hpp"
#include "layout/slots.hpp"

// The passes over a rank's atoms in every step, built for each width of vector.
namespace nbtwin::mpi {

/// Returns the first atom that is not finite or is past `farthest_image`, if any.
[[nodiscard]] std::optional<std::int32_t> to_places(const Positions& positions,
                                                    const Triangular<double>& inverse_box,
                                                    Place* places);

/// The images in a box that starts at `origin`.
void to_positions(std::span<const Place> places, Place origin, const Triangular<double>& box,
                  Float3* positions);

/// Whether any atom has moved further than `distance`.
[[nodiscard]] bool any_further(std::span<const Place> from, std::span<const Place> to,
                               Triangular<float> box, double distance);

void write_forces(std::span<const Float3> forces, Forces to, bool add);

}  // namespace nbtwin::mpi
