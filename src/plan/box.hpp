#pragma once

#include <array>

#include "nbtwin/settings.hpp"
#include "nbtwin/system.hpp"
#include "physics/images.hpp"

// The periodic box on the host: from the caller's basis to the one that the stages take.
namespace nbtwin {

/// The same lattice with a along x, b in the xy plane, and b and c leaning by at most about half a
/// cell. A box of that form, or of zeros, stays as it is. Throws an input error if there is none.
[[nodiscard]] Box reduced(const Box& box);

/// Whether a lies along x, and b in the xy plane.
[[nodiscard]] bool is_triangular(const Box& box);

// The rest takes a reduced box.

/// Throws an input error unless a pair has at most one image inside `cutoff`, and that image lies
/// in a neighbouring cell. Cheap enough for every step.
void validate(const Box& box, double cutoff);
/// As above, or no box if the settings allow that.
void validate(const Box& box, const Settings& settings);
/// Whether `validate` accepts it.
[[nodiscard]] bool has_room_for(const Box& box, double cutoff);

[[nodiscard]] Triangular<double> matrix_of(const Box& box);
[[nodiscard]] Triangular<double> invert(const Triangular<double>& m);
[[nodiscard]] ShortestBasis<double> shortest_basis(const Box& box);
/// Of a, b and c.
[[nodiscard]] std::array<double, 3> lengths_of(const Box& box);

}  // namespace nbtwin
